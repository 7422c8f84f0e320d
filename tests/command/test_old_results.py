"""A result of each released format opens whole. The files in `tests/data` are never remade."""

import csv
import io

import h5py
import numpy as np
import xarray as xr


def test_a_result_of_format_1_is_read_shown_and_run_again(associator):
    path = associator.root / "tests/data/format-1.h5"
    with xr.open_datatree(path) as tree:
        assert tree.attrs["format_version"] == 1
        variables = {
            f"{node.path}/{name}": node[name].values for node in tree.subtree for name in node.data_vars
        }
        # Three trials of the delta rule from (0.5, -0.25) and a bias of 0.125, worked by hand.
        assert tree["train/tss"].sel(noise=0, replica=0, epoch=1) == 0.375**2 + 0.28125**2 + 1.5390625**2
    assert len(variables) == 41
    for name, values in variables.items():
        rows = list(csv.reader(io.StringIO(associator("export", path, name).stdout)))[1:]
        np.testing.assert_allclose([float(row[-1]) for row in rows], values.ravel(), rtol=1e-6, err_msg=name)
    assert "grün" in associator("show", path).stdout
    with h5py.File(associator.result(path)) as again:
        for name, values in variables.items():
            np.testing.assert_allclose(again[name][()], values, rtol=1e-5, atol=1e-6, err_msg=name)
