"""Finds a threshold unit's capacity, and how the transition sharpens with N. Saves finite_size_scaling.png.

The share of separable sets is taken to be one function of (load - capacity) * N^exponent.
Cover's formula gives a capacity of 2 and an exponent of 1/2.
"""

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.optimize import curve_fit
from scipy.special import ndtr

import associator

Numbers = NDArray[np.float64]

tree = associator.run(
    {
        "replicas": 300,
        "network": {"activation": "threshold"},
        "patterns": {"random": {"kind": "random", "inputs": 16, "outputs": 1, "load": 2}},
        "train": {"epochs": 0},
        "analysis": {"compute": ["separable"]},
        "sweep": {
            "patterns.random.inputs": [16, 32, 64, 128],
            "patterns.random.load": np.linspace(1.25, 2.75, 13),
        },
        "record": {"replicas": 0, "weights": "none"},
    }
)
share = tree["analysis"].to_dataset()["separable_mean"]
inputs, load = (axis.values.ravel() for axis in xr.broadcast(share["inputs"], share["load"]))


def separable(at: tuple[Numbers, Numbers], capacity: float, exponent: float, width: float) -> Numbers:
    return ndtr((capacity - at[1]) * at[0] ** exponent / width)


(capacity, exponent, width), covariance = curve_fit(
    separable, (inputs, load), share.values.ravel(), [1.5, 0.3, 1]
)
errors = np.sqrt(np.diag(covariance))
print(f"capacity {capacity:.3f} +- {errors[0]:.3f}\nexponent {exponent:.3f} +- {errors[1]:.3f}")

figure, axes = plt.subplots(layout="constrained")
for size in share["inputs"].values:
    axes.plot((share["load"] - capacity) * size**exponent, share.sel(inputs=size), "o", label=f"N = {size}")
scaled = np.linspace(-8, 8, 200)
axes.plot(scaled, ndtr(-scaled / width), "k--", label="fit")
axes.set(xlabel=f"(load - {capacity:.2f}) N^{exponent:.2f}", ylabel="share of sets that are separable")
axes.legend()
figure.savefig("finite_size_scaling.png", dpi=150)
