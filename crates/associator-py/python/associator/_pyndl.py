"""Weights as pyndl takes them."""

import xarray as xr

from ._errors import InputError


def to_pyndl(weights: xr.DataTree | xr.DataArray) -> xr.DataArray:
    """A result's last weights as pyndl's `activation` and `ndl` take them: float64, `[outcomes, cues]`.

    Of several replicas or conditions choose one first, as in `to_pyndl(tree.sel(replica=0))`.
    """
    tree = None
    if isinstance(weights, xr.DataTree):
        tree = weights
        network = tree["network"].to_dataset() if "network" in tree else xr.Dataset()
        if "weights" not in network or "bias" in network:
            raise InputError("the result must hold `network/weights`, and no biases, which pyndl lacks")
        weights = network["weights"]
    assert isinstance(weights, xr.DataArray)
    time = [name for name in weights.dims if name in ("epoch", "event")]
    others = [name for name in weights.dims if name not in ("output", "input", *time)]
    if varied := [name for name in others if weights.sizes[name] > 1]:
        raise InputError(f"pyndl takes one matrix; choose one `{varied[0]}` with .sel()")
    matrix = weights.squeeze(others).transpose(..., "output", "input")
    if time:
        matrix = matrix[-1 if tree is None else _last_epoch(tree, matrix)]
    if matrix.isnull().any():
        raise InputError("there are no weights there: the net diverged, or the condition ended earlier")
    labels = {
        new: [str(label) for label in matrix[old].values]
        for old, new in [("output", "outcomes"), ("input", "cues")]
    }
    return xr.DataArray(matrix.values.astype(float), labels, list(labels))


def _last_epoch(tree: xr.DataTree, weights: xr.DataArray) -> int:
    """The place along `weights`, which are of the tree's one condition, of that condition's last epoch."""
    if "recorded" in (network := tree["network"].to_dataset()):
        rows = network["recorded"].values.ravel().nonzero()[0]
        return int(rows[-1]) if len(rows) else -1
    # Results of 0.2.0 and before do not say. A NaN is padding only if the net had stopped, undiverged.
    rows = weights[:, 0, 0].notnull().values.nonzero()[0]
    if not len(rows) or "outcome" not in tree or tree["outcome/diverged_mean"].any():
        return -1
    ran_on = "epoch" in weights.dims and weights["epoch"][rows[-1]] < tree["outcome/epochs_run_mean"].sum()
    return -1 if ran_on else int(rows[-1])
