"""The classic studies as a skilled user would write them. Times one, and prints a JSON line.

    python studies.py ../races/hopfield.toml

Each takes the experiment and returns one value for each replica. Imports and compilation are not timed.
"""

import json
import multiprocessing
import os
import sys
import time
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

# Some hosts pin OpenBLAS to an older, slower kernel. The peers get their fastest one.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
# Replicas are spread over the cores, so each keeps to one.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numba
import numpy as np
from scipy.linalg import blas, lapack
from with_numba import _gaussian, _uniform, f32, u64
from with_scipy import is_separable

Experiment = dict[str, Any]


@numba.njit(inline="always")
def _key(replica: int) -> Any:
    return u64(replica + 1) * u64(0xD1B54A32D192ED03)


@numba.njit(inline="always")
def _below(key: Any, counter: int, bound: int) -> int:
    return min(bound - 1, int(_uniform(key, counter) * f32(bound)))


@numba.njit(parallel=True, fastmath=True, error_model="numpy")
def _online_student(replicas: int, inputs: int, examples: int) -> Any:
    errors = np.empty(replicas)
    for replica in numba.prange(replicas):
        key, teacher = _key(replica), np.empty(inputs, f32)
        weights, x = np.zeros(inputs, f32), np.empty(inputs, f32)
        for unit in range(inputs):
            teacher[unit] = _gaussian(_uniform(key, unit))
        for example in range(1, examples + 1):
            wanted, net = f32(0), f32(0)
            for unit in range(inputs):
                value = _gaussian(_uniform(key, example * inputs + unit))
                x[unit] = value
                wanted += teacher[unit] * value
                net += weights[unit] * value
            if (wanted > 0) != (net > 0):
                step = f32(1) if wanted > 0 else f32(-1)
                for unit in range(inputs):
                    weights[unit] += step * x[unit]
        cosine = (weights @ teacher) / np.sqrt((weights @ weights) * (teacher @ teacher))
        errors[replica] = np.arccos(cosine) / np.pi
    return errors


@numba.njit(parallel=True, fastmath=True, error_model="numpy")
def _hopfield(replicas: int, units: int, count: int, sweeps: int) -> Any:
    overlaps = np.zeros(replicas)
    for replica in numba.prange(replicas):
        key, patterns = _key(replica), np.empty((count, units), f32)
        for pattern in range(count):
            for unit in range(units):
                patterns[pattern, unit] = 1 if _uniform(key, pattern * units + unit) < 0.5 else -1
        products = patterns.T @ patterns
        np.fill_diagonal(products, 0)
        all_fields, weights = (patterns @ products).astype(np.int32), products.astype(np.int16)
        order, draws, drawn = np.arange(units), np.empty(units, np.int32), count * units
        for pattern in range(count):
            state, fields = patterns[pattern].astype(np.int32), all_fields[pattern]
            for _ in range(sweeps):
                unstable = 0
                for unit in range(units):
                    unstable += (fields[unit] > 0) != (state[unit] > 0)
                if unstable == 0:
                    break
                for place in range(units):
                    draws[place] = _below(key, drawn + place, place + 1)
                drawn += units
                for place in range(units):
                    order[place], order[draws[place]] = order[draws[place]], order[place]
                for turn in order:
                    if (fields[turn] > 0) != (state[turn] > 0):
                        state[turn] = -state[turn]
                        change, row = np.int32(2 * state[turn]), weights[turn]
                        for other in range(units):
                            fields[other] += np.int32(change * row[other])
            overlaps[replica] += (state * patterns[pattern]).sum() / (units * count)
    return overlaps


@numba.njit(inline="always")
def _choose(key: Any, chosen: Any, units: int) -> None:
    """Fills each row with different units, by Floyd's method."""
    count, active = chosen.shape
    is_taken = np.zeros(units, np.bool_)
    for row in range(count):
        for place in range(active):
            last = units - active + place
            unit = _below(key, row * active + place, last + 1)
            chosen[row, place] = last if is_taken[unit] else unit
            is_taken[chosen[row, place]] = True
        for place in range(active):
            is_taken[chosen[row, place]] = False


@numba.njit(parallel=True, fastmath=True, error_model="numpy")
def _willshaw(replicas: int, units: int, count: int, active: int) -> Any:
    false_alarms = np.zeros(replicas)
    for replica in numba.prange(replicas):
        cues, targets = np.empty((count, active), np.int32), np.empty((count, active), np.int32)
        _choose(_key(2 * replica), cues, units)
        _choose(_key(2 * replica + 1), targets, units)
        weights, fired, total = np.zeros((units, units), np.uint8), np.empty(units, np.uint8), 0
        for pair in range(count):
            for cue in cues[pair]:
                for target in targets[pair]:
                    weights[cue, target] = 1
        for pair in range(count):
            fired[:] = 1
            for cue in cues[pair]:
                row = weights[cue]
                for unit in range(units):
                    fired[unit] &= row[unit]
            for unit in range(units):
                total += fired[unit]
        false_alarms[replica] = (total / count - active) / (units - active)
    return false_alarms


def _least_squares(inputs: int, count: int, noise: float, replica: int) -> float:
    """The normal equations, which take fewer operations than LAPACK's least-squares drivers."""
    random = np.random.default_rng(replica)
    teacher, x = random.standard_normal(inputs), random.standard_normal((count, inputs))
    teacher /= np.linalg.norm(teacher)
    targets = x @ teacher + noise * random.standard_normal(count)
    _, weights, _ = lapack.dposv(blas.dsyrk(1.0, x.T), targets @ x, overwrite_a=True)
    return float(np.sum((weights - teacher) ** 2))


def _critical_load(inputs: int, count: int, replica: int) -> float:
    """Bisection within five standard deviations of the known mean."""
    random = np.random.default_rng(replica)
    x, high = random.standard_normal((count, inputs)), random.random(count) < 0.5
    reach = int(5 * np.sqrt(2 * inputs))
    separable, inseparable = 2 * inputs - reach, min(count, 2 * inputs + reach)
    while separable + 1 < inseparable:
        middle = (separable + inseparable) // 2
        if is_separable(x[:middle], high[:middle]):
            separable = middle
        else:
            inseparable = middle
    return separable / inputs


def study(name: str, experiment: Experiment) -> tuple[str, Callable[[int], Any]]:
    """The peer's name, and a function from the number of replicas to their values."""
    pairs = experiment["patterns"]["set"]
    inputs, count = pairs["inputs"], pairs["count"]
    if name == "online-student":
        return "numba", lambda n: _online_student(n, inputs, count * experiment["train"][0]["epochs"])
    if name == "hopfield":
        return "numba", lambda n: _hopfield(n, inputs, count, experiment["test"]["end"]["steps"])
    if name == "willshaw":
        return "numba", lambda n: _willshaw(n, inputs, count, pairs["input_active"])
    pool = multiprocessing.Pool(len(os.sched_getaffinity(0)))
    if name == "least-squares":
        return "lapack", lambda n: pool.map(
            partial(_least_squares, inputs, count, pairs["teacher_noise"]), range(n)
        )
    return "scipy", lambda n: pool.map(partial(_critical_load, inputs, count), range(n), chunksize=1)


def main(path: Path) -> None:
    experiment = tomllib.loads(path.read_text())
    peer, run = study(path.stem, experiment)

    def timed(replicas: int) -> tuple[float, float]:
        start = time.perf_counter()
        mean = float(np.mean(run(replicas)))
        return time.perf_counter() - start, mean

    timed(2)
    seconds, mean = min(timed(experiment["replicas"]) for _ in range(2))
    print(json.dumps({"peer": peer, "seconds": seconds, "mean": mean}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
