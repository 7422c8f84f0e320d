"""Times the installed Python package: its calls, and `run` against the command and against Dask.

python benches/python.py target/release/associator
"""

import subprocess
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from distributed import Client

import associator

RACES = Path(__file__).resolve().parent / "races"


def seconds(call: Callable[[], object], number: int = 1, repeat: int = 5) -> float:
    return min(timeit.repeat(call, number=number, repeat=repeat)) / number


def calls() -> None:
    for name in ["steak-and-rose", "central-tendency", "overregularization"]:
        call = seconds(partial(associator.run, name, replicas=1), 20)
        print(f"run({name!r}, replicas=1): {1e3 * call:.2f} ms")
    rng = np.random.default_rng(0)
    net, (x, t) = associator.Network(8, 8), rng.choice([-1.0, 1.0], (2, 1, 8))
    step = partial(net.train, rule="delta", lrate=0.125)
    for form, pair in [
        ("float64", (x, t)),
        ("int64", (x.astype(int), t.astype(int))),
        ("list", (x.tolist(), t.tolist())),
    ]:
        print(f"train, one 8 x 8 pattern as {form}: {1e6 * seconds(partial(step, *pair), 20_000):.2f} us")
    print(f"predict, one 8 x 8 pattern: {1e6 * seconds(partial(net.predict, x), 20_000):.2f} us")
    x, t = rng.choice([-1.0, 1.0], (2, 500, 1000))
    for net in [associator.Network(1000, 1000, precision="f32"), associator.Network(1000, 1000)]:
        flop = 4e6 * len(x) * 20 / seconds(partial(net.train, x, t, epochs=20, noise=0.1))
        single = seconds(partial(net.train, x[0], t[0]), 100)
        print(f"{net}: {flop / 1e9:.0f} GFLOP/s; one pattern {1e6 * single:.0f} us")


def races(binary: str, output: Path) -> None:
    for race in sorted(RACES.glob("*.toml")):
        if "events" in race.read_text():
            continue
        line = [binary, "run", str(race), "-o", str(output), "--force"]
        command = seconds(partial(subprocess.run, line, check=True, capture_output=True))
        in_memory = seconds(partial(associator.run, race))
        to_file = seconds(partial(associator.run, race, output=output, force=True))
        print(
            f"{race.stem}: command {command:.3f} s; "
            f"run {in_memory / command:.2f}x, to a file {to_file / command:.2f}x"
        )


def dask() -> None:
    run = partial(associator.run, RACES / "rule-of-78.toml", replicas=7_000_000)
    threads = seconds(partial(run, threads=2), repeat=1)
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        workers = seconds(partial(run, executor=client), repeat=1)
    print(f"two threads {threads:.1f} s; two Dask workers {workers / threads:.2f}x")


if __name__ == "__main__":
    warnings.simplefilter("ignore", associator.ExperimentWarning)
    calls()
    with tempfile.TemporaryDirectory() as folder:
        races(sys.argv[1], Path(folder) / "out.h5")
    dask()
