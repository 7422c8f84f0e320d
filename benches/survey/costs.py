"""Times the settings of learning and wide sweeps, each against the plain run that it resembles."""

from collections.abc import Iterator
from typing import Any

from bench import Bench, Row
from features import SUMMARY, net

# Each net is inputs, outputs, pairs, epochs and replicas, for about a third of a second.
NETS = [
    (9, 7, 5, 60, 300_000),
    (37, 29, 40, 20, 16_000),
    (300, 1, 100, 10, 16_000),
    (150, 130, 200, 10, 640),
    (1100, 900, 600, 4, 12),
    (3000, 2500, 500, 2, 4),
]
NOISY_DELTA: dict[str, Any] = {}
CLEAN_HEBB = {"train.rule": "hebb", "train.noise": 0, "record.train": False, "network.init": 1e-4}


def instruction_sets(bench: Bench) -> list[str]:
    best = bench.command("check", "steak-and-rose")
    return ["avx512", "avx2"] if "avx512" in best else ["auto"]


def side_by_side(bench: Bench, cases: list[dict[str, Any]], isa: str) -> list[float]:
    """The best seconds of each case, over three rounds through them all."""
    rounds = [[bench.run(bench.write(case), f"--isa={isa}", repeat=1) for case in cases] for _ in range(3)]
    return [min(times) for times in zip(*rounds, strict=True)]


def settings(bench: Bench) -> Iterator[Row]:
    """`decay` and `weight_range` against the same training without them."""
    for isa in instruction_sets(bench):
        for n, m, count, epochs, replicas in NETS:
            for rule, changes in [("delta", NOISY_DELTA), ("Hebb", CLEAN_HEBB)]:
                plain = {"replicas": replicas} | net(n, m, count, epochs) | SUMMARY | changes
                variants = {"decay": {"train.decay": 0.002}, "weight_range": {"network.weight_range": 1 / n}}
                first, *others = side_by_side(
                    bench, [plain, *(plain | own for own in variants.values())], isa
                )
                for name, seconds in zip(variants, others, strict=True):
                    yield Row(
                        "cost", f"`{name}`, {rule}, {n} x {m}, {isa}", seconds, "plain", first / seconds
                    )


def sweeps(bench: Bench) -> Iterator[Row]:
    """Many conditions of one replica against as many replicas of one condition."""
    rates = {'sweep."train.lrate".from': 1e-4, 'sweep."train.lrate".to': 2e-3}
    for isa in instruction_sets(bench):
        for n, m, count, epochs in [(8, 8, 3, 100), (8, 8, 18, 1000), (20, 12, 50, 200)]:
            plain = net(n, m, count, epochs) | SUMMARY | {"record.every": "log"}
            cases = [plain | {"replicas": 4096}, plain | rates | {'sweep."train.lrate".steps': 4096}]
            replicas, conditions = side_by_side(bench, cases, isa)
            title = f"4,096 conditions, {n} x {m}, {count * epochs:,} trials, {isa}"
            yield Row("cost", title, conditions, "4,096 replicas", replicas / conditions)


GROUPS = [settings, sweeps]
