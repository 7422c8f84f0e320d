"""Times one training case against the peers, and the automatic kernel against the others."""

import dataclasses
import time
from collections.abc import Callable
from typing import Any

import h5py
import numpy as np
import with_numba
import with_numpy
import workload
from bench import Bench, Row, best, rest
from cases import Case

import associator

SECONDS = 0.55
KERNELS = ["replica-lanes", "blocked", "pattern-space"]
PEERS: dict[str, Callable[[workload.Workload, int], np.ndarray]] = {
    "Numba": with_numba.run,
    "NumPy": with_numpy.run,
}


def settings_of(bench: Bench, case: Case) -> dict[str, Any]:
    settings: dict[str, Any] = {"replicas": case.replicas or 2, "patterns.set.inputs": case.inputs}
    if case.shared:
        is_binary = case.settings.get("network.activation") in ("threshold", "sigmoid", "stochastic")
        rng = np.random.default_rng(1)
        x, t = (
            rng.choice([low, 1], (case.count, n))
            for low, n in [(-1, case.inputs), (is_binary - 1, case.outputs)]
        )
        (bench.folder / "set.pat").write_text(
            "".join(f"p {' '.join(map(str, row))}\n" for row in np.hstack([x, t]))
        )
        settings["patterns.set.file"] = "set.pat"
    else:
        settings |= {
            "patterns.set.kind": "random",
            "patterns.set.outputs": case.outputs,
            "patterns.set.count": case.count,
        }
    settings |= {
        "train.lrate": 0.2 / case.inputs,
        "train.epochs": 25 if case.inputs * case.outputs < 1e5 else 8,
    }
    measure = "bit_error" if "test.recall.patterns" in case.settings else "tss"
    return (
        settings
        | {"record.replicas": 0, "record.weights": "none", "record.measures": [measure]}
        | case.settings
    )


def in_memory(
    bench: Bench, settings: dict[str, Any], isa: str, kernel: str = "auto", repeat: int = 1
) -> float:
    path = bench.write(settings)
    return best(lambda: associator.run(path, isa=isa, kernel=kernel), repeat)


def filled(bench: Bench, case: Case) -> dict[str, Any]:
    """The case's settings, with enough replicas or epochs to take half a second."""
    settings, key = settings_of(bench, case), "train.epochs" if case.replicas else "replicas"
    if case.replicas:
        settings |= {"train.epochs": 1, "record.every": "log"}
    while (seconds := in_memory(bench, settings, case.isa, repeat=2) - 0.003) < SECONDS / 8:
        settings[key] *= 2 if seconds > SECONDS / 40 else 6
    settings[key] = 2 * int(np.ceil(settings[key] * SECONDS / seconds / 2))
    return settings


def peer_seconds(
    run: Callable[[workload.Workload, int], np.ndarray], work: workload.Workload, case: Case
) -> tuple[float, np.ndarray, int]:
    """The seconds that all of `work` would take, and the curve and replicas of the part that was timed."""
    share = 1.0
    if case.replicas:
        # Its time is linear in the epochs, as it is otherwise in the replicas.
        epochs = max(1, work.epochs // (4 if run is with_numba.run else 300))
        share, work = epochs / work.epochs, dataclasses.replace(work, epochs=epochs)
    # On a shared set, Numba has a faster kernel for many replicas. That is the one to compile and to time.
    replicas = case.replicas or (128 if case.shared else 2)

    def timed() -> tuple[float, np.ndarray]:
        start = time.perf_counter()
        curve = run(work, replicas)
        return time.perf_counter() - start, curve

    if run is with_numba.run:
        timed()
    while (first := timed())[0] < 0.08 and replicas < work.replicas:
        replicas = min(work.replicas, max(128, 4 * replicas) if first[0] < 0.002 else 4 * replicas)
    # The first run at a new size can take five times as long, in page faults.
    seconds = min([first[0]] + [timed()[0] for _ in range(2 if first[0] < 1 else 1)])
    return seconds * work.replicas / replicas / share, first[1], replicas


def check_agreement(
    bench: Bench, case: Case, work: workload.Workload, curve: np.ndarray, replicas: int
) -> None:
    result, ours = "out.h5", work.replicas
    if case.replicas and ours < 32:
        # So few replicas say too little of their spread.
        result, ours, short = "more.h5", 32, f"--set=train.epochs={min(len(curve), 20)}"
        bench.command("run", "case.toml", f"--replicas={ours}", short, "--force", "-o", result)
    with h5py.File(bench.folder / result) as file:
        path = "test/recall/bit_error" if work.recall else "train/tss"
        mean, sd = file[f"{path}_mean"][:], file[f"{path}_sd"][:]
        epochs = np.ones(1, int) if work.recall else file["train/epoch"][:]
    # The peer does not hold the error of a replica that has stopped, so only the start can be compared.
    curve = curve[:2] if work.ecrit else curve
    mean, sd, curve = (
        mean[epochs <= len(curve)],
        sd[epochs <= len(curve)],
        curve[epochs[epochs <= len(curve)] - 1],
    )
    slack = 6 * sd * np.sqrt(1 / ours + 1 / replicas) + 0.02 * mean
    if not np.all(np.abs(mean - curve) <= slack + 1e-4 * mean.max()):
        raise SystemExit(f"{case.name}: our curve disagrees with the peer's")


def choice(bench: Bench, case: Case, settings: dict[str, Any], automatic: str) -> float | None:
    """The automatic kernel's time over the best forced one's, from 64 replicas up."""
    if settings["replicas"] < 64 or case.replicas:
        return None
    times, probe = {}, settings | {"replicas": max(64, settings["replicas"] // 4 // 32 * 32)}
    for kernel in KERNELS:
        is_hopeless = kernel == "replica-lanes" and case.inputs * case.outputs > 30_000
        if not (is_hopeless or (kernel == "pattern-space" and "train.noise" in settings)):
            times[kernel] = in_memory(bench, probe, case.isa, kernel)
    close = [kernel for kernel, seconds in times.items() if seconds < 1.1 * times[automatic]]
    if len(close) > 1:
        times |= {
            kernel: min(times[kernel], in_memory(bench, probe, case.isa, kernel, 2)) for kernel in close
        }
    return times[automatic] / min(times.values())


def time_case(bench: Bench, case: Case, known: dict[str, tuple[str, float]]) -> Row:
    """`known` has each case's fastest peer and its seconds for a trial. It gains this case's if need be."""
    settings = filled(bench, case)
    work = workload.load(path := bench.write(settings))
    seconds = bench.run(path, f"--isa={case.isa}", repeat=2 if case.interface == "command" else 1)
    seconds = seconds if case.interface == "command" else bench.run(path, interface=case.interface)
    trials = work.replicas * work.epochs * work.count
    if case.name not in known:
        timings = []
        for peer, run in PEERS.items():
            try:
                theirs, curve, replicas = peer_seconds(run, work, case)
            except NotImplementedError:
                continue
            check_agreement(bench, case, work, curve, replicas)
            timings.append((theirs / trials, peer))
        known[case.name] = min(timings)[::-1]
        rest()
    with h5py.File(bench.folder / "out.h5") as file:
        kernel = file.attrs["kernel"]
    peer, each = known[case.name]
    kind = "training" if case.isa == "auto" else "instruction set"
    return Row(
        kind, case.name, seconds, peer, each * trials / seconds, kernel, choice(bench, case, settings, kernel)
    )
