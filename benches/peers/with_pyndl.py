"""pyndl on an event file, and the synthetic corpus for that race."""

import gzip
import os
import sys
import time
from pathlib import Path

import h5py
import numpy as np


def write_corpus(path: Path, events: int = 200_000, cues: int = 5_000, outcomes: int = 5_000) -> None:
    """Zipf-distributed events with up to 15 cues and 1 to 3 outcomes."""
    rng = np.random.default_rng(1)
    chances = [1 / np.arange(1, labels + 1) for labels in (cues, outcomes)]
    drawn = [
        rng.choice(len(p), (events, k), p=p / p.sum()).tolist() for p, k in zip(chances, (40, 3), strict=True)
    ]
    with gzip.open(path, "wt", compresslevel=3) as file:
        file.write("cues\toutcomes\n")
        for c, o, k in zip(*drawn, rng.integers(1, 4, events), strict=True):
            file.write("_".join(f"c{i}" for i in list(dict.fromkeys(c))[:15]) + "\t")
            file.write("_".join(f"o{i}" for i in dict.fromkeys(o[:k])) + "\n")


def seconds_to_agree(events: Path, result: Path) -> float:
    """pyndl's time at a rate of 0.01, on every core. Its weights must be those of `result`."""
    # Once Dask is imported, pyndl waits for ever on its pool of processes.
    sys.modules["dask"] = None  # type: ignore[assignment]
    from pyndl import ndl

    start, cores = time.perf_counter(), len(os.sched_getaffinity(0))
    theirs = ndl.ndl(str(events), 1.0, (0.01, 0.01), 1.0, n_jobs=cores, remove_duplicates=True)
    seconds = time.perf_counter() - start
    with h5py.File(result) as file:
        net = file["network"]
        theirs = theirs.sel(outcomes=list(net["output"].asstr()), cues=list(net["input"].asstr()))
        if not np.allclose(net["weights"][0, -1], theirs, rtol=0, atol=1e-10):
            sys.exit("our weights disagree with pyndl's")
    return seconds


if __name__ == "__main__":
    print(seconds_to_agree(*map(Path, sys.argv[1:])))
