"""What every case needs: a folder, the three interfaces, and a stopwatch."""

import json
import os
import subprocess
import time
import timeit
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import associator

Settings = Mapping[str, Any]


@dataclass
class Row:
    """`ratio` is our speed as a multiple of the yardstick's."""

    kind: str
    case: str
    seconds: float
    yardstick: str
    ratio: float
    kernel: str = ""
    # The automatic kernel's time over the best forced one's.
    choice: float | None = None


def best(work: Callable[[], object], repeat: int = 3, number: int = 1) -> float:
    return min(timeit.repeat(work, number=number, repeat=repeat)) / number


@cache
def arithmetic_limit() -> float:
    """The floating-point operations a second of a large f32 matrix product, on every core."""
    square = np.ones((3072, 3072), np.float32)
    flop = 2 * len(square) ** 3 / best(lambda: square @ square)
    rest()
    return flop


def rest() -> None:
    """A peer's threads spin for a while after their work."""
    time.sleep(0.12)


@dataclass
class Bench:
    release: Path
    folder: Path

    def write(self, settings: Settings) -> Path:
        """An experiment file with these dotted keys."""
        path = self.folder / "case.toml"
        path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
        return path

    def command(self, *arguments: object) -> str:
        line = [str(self.release / "associator"), *map(str, arguments)]
        done = subprocess.run(line, cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{line}: {done.stderr}")
        return done.stdout

    def run(self, experiment: object, *flags: str, interface: str = "command", repeat: int = 2) -> float:
        """The best seconds of a run. The command leaves out.h5; the libraries keep the result in memory."""
        if interface == "python":
            return best(lambda: associator.run(str(experiment)), repeat)
        if interface == "rust":
            line = [str(self.release / "examples/time_run"), str(experiment)]
            return min(float(subprocess.check_output(line)) for _ in range(repeat))

        def once() -> float:
            (self.folder / "out.h5").unlink(missing_ok=True)
            return best(lambda: self.command("run", experiment, "-o", "out.h5", *flags), 1)

        return min(once() for _ in range(repeat))

    def disk_limit(self, size: int) -> float:
        """The best seconds of a plain, synced write of this many bytes."""
        block, path = bytes(range(256)) * 4096, self.folder / "plain"

        def write() -> None:
            with path.open("wb", buffering=0) as file:
                for _ in range(-(-size // len(block))):
                    file.write(block)
                os.fsync(file.fileno())

        times = []
        for _ in range(3):
            times.append(best(write, 1))
            path.unlink()
        return min(times)
