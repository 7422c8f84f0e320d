"""Draws five built-in studies beside their theory, from their result files in the working folder."""

import sys

import h5py
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

# Each study's title, its variable, its x axis, and the axis that has a line for each value.
STUDIES = {
    "gardner": ("Gardner's margin", "analysis/margin", "load", "weight_range"),
    "willshaw": ("Willshaw's net", "test/recall/false_alarms", "count", None),
    "hopfield": ("Hopfield's net", "test/recall/ndp", "load", "inputs"),
    "teacher-student": ("Teacher and student", "test/student/generalization_error", "load", "rule"),
    "double-descent": ("Double descent", "test/student/teacher_distance", "count", "ridge"),
}


def draw(axes: Axes, name: str) -> None:
    title, path, along, lines = STUDIES[name]
    with h5py.File(f"{name}.h5") as file:
        x = file[along][:]
        labels = np.char.decode(file[lines][:].astype(bytes)) if lines else [""]
        means, theories = (file[f"{path}_{ending}"][:].reshape(-1, len(x)) for ending in ["mean", "theory"])
        style = ":" if "limit_theories" in file.attrs else "--"
    for label, mean, theory in zip(labels, means, theories, strict=True):
        axes.plot(x, mean, "o", markersize=4, label=label)
        axes.plot(x, theory, style, color="black", linewidth=1)
    axes.set(title=title, xlabel=along, ylabel=path.rsplit("/", 1)[1])
    if lines:
        axes.legend(title=lines, frameon=False)


def main(out: str) -> None:
    figure, grid = plt.subplots(2, 3, figsize=(12, 7), layout="constrained")
    *panels, key = grid.flat
    for axes, name in zip(panels, STUDIES, strict=True):
        draw(axes, name)
    for style, label in [
        ("o", "mean over replicas"),
        ("--", "exact theory"),
        (":", "theory that needs a large N"),
    ]:
        key.plot([], [], style, color="black", label=label)
    key.legend(loc="center", frameon=False)
    key.axis("off")
    figure.savefig(out, dpi=100)


if __name__ == "__main__":
    main(sys.argv[1])
