"""Times everything but plain training: against a peer where there is one, and otherwise against a limit."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import with_pyndl
from bench import Bench, Row, arithmetic_limit, best, rest

import associator

SUMMARY = {"record.replicas": 0, "record.weights": "none", "record.measures": ["tss"]}


def net(inputs: int, outputs: int, count: int, epochs: int) -> dict[str, Any]:
    sizes = {"kind": "random", "inputs": inputs, "outputs": outputs, "count": count, "shared": True}
    train = {"train.lrate": 0.2 / inputs, "train.epochs": epochs, "train.noise": 0.2}
    return {f"patterns.set.{key}": value for key, value in sizes.items()} | train


def studies(bench: Bench) -> Iterator[Row]:
    """Tests, damage, theory, masks and sweeps, by the multiply-adds that their trials need."""
    rates = {
        'sweep."train.lrate".from': 1e-4,
        'sweep."train.lrate".to': 2e-3,
        'sweep."train.lrate".steps': 250,
    }
    for n, m, count, replicas in [(11, 10, 7, 1_000_000), (140, 120, 60, 2000)]:
        rows = "\n".join("".join(".a"[(row + column) % 3 > 0] for column in range(n)) for row in range(m))
        wiring = (
            f"definitions: nunits {n + m} ninputs {n} noutputs {m} end network: % {n} {m} 0 {n}\n{rows}\nend"
        )
        (bench.folder / "mask.net").write_text(wiring)
        tested = {"test.t.every": 1}
        variants: dict[str, dict[str, Any]] = {
            "plain training": {},
            "a test each epoch": tested,
            "lesions each epoch": tested | {"test.t.lesion_weights": 0.2},
            "every measure": {"record.measures": ["tss", "ndp", "nvl", "vcor", "bit_error", "accuracy"]},
            "theory": tested | {"record.theory": True},
            "a masked net": {"network.file": "mask.net", "replicas": replicas // 4},
            "250 conditions": rates | {"replicas": replicas // 250},
            "5000 conditions": rates | {'sweep."train.lrate".steps': 5000, "replicas": 4} if n < 20 else {},
        }
        for title, changes in variants.items():
            if title == "plain training" or changes:
                settings: dict[str, Any] = {"replicas": replicas} | net(n, m, count, 25) | SUMMARY | changes
                nets = np.prod([settings["replicas"], settings.get('sweep."train.lrate".steps', 1)])
                flop = nets * 25 * count * n * m * (6 if "test.t.every" in settings else 4)
                seconds = bench.run(bench.write(settings))
                yield Row(
                    "limit", f"{title}, {n} x {m}", seconds, "arithmetic", flop / seconds / arithmetic_limit()
                )


def results(bench: Bench) -> Iterator[Row]:
    """Recording, merging, compression, export and figures."""
    result = bench.folder / "out.h5"
    for title, settings in [
        ("large weights", {"replicas": 6} | net(5000, 4500, 4, 1)),
        ("one long curve", net(3, 2, 2, 2_000_000)),
        ("every replica", {"replicas": 300_000} | net(11, 10, 3, 80)),
    ]:
        seconds = bench.run(path := bench.write(settings))
        yield Row(
            "limit", f"recording {title}", seconds, "disk", bench.disk_limit(result.stat().st_size) / seconds
        )
    for index in range(4):
        bench.command("run", path, f"--shard={index}/4", "--force", "-o", f"{index}.h5")
    seconds = best(
        lambda: bench.command("merge", *(f"{index}.h5" for index in range(4)), "-o", result, "--force"), 2
    )
    yield Row("limit", "merging shards", seconds, "disk", bench.disk_limit(result.stat().st_size) / seconds)

    def matplotlib() -> None:
        with h5py.File(result) as file:
            epoch, mean, sd = (file[f"train/{name}"][:] for name in ["epoch", "tss_mean", "tss_sd"])
        figure, axes = plt.subplots()
        axes.plot(epoch, mean)
        axes.fill_between(epoch, mean - sd, mean + sd, alpha=0.2)
        figure.savefig(bench.folder / "theirs.png", dpi=288)
        plt.close(figure)

    seconds = best(lambda: bench.command("plot", result, "-o", "ours.png", "--force"))
    yield Row("feature", "plot to PNG", seconds, "Matplotlib, warm", best(matplotlib) / seconds)

    seconds = bench.run(bench.write(settings | {"replicas": 20_000, "record.compress": True}))
    with h5py.File(result) as file:
        arrays = [file[f"train/{name}"][:] for name in ["tss", "ndp", "nvl", "vcor"]] + [
            file["network/weights"][:]
        ]

    def h5py_deflate() -> None:
        with h5py.File(bench.folder / "theirs.h5", "w") as file:
            for index, array in enumerate(arrays):
                file.create_dataset(str(index), data=array, compression=2, shuffle=True, fletcher32=True)

    yield Row("feature", "a compressed run", seconds, "h5py, writing only", best(h5py_deflate, 1) / seconds)
    table = pd.Series(arrays[0].ravel(), pd.MultiIndex.from_product(map(range, arrays[0].shape)))
    seconds = best(lambda: bench.command("export", result, "train/tss", "-o", "ours.csv", "--force"), 2)
    yield Row(
        "feature",
        "export to CSV",
        seconds,
        "pandas",
        best(partial(table.to_csv, bench.folder / "theirs.csv"), 1) / seconds,
    )


def files(bench: Bench) -> Iterator[Row]:
    """A whole `check` of 50 MB of patterns, and events from file to file."""
    values = np.random.default_rng(0).normal(size=(500, 200))
    for name, spelling, suffix, separator in [("signs", "%d", "pat", " "), ("decimals", "%.4f", "csv", ",")]:
        path = bench.folder / f"pairs.{suffix}"
        np.savetxt(path, np.sign(values) if name == "signs" else values, spelling, separator)
        header, rows = (
            ",".join(f"u{unit}" for unit in range(200)) if suffix == "csv" else "#",
            path.read_text(),
        )
        path.write_text(f"{header}\n" + rows * round(50e6 / len(rows)))
        sizes = {"patterns.set.file": path.name, "patterns.set.inputs": 180, "patterns.set.outputs": 20}
        seconds = best(partial(bench.command, "check", bench.write(sizes | {"train.epochs": 0})))
        theirs = best(partial(np.loadtxt, path, delimiter=separator, skiprows=1), 2)
        yield Row("feature", f"reading a .{suffix} of {name}", seconds, "numpy.loadtxt", theirs / seconds)
    for events, cues, outcomes in [(150_000, 900, 300), (50_000, 11_000, 3_100)]:
        with_pyndl.write_corpus(corpus := bench.folder / "corpus.tab.gz", events, cues, outcomes)
        settings = {"precision": "f64", "patterns.set.events": corpus.name, "train.lrate": 0.01}
        seconds = bench.run(bench.write(settings))
        theirs = float(
            subprocess.check_output([sys.executable, with_pyndl.__file__, corpus, bench.folder / "out.h5"])
        )
        yield Row(
            "feature", f"{events} events, {cues} x {outcomes}, measured", seconds, "pyndl", theirs / seconds
        )


def calls(bench: Bench) -> Iterator[Row]:
    """Start-up, and Python's small calls against the NumPy that one would write."""
    seconds = bench.run("steak-and-rose", repeat=10)
    theirs = best(partial(subprocess.run, [sys.executable, "-c", "import numpy, h5py"], check=True))
    yield Row("feature", "a whole small run", seconds, "importing NumPy and h5py", theirs / seconds)
    ours = best(partial(associator.run, "central-tendency", replicas=1), number=20)
    yield Row(
        "feature",
        "a small run from Python",
        ours,
        "the command",
        bench.run("central-tendency", "--replicas=1", repeat=10) / ours,
    )

    def numpy_steps(weights: np.ndarray, x: np.ndarray, t: np.ndarray, lrate: float) -> None:
        for given, target in zip(x, t, strict=True):
            weights += np.outer(lrate * (target - weights @ given), given)

    for units, count, number in [(8, 1, 5000), (1000, 1, 50), (1000, 300, 1)]:
        x, t = np.random.default_rng(0).choice([-1.0, 1.0], (2, count, units))
        seconds = best(
            partial(associator.Network(units, units).train, x, t, rule="delta", lrate=0.5 / units), 5, number
        )
        theirs = best(partial(numpy_steps, np.zeros((units, units)), x, t, 0.5 / units), 2, number)
        rest()
        yield Row(
            "feature", f"Network.train, {units} x {units}, {count} pairs", seconds, "NumPy", theirs / seconds
        )


def executors(bench: Bench) -> Iterator[Row]:
    """One-thread Dask workers, one for each core, against as many threads, for over 20 seconds."""
    from distributed import Client

    cores = len(os.sched_getaffinity(0))
    run = partial(
        associator.run, Path(__file__).parents[1] / "races/rule-of-78.toml", replicas=3_600_000 * cores
    )
    threads = best(run, 1)
    with Client(n_workers=cores, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        seconds = best(partial(run, executor=client), 1)
    yield Row("feature", "Dask workers", seconds, "threads", threads / seconds)


GROUPS: list[Callable[[Bench], Iterator[Row]]] = [studies, results, files, calls, executors]
