"""Time one peer on one experiment file and print a JSON line.

    python time_peer.py numba ../races/rule-of-78.toml

Imports and compilation are not timed. The peer runs as many replicas as fill about
a second (cost is linear in replicas); the best of three runs gives replicas per second.
"""

import importlib
import json
import os
import sys
import time
from pathlib import Path

# Some hosts pin OpenBLAS to an older, slower kernel. The peers get their fastest one.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import workload


def main(peer: str, path: str) -> None:
    run = importlib.import_module(f"with_{peer}").run
    work = workload.load(Path(path))

    def timed(replicas: int) -> tuple[float, list[float]]:
        start = time.perf_counter()
        curve = run(work, replicas)
        return time.perf_counter() - start, [float(v) for v in curve]

    replicas = min(work.replicas, max(2, 2_000_000 // (work.inputs * work.outputs * work.count)))
    timed(replicas)
    scale = max(1, int(1 / timed(replicas)[0]))
    replicas = min(work.replicas, replicas * scale)
    seconds, curve = min(timed(replicas) for _ in range(3))
    print(
        json.dumps({"peer": peer, "replicas": replicas, "replicas_per_s": replicas / seconds, "curve": curve})
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
