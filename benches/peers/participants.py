"""A grid of learning rates over participants' own trials, as a skilled user of Numba would write it."""

import numpy as np
from numba import njit, prange
from numpy.typing import NDArray


@njit(parallel=True, fastmath=True, cache=True)
def outputs_by_trial(
    x: NDArray[np.float64], t: NDArray[np.float64], rates: NDArray[np.float64]
) -> NDArray[np.float64]:
    """`[rate, participant, trial]`, for cues `[participant, trial, cue]` and one outcome."""
    participants, trials, cues = x.shape
    outputs = np.empty((len(rates), participants, trials), x.dtype)
    for rate in prange(len(rates)):
        weights = np.empty(cues, x.dtype)
        for participant in range(participants):
            weights[:] = 0
            for trial in range(trials):
                output = x.dtype.type(0)
                for cue in range(cues):
                    output += weights[cue] * x[participant, trial, cue]
                outputs[rate, participant, trial] = output
                step = rates[rate] * (t[participant, trial, 0] - output)
                for cue in range(cues):
                    weights[cue] += step * x[participant, trial, cue]
    return outputs
