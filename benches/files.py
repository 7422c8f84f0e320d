#!/usr/bin/env python3
"""Time reading large pattern files against `numpy.loadtxt`, and merging shards against a plain copy.

    python benches/files.py BINARY [--megabytes 100]

We are timed as a whole `associator check`, which also examines the set and starts a net on it.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

INPUTS, OUTPUTS = 180, 20
Run = Callable[..., None]


def best_seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=3))


def time_reading(associator: Run, folder: Path, megabytes: int) -> None:
    random = np.random.default_rng(0)
    for spelling, name in [("%d", "signs"), ("%.4f", "short decimals"), ("%.18e", "long decimals")]:
        values = random.normal(size=(500, INPUTS + OUTPUTS))
        for suffix, separator in [("pat", " "), ("csv", ",")]:
            path = folder / f"pairs.{suffix}"
            np.savetxt(path, np.sign(values) if name == "signs" else values, spelling, separator)
            rows = path.read_text()
            header = ",".join(f"u{unit}" for unit in range(INPUTS + OUTPUTS)) if suffix == "csv" else "#"
            path.write_text(f"{header}\n" + rows * round(megabytes * 1e6 / len(rows)))
            sizes = f"inputs = {INPUTS}, outputs = {OUTPUTS}"
            (folder / "read.toml").write_text(
                f"train.epochs = 0\npatterns.set = {{ file = '{path.name}', {sizes} }}"
            )
            ours = best_seconds(partial(associator, "check", "read.toml"))
            theirs = best_seconds(partial(np.loadtxt, path, delimiter=separator, skiprows=1))
            print(f".{suffix} of {name}: {ours:.2f} s, {theirs / ours:.1f}x numpy.loadtxt", flush=True)


def time_merging(associator: Run, folder: Path, megabytes: int) -> None:
    shards = [f"{index}.h5" for index in range(4)]
    for index, shard in enumerate(shards):
        associator(
            "run", "central-tendency", f"--replicas={megabytes * 3000}", f"--shard={index}/4", "-o", shard
        )

    def copy() -> None:
        with open(folder / "copy", "wb") as into:
            for shard in shards:
                with open(folder / shard, "rb") as source:
                    shutil.copyfileobj(source, into, 1 << 20)
            os.fsync(into.fileno())
        (folder / "copy").unlink()

    def merge() -> None:
        associator("merge", *shards, "-o", "merged.h5")
        (folder / "merged.h5").unlink()

    size = sum((folder / shard).stat().st_size for shard in shards)
    print(
        f"merging {size / 1e9:.1f} GB: {best_seconds(merge):.2f} s; a synced copy: {best_seconds(copy):.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("--megabytes", type=int, default=100)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:

        def associator(*arguments: str) -> None:
            subprocess.run([args.binary.resolve(), *arguments], cwd=folder, check=True, capture_output=True)

        time_reading(associator, Path(folder), args.megabytes)
        time_merging(associator, Path(folder), args.megabytes)


if __name__ == "__main__":
    main()
