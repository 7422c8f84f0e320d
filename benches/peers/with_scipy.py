"""The exact test of linear separability, on SciPy's non-negative least squares."""

import time

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls


def is_separable(inputs: NDArray[np.float64], high: NDArray[np.bool_]) -> bool:
    """False if some blend of the pairs, a high target among them, cancels out."""
    signed = np.where(high[:, None], inputs, -inputs)
    _, residual = nnls(np.vstack([signed.T, high]), np.append(np.zeros(inputs.shape[1]), 1.0))
    return bool(residual > 1e-7)


def run(sets: int, pairs: int, inputs: int) -> tuple[float, float]:
    """The seconds spent deciding random bipolar sets, and the share that is separable."""
    random = np.random.default_rng(0)
    drawn = [(random.choice([-1.0, 1.0], (pairs, inputs)), random.random(pairs) < 0.5) for _ in range(sets)]
    start = time.perf_counter()
    separable = sum(is_separable(*pairs_of_set) for pairs_of_set in drawn)
    return time.perf_counter() - start, separable / sets
