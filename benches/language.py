#!/usr/bin/env python3
"""Races on a generated lexicon, through Python and the command, and the sizes and times of larger runs.

Through Python both sides go from arrays to weights, and through the command from the files to weights.
Each takes its best of three. The peers' imports and compilation are not timed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent / "peers"))

import lexicon

# isort: split
import h5py
import numpy as np
from large import delay
from machine import describe

import associator

LRATE = 0.01
EXPERIMENT = """
precision = "f64"
patterns.words = { events = "words.csv", ngrams = 3, vectors = "vectors.txt" }
train = {}
record.train = false
"""


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def race(name: str, ours: Callable[[], Any], peer: str, theirs: Callable[[], Any], allowed: float) -> None:
    """Our side may return a function that fetches its answer, which is not timed."""
    (own, answer), (other, expected) = timed(ours), timed(theirs)
    if not np.abs((answer() if callable(answer) else answer) - expected).max() <= allowed:
        sys.exit(f"{name}: our answer disagrees with {peer}'s")
    print(f"| {name} | {other / own:.1f} | {own:.2f} s | {peer} |", flush=True)


def command(binary: str, folder: Path, settings: dict[str, Any]) -> list[str]:
    (folder / "lexicon.toml").write_text(EXPERIMENT)
    (folder / "out.h5").unlink(missing_ok=True)
    changes = [f"--set={key}={value}" for key, value in settings.items()]
    return [binary, "run", str(folder / "lexicon.toml"), "--force", "-o", str(folder / "out.h5"), *changes]


def race_training(binary: str, folder: Path, name: str, train: dict[str, Any]) -> None:
    x, t = lexicon.read(folder)
    peer, allowed = ("numba", 1e-10) if "lrate" in train else ("scipy", 1e-5)

    def theirs(x: Any, t: Any) -> Any:
        return lexicon.online(x, t, **train) if peer == "numba" else lexicon.end_state(x, t)

    def by_network() -> Any:
        net = associator.Network(x.shape[1], t.shape[1])
        net.train(x, t, **train)
        return net.weights

    def by_run() -> Any:
        experiment = {"precision": "f64", "patterns": {"words": {"input": x, "target": t}}, "train": train}
        tree: Any = associator.run(experiment | {"record": {"train": False}})
        return tree["network/weights"].values[0, -1]

    def by_command() -> Callable[[], Any]:
        settings = {f"train.{key}": value for key, value in train.items()}
        subprocess.run(command(binary, folder, settings), check=True, capture_output=True)
        return lambda: h5py.File(folder / "out.h5")["network/weights"][0, -1]

    race(f"{name}, `Network`", by_network, peer, lambda: theirs(x, t), allowed)
    race(f"{name}, `run`", by_run, peer, lambda: theirs(x, t), allowed)
    race(
        f"{name}, the command", by_command, f"pandas, {peer}", lambda: theirs(*lexicon.read(folder)), allowed
    )


def race_nearest(folder: Path) -> None:
    x, t = lexicon.read(folder)
    net = associator.Network(x.shape[1], t.shape[1])
    net.train(x, t, rule="least_squares")
    weights = net.weights
    race(
        "`nearest`, `Network`",
        lambda: net.test(x, t)["nearest"],
        "numpy",
        lambda: lexicon.nearest(x, t, weights),
        1e-3,
    )


def report_size(name: str, arguments: Callable[[], list[str]]) -> None:
    def start() -> subprocess.Popen[bytes]:
        return subprocess.Popen(arguments(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    began = time.perf_counter()
    _, status, usage = os.wait4(start().pid, 0)
    seconds = time.perf_counter() - began
    if status:
        sys.exit(f"{name} failed")
    wait = max(delay(start(), share * seconds) for share in [0.05, 0.3, 0.55, 0.8])
    print(f"| {name} | {seconds:.1f} s | {usage.ru_maxrss / 976.6:,.0f} MB | {wait:.2f} s |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--races-only", action="store_true")
    arguments = parser.parse_args()
    binary = arguments.binary
    print(f"# Language\n\nMade by `scripts/results language`: {describe(binary)}\n")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # These come first, since a child's peak memory counts its parent's.
        if not arguments.races_only:
            print("| run | time | peak memory | longest Ctrl-C wait of 4 |\n|---|---|---|---|")
            out = ["--force", "-o", str(folder / "verbs.h5")]
            report_size("`past-tense`", lambda: [binary, "run", "past-tense", *out])
            report_size(
                "100 replicas of it", lambda: [binary, "run", "past-tense", "--set=replicas=100", *out]
            )
            lexicon.write(folder, 100_000)
            end = {"train.rule": "least_squares", "test.end.patterns": "words", "record.measures": "nearest"}
            report_size("The end state and `nearest` of 100,000 words", lambda: command(binary, folder, end))
        lexicon.write(folder, 15_000)
        x, _ = lexicon.read(folder)
        print(f"\nThe races are on 15,000 words with {x.shape[1]:,} trigrams and 300 dimensions, in f64.\n")
        print("| race | times the peer's speed | our time | peer |\n|---|---|---|---|")
        race_training(binary, folder, "100 epochs", {"lrate": LRATE, "epochs": 100})
        race_training(binary, folder, "One epoch", {"lrate": LRATE, "epochs": 1})
        race_training(binary, folder, "End state", {"rule": "least_squares"})
        race_nearest(folder)


if __name__ == "__main__":
    main()
