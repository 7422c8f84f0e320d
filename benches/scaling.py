#!/usr/bin/env python3
"""Time whole runs on 1, 2, 4... threads, and print a table of speed-ups. It needs no package.

python benches/scaling.py BINARY EXPERIMENT.toml[:KEY=VALUE]...
"""

import os
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path


def seconds(binary: str, experiment: str, threads: int) -> float:
    path, *settings = experiment.split(":")
    with tempfile.TemporaryDirectory() as folder:
        line = [binary, "run", path, f"--threads={threads}", "--force", "-o", f"{folder}/out.h5"]
        line += [f"--set={setting}" for setting in settings]
        run = partial(subprocess.run, line, check=True, capture_output=True)
        return min(timeit.repeat(run, number=1, repeat=2 if threads < 4 else 3))


def main(binary: str, *experiments: str) -> None:
    counts = [1 << power for power in range(len(os.sched_getaffinity(0)).bit_length())]
    print(f"| run | 1 thread | {' | '.join(map(str, counts[1:]))} |\n{'|---' * (len(counts) + 1)}|")
    for experiment in experiments:
        alone, *others = (seconds(binary, experiment, threads) for threads in counts)
        name = Path(experiment).name.replace(".toml", "").replace(":", ", ")
        print(
            f"| {name} | {alone:.2f} s | {' | '.join(f'{alone / other:.1f}' for other in others)} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
