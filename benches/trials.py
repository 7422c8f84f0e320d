#!/usr/bin/env python3
"""Races on outputs by trial, through Python, and the memory that recording them to a file takes.

Both sides of a race go from arrays to an array of every output, and each takes its best of seven. The
peer's compilation is not timed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent / "peers"))

import participants

# isort: split
import numpy as np
from machine import describe

import associator

PARTICIPANTS, TRIALS, RATES = 120, 250, 300
rng = np.random.default_rng(1)


def race(cues: int, precision: str) -> None:
    kind = np.float32 if precision == "f32" else np.float64
    x, t = ((rng.random((PARTICIPANTS, TRIALS, units)) < 0.5).astype(kind) for units in [cues, 1])
    rates = np.linspace(0.01, 1, RATES) / cues
    experiment = {
        "precision": precision,
        "patterns": {"data": {"input": x, "target": t}},
        "train": {},
        "sweep": {"train.lrate": rates},
        "record": {"trials": True, "train": False},
    }

    def ours() -> Any:
        tree: Any = associator.run(experiment)
        return tree["trials/activation"].values[..., 0]

    def theirs() -> Any:
        return participants.outputs_by_trial(x, t, rates.astype(kind))

    if not np.abs(ours() - theirs()).max() < 1e3 * np.finfo(kind).eps:
        sys.exit("our outputs disagree with Numba's")
    own, other = (min(timeit.repeat(side, number=1, repeat=7)) for side in [ours, theirs])
    print(f"| {cues} | {precision} | {other / own:.1f} | {1e3 * own:.0f} ms |", flush=True)


def call_microseconds(cues: int) -> float:
    x, t = ((rng.random((300, units)) < 0.5).astype(float) for units in [cues, 1])
    net = associator.Network(cues, 1)
    return 1e3 * min(timeit.repeat(lambda: net.train(x, t, lrate=0.02, trials=True), number=1000, repeat=7))


def report_memory(binary: str, replicas: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "trials.h5"
        changes = ["--set=record.trials=true", f"--set=replicas={replicas}"]
        arguments = [binary, "run", "central-tendency", *changes, "-o", str(result)]
        _, status, usage = os.wait4(subprocess.Popen(arguments, stdout=subprocess.DEVNULL).pid, 0)
        if status:
            sys.exit("the run failed")
        print(f"| {replicas:,} | {result.stat().st_size / 1e6:,.0f} MB | {usage.ru_maxrss / 976.6:,.0f} MB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    binary = parser.parse_args().binary
    print(f"# Trial by trial\n\nMade by `scripts/results trials`: {describe(binary)}\n")
    # These come first, since a child's peak memory counts its parent's.
    print("`central-tendency` with `record.trials`. The peak memory is at least that of this script.\n")
    print("| replicas | result | peak memory |\n|---|---|---|")
    for replicas in [20_000, 200_000]:
        report_memory(binary, replicas)
    print(f"\n{PARTICIPANTS} participants, {TRIALS} trials and {RATES} rates, with every output kept:\n")
    print("| cues | precision | times Numba's speed | our time |\n|---|---|---|---|")
    for cues in [4, 12]:
        for precision in ["f32", "f64"]:
            race(cues, precision)
    print("\nOne call of `Network.train(trials=True)` on 300 trials:\n\n| cues | time |\n|---|---|")
    for cues in [4, 12]:
        print(f"| {cues} | {call_microseconds(cues):.1f} µs |")


if __name__ == "__main__":
    main()
