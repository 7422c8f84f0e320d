"""Weights as pyndl takes them."""

import xarray as xr

from ._errors import InputError


def to_pyndl(weights: xr.DataTree | xr.DataArray) -> xr.DataArray:
    """A result's last weights as pyndl's `activation` and `ndl` take them: float64, `[outcomes, cues]`.

    Of several replicas or conditions choose one first, as in `to_pyndl(tree.sel(replica=0))`.
    """
    if isinstance(weights, xr.DataTree):
        network = weights["network"].to_dataset() if "network" in weights else xr.Dataset()
        if "weights" not in network or "bias" in network:
            raise InputError("the result must hold `network/weights`, and no biases, which pyndl lacks")
        weights = network["weights"]
    weights = weights.isel(epoch=-1, event=-1, missing_dims="ignore")
    others = [name for name in weights.dims if name not in ("output", "input")]
    if varied := [name for name in others if weights.sizes[name] > 1]:
        raise InputError(f"pyndl takes one matrix; choose one `{varied[0]}` with .sel()")
    matrix = weights.squeeze(others).transpose("output", "input")
    labels = {
        new: [str(label) for label in matrix[old].values]
        for old, new in [("output", "outcomes"), ("input", "cues")]
    }
    return xr.DataArray(matrix.values.astype(float), labels, list(labels))
