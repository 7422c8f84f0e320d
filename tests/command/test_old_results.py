"""A result of each released format opens whole. The files in `tests/data` are never remade."""

import csv
import io

import h5py
import numpy as np
import pytest
import xarray as xr


def variables_of(path):
    with xr.open_datatree(path) as tree:
        assert tree.attrs["format_version"] == 1
        return {f"{node.path}/{name}": node[name].values for node in tree.subtree for name in node.data_vars}


@pytest.mark.parametrize(
    ("name", "count", "shown"),
    [("format-1", 41, "grün"), ("events-0.2.0", 16, "-ed -> +past"), ("ragged-0.2.0", 20, "test/some")],
)
def test_an_old_result_is_exported_shown_drawn_and_run_again(associator, name, count, shown):
    path = associator.root / f"tests/data/{name}.h5"
    variables = variables_of(path)
    assert len(variables) == count
    for name, values in variables.items():
        rows = list(csv.reader(io.StringIO(associator("export", path, name).stdout)))[1:]
        np.testing.assert_allclose([float(row[-1]) for row in rows], values.ravel(), rtol=1e-6, err_msg=name)
    assert shown in associator("show", path).stdout
    associator("plot", path, "-o", "old.html")
    assert "<svg" in (associator.folder / "old.html").read_text()
    with h5py.File(associator.result(path)) as again:
        for name, values in variables.items():
            np.testing.assert_allclose(again[name][()], values, rtol=1e-5, atol=1e-6, err_msg=name)


def test_old_results_hold_the_values_worked_by_hand(associator):
    data = associator.root / "tests/data"
    with h5py.File(data / "format-1.h5") as file:
        # Three trials of the delta rule from (0.5, -0.25) and a bias of 0.125.
        assert file["train/tss"][0, 0, 0] == 0.375**2 + 0.28125**2 + 1.5390625**2
    with h5py.File(data / "events-0.2.0.h5") as file:
        assert file["traces/event"][:].tolist() == [0, 2, 4, 6, 8]
        np.testing.assert_equal(file["traces/weight"][0, 0, :, 0], [0, 0.25, 0.4375, np.nan, np.nan])
    with h5py.File(data / "ragged-0.2.0.h5") as file:
        np.testing.assert_equal(file["network/weights"][1, 0, 0, :, 0, 0], [np.nan, 2, np.nan])


def test_an_old_ragged_sweep_is_read_at_each_conditions_last_epoch(associator):
    data = associator.root / "tests/data"
    shown = associator("show", data / "ragged-0.2.0.h5", "train").stdout
    rows = [line.split() for line in shown.splitlines() if line.strip()[:1].isdigit()]
    assert [(row[0], row[2]) for row in rows] == [(epochs, epochs) for epochs in "224466"]
    assert [row[3] for row in rows[::2]] == ["0.5", "0.5", "4.5"] and rows[-1][3] == "NaN"
    assert "weights at event 4" in associator("show", data / "events-0.2.0.h5", "--at=epochs=1").stdout
    associator("export", data / "events-0.2.0.h5", "network/weights", "--at=epochs=1", "-o", "a.nc")
    assert xr.load_dataarray(associator.folder / "a.nc").sel(outcomes="+past", cues="-ed") == 0.4375
