"""Fits a learning rate to an observed learning curve. Here the curve is simulated, at a rate of 0.03."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import curve_fit

import associator

rng = np.random.default_rng(1)
cues, outcomes = rng.choice([-1.0, 1.0], (5, 12)), rng.choice([-1.0, 1.0], (5, 3))


def learning_curve(epochs: NDArray[np.int64], lrate: float) -> NDArray[np.float64]:
    net = associator.Network(inputs=12, outputs=3)
    return net.train(cues, outcomes, lrate=lrate, epochs=len(epochs))


epochs = np.arange(1, 21)
observed = learning_curve(epochs, 0.03) + rng.normal(0, 0.2, len(epochs))

(lrate,), covariance = curve_fit(learning_curve, epochs, observed, [0.01], bounds=(0, 0.1))
print(f"lrate {lrate:.4f} +- {np.sqrt(covariance[0, 0]):.4f}")
