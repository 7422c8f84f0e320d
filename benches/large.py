#!/usr/bin/env python3
"""Runs the classic studies at large N, and prints their times, peak memory and waits after Ctrl-C."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from machine import describe

RACES = Path(__file__).resolve().parent / "races"
UNITS = 16_384
# For each study: its race, the changes to that, and the bytes of its weights and compact patterns.
STUDIES = {
    "Willshaw, N = M = 16,384, 14 on, 950,000 pairs": (
        "willshaw",
        f"patterns.set.inputs={UNITS} patterns.set.input_active=14 patterns.set.target_active=14 "
        "patterns.set.count=950000 network.threshold=13.5 record.measures=[false_alarms,zero_weights]",
        4 * UNITS**2 + 950_000 * 28 * 2,
    ),
    "Hopfield, N = 16,384, 1,638 patterns": (
        "hopfield",
        f"patterns.set.inputs={UNITS} patterns.set.count=1638",
        4 * UNITS**2 + 1638 * UNITS // 8,
    ),
    "Online student, N = 10,000, 200 epochs of 1,000 examples": (
        "online-student",
        "patterns.set.inputs=10000 patterns.set.count=1000",
        4 * 10_000 * (2 + 1000),
    ),
    "The same in 20 epochs of 10,000": (
        "online-student",
        "patterns.set.inputs=10000 patterns.set.count=10000 train.epochs=20",
        4 * 10_000 * (2 + 10_000),
    ),
}


def start(binary: str, race: str, changes: str, out: Path) -> subprocess.Popen[bytes]:
    settings = [f"--set={change}" for change in changes.split()]
    command = [
        binary,
        "run",
        str(RACES / f"{race}.toml"),
        "--force",
        "-o",
        str(out),
        "--set=replicas=1",
        *settings,
    ]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def seconds_and_bytes(binary: str, race: str, changes: str, out: Path) -> tuple[float, int]:
    began = time.perf_counter()
    _, status, usage = os.wait4(start(binary, race, changes, out).pid, 0)
    if status:
        sys.exit(f"{race} failed with {changes}")
    return time.perf_counter() - began, 1024 * usage.ru_maxrss


def delay(process: subprocess.Popen[bytes], after: float) -> float:
    """The seconds from a Ctrl-C to the end of the process."""
    time.sleep(after)
    process.send_signal(signal.SIGINT)
    sent = time.perf_counter()
    process.wait()
    return time.perf_counter() - sent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    binary = parser.parse_args().binary
    print(f"# Large nets\n\nMade by `scripts/results large`: {describe(binary)}\n")
    print("| one replica of | time | peak memory | over weights and patterns | longest Ctrl-C wait of 4 |")
    print("|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out.h5"
        for name, (race, changes, least) in STUDIES.items():
            seconds, peak = seconds_and_bytes(binary, race, changes, out)
            wait = max(
                delay(start(binary, race, changes, out), share * seconds) for share in [0.05, 0.3, 0.55, 0.8]
            )
            print(
                f"| {name} | {seconds:.1f} s | {peak / 1e6:,.0f} MB | {peak / least:.2f} | {wait:.2f} s |",
                flush=True,
            )
        sizes = "replicas=4 patterns.set.inputs=1024 patterns.set.count="
        critical, separable = (
            seconds_and_bytes(binary, "critical-load", sizes + rest, out)[0]
            for rest in ["3072", "2048 analysis.compute=separable"]
        )
    print(
        "\nWeights count 4 bytes each. A sparse pattern counts 2 bytes for each unit that is on, and a sign\n"
        "1 bit. Fresh examples count 4 bytes for each value of one epoch.\n"
        f"\nAt N = 1,024, four critical loads take {critical:.1f} s, which is {critical / separable:.1f}"
        " times as long as four tests of separability at P = 2N."
    )


if __name__ == "__main__":
    main()
