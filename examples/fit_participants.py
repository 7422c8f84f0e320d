"""Fits a learning rate, a decay and a temperature to the choices of each of 100 participants.

The participants are simulated, so the fitted values can be compared with the true ones. On each trial a
participant sees some of six cues, predicts rain or sun, and is then told the weather.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit

import associator

Numbers = NDArray[np.float64]

PARTICIPANTS, TRIALS, CUES = 100, 2000, 6
NAMES = ["lrate", "decay", "temperature"]
rng = np.random.default_rng(1)


def log_odds_of_rain(log_parameters: Numbers, cues: Numbers, weather: Numbers) -> Numbers:
    """What a participant with these parameters expects on each trial, before the weather is told."""
    lrate, decay, temperature = np.exp(log_parameters)
    net = associator.Network(inputs=CUES, outputs=1)
    expected = net.train(cues, weather, lrate=lrate, decay=decay, trials=True)
    return np.asarray(expected[:, 0] / temperature)


def simulate(log_parameters: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """One participant's cues, weather and choices. Rain is +1, and sun is -1."""
    cues = (rng.random((TRIALS, CUES)) < 0.3).astype(float)
    # What the cues mean changes every 100 trials, so there is always something to learn.
    meanings = np.repeat(rng.normal(0, 2, (TRIALS // 100, CUES)), 100, axis=0)
    weather = np.where(rng.random(TRIALS) < expit((cues * meanings).sum(axis=1)), 1.0, -1.0)
    chance = expit(log_odds_of_rain(log_parameters, cues, weather))
    return cues, weather, np.where(rng.random(TRIALS) < chance, 1.0, -1.0)


def fit(cues: Numbers, weather: Numbers, choices: Numbers) -> Numbers:
    """The logarithms of the parameters under which the choices are most likely."""

    def surprise(log_parameters: Numbers) -> float:
        return float(-log_expit(choices * log_odds_of_rain(log_parameters, cues, weather)).sum())

    bounds = np.log([(0.003, 0.3), (0.0003, 0.3), (0.01, 3)])
    return np.asarray(minimize(surprise, np.log([0.08, 0.02, 0.2]), bounds=bounds).x)


true = rng.uniform(np.log([0.03, 0.003, 0.05]), np.log([0.25, 0.06, 0.4]), (PARTICIPANTS, 3))
fitted = np.array([fit(*simulate(own)) for own in true])

print("parameter    correlation  median of fitted / true")
for name, own_true, own_fitted in zip(NAMES, true.T, fitted.T, strict=True):
    correlation, ratio = np.corrcoef(own_true, own_fitted)[0, 1], np.exp(np.median(own_fitted - own_true))
    print(f"{name:12} {correlation:11.2f}  {ratio:.2f}")
