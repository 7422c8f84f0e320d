"""Weights as pyndl takes them."""

import xarray as xr

from ._errors import InputError


def to_pyndl(weights: xr.DataTree | xr.DataArray) -> xr.DataArray:
    """A result's last weights as pyndl's `activation` and `ndl` take them: float64, `[outcomes, cues]`.

    Of several replicas or conditions choose one first, as in `to_pyndl(tree.sel(replica=0))`.
    """
    has_diverged = True
    if isinstance(tree := weights, xr.DataTree):
        network = tree["network"].to_dataset() if "network" in tree else xr.Dataset()
        if "weights" not in network or "bias" in network:
            raise InputError("the result must hold `network/weights`, and no biases, which pyndl lacks")
        weights = network["weights"]
        has_diverged = "outcome" in tree and bool(tree["outcome"].to_dataset()["diverged_mean"].any())
    assert isinstance(weights, xr.DataArray)
    time = [name for name in weights.dims if name in ("epoch", "event")]
    others = [name for name in weights.dims if name not in ("output", "input", *time)]
    if varied := [name for name in others if weights.sizes[name] > 1]:
        raise InputError(f"pyndl takes one matrix; choose one `{varied[0]}` with .sel()")
    matrix = weights.squeeze(others).transpose(..., "output", "input")
    if time:
        # A sweep may end its conditions at different epochs.
        recorded = matrix[:, 0, 0].notnull().values.nonzero()[0]
        matrix = matrix[-1 if has_diverged or not len(recorded) else recorded[-1]]
    if matrix.isnull().any():
        raise InputError("there are no weights there: the net diverged, or the condition ended earlier")
    labels = {
        new: [str(label) for label in matrix[old].values]
        for old, new in [("output", "outcomes"), ("input", "cues")]
    }
    return xr.DataArray(matrix.values.astype(float), labels, list(labels))
