"""Result files as libhdf5 reads them: through h5py, and xarray on both of its engines."""

import tomllib
from datetime import datetime

import h5py
import numpy as np
import pytest
import xarray as xr

EVERYTHING = """
seed = "18446744073709551615"
replicas = 21
network = { activation = "sigmoid", bias = true, init = 0.1 }
patterns."my set".file = "pairs.pat"
train = [{ epochs = 4, noise = 0.1 }, { epochs = 3, ecrit = 100 }]
test."grün" = { every = 2, detail = "unit" }
record = { weights = "phase", measures = ["tss", "bit_error", "units_correct"] }
"""
engines = pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])


@pytest.fixture
def everything(associator):
    associator.write("pairs.pat", "147 1 0 1 | 1 0\ngrün 0 1 1 | 0 1\n猫 1 1 0 | 1 1\nlast 0 0 1 | 0 0")
    return associator.write("everything.toml", EVERYTHING)


@engines
@pytest.mark.parametrize(("precision", "dtype"), [("f32", np.float32), ("f64", np.float64)])
def test_xarray_sees_named_dimensions_and_coordinates(associator, everything, engine, precision, dtype):
    tree = xr.open_datatree(associator.result(everything, f"precision={precision}"), engine=engine)
    for path, dimensions in {
        "train/tss": "epoch",
        "test/grün/units_correct": "epoch",
        "test/grün/pattern_pss": "epoch pattern",
        "test/grün/activation": "epoch pattern output",
        "network/weights": "epoch output input",
        "network/bias": "epoch output",
        "outcome/epochs_run": "phase",
        "outcome/reached_ecrit": "phase",
        "outcome/diverged": "phase",
    }.items():
        single, mean, sd = (tree[path + ending] for ending in ["", "_mean", "_sd"])
        assert single.dims == ("replica", *dimensions.split())
        assert mean.dims == sd.dims == single.dims[1:]
        assert mean.dtype == sd.dtype == np.float64
        assert single.dtype.kind == "i" if path.startswith("outcome") else single.dtype == dtype
        np.testing.assert_allclose(mean, single.astype(float).mean("replica"), atol=1e-12)
        np.testing.assert_allclose(sd, single.astype(float).std("replica", ddof=1), atol=1e-12)
    assert list(tree["replica"]) == list(range(21))
    assert list(tree["train/epoch"]) == [1, 2, 3, 4, 5, 6, 7]
    assert list(tree["test/grün/epoch"]) == [0, 2, 4, 6, 7]
    assert list(tree["test/grün/pattern"]) == ["147", "grün", "猫", "last"]
    assert list(tree["outcome/phase"]) == [1, 2]


def test_the_stored_weights_and_patterns_give_the_stored_outputs(associator, everything):
    with h5py.File(associator.result(everything)) as file:
        inputs = file["patterns/my set/input_values"][:]
        net = np.einsum("roi,pi->rpo", file["network/weights"][:, -1], inputs)
        net += file["network/bias"][:, -1][:, None]
        np.testing.assert_allclose(file["test/grün/activation"][:, -1], 1 / (1 + np.exp(-net)), atol=1e-6)
        assert [axis[0].name for axis in file["network/bias"].dims] == [
            "/replica",
            "/network/epoch",
            "/network/output",
        ]


def test_the_root_records_what_made_the_result(associator, everything):
    with h5py.File(associator.result(everything, "train.lrate=0.5")) as file:
        attributes = dict(file.attrs)
    assert (attributes["format_version"], attributes["replicas"]) == (1, 21)
    assert attributes["seed"] == "18446744073709551615"
    assert attributes["kernel"] == "replica-lanes"
    assert attributes["isa"] in ["portable", "avx2", "avx512"]
    assert attributes["version"] in associator("--version").stdout
    assert datetime.fromisoformat(attributes["created"]).tzinfo
    assert [phase["lrate"] for phase in tomllib.loads(attributes["experiment"])["train"]] == [0.5, 0.5]


def test_a_result_runs_again_without_its_pattern_files(associator, everything):
    first = associator.result(everything, 'patterns.my set.except=["last"]')
    (associator.folder / "pairs.pat").unlink()
    again = associator.result("out.h5", name="again.h5")
    assert xr.open_datatree(again).equals(xr.open_datatree(first))


@engines
@pytest.mark.parametrize(
    ("settings", "present", "absent"),
    [
        (["replicas=1"], "network/weights train/tss_sd", "network/weights_mean"),
        (
            ["replicas=9", "record.replicas=0"],
            "network/weights_sd outcome/diverged_mean",
            "train/tss replica",
        ),
        (["replicas=2", "train.epochs=0"], "test/clean/tss network/weights", "train"),
        (["replicas=2", "record.measures=[]", "record.weights=none"], "outcome/epochs_run", "train network"),
    ],
)
def test_each_kind_of_result_opens(associator, engine, settings, present, absent):
    path = associator.result("central-tendency", *settings)
    tree = xr.open_datatree(path, engine=engine).load()
    assert all(np.isfinite(tree[name]).all() for name in present.split())
    with h5py.File(path) as file:
        assert not any(name in file for name in absent.split())


@pytest.mark.parametrize(("replicas", "inputs"), [(5003, 9), (70_001, 2), (3, 601)])
def test_arrays_of_many_chunks_hold_every_replica_in_its_place(associator, replicas, inputs):
    experiment = associator.write(
        "chunks.toml", f"patterns.set = {{ kind = 'random', inputs = {inputs}, count = 2 }}\ntrain.epochs = 3"
    )
    settings = [f"replicas={replicas}", "train.noise=0.1", "record.weights=1"]
    with h5py.File(associator.result(experiment, *settings)) as fast:
        associator("run", "out.h5", "-o", "plain.h5", "--kernel=reference")
        with h5py.File(associator.folder / "plain.h5") as plain:
            for path in ["network/weights", "train/tss", "outcome/epochs_run"]:
                np.testing.assert_allclose(fast[path], plain[path], rtol=1e-4, atol=1e-5, equal_nan=False)
        assert np.array_equal(fast["replica"], np.arange(replicas))
        stored = sum(fast[path].nbytes for path in ["network/weights", "replica"]) + 58 * replicas
    assert (associator.folder / "out.h5").stat().st_size < 1.05 * stored + 200_000


def test_a_foreign_truncated_or_newer_file_is_refused(associator):
    result = associator.result("central-tendency", "replicas=100")
    whole = result.read_bytes()
    for length in [9, 3000, len(whole) // 2, len(whole) - 1]:
        (associator.folder / "cut.h5").write_bytes(whole[:length])
        assert "truncated" in associator.refusal("run", "cut.h5", "-o", "new.h5")
    with h5py.File(associator.folder / "foreign.h5", "w") as file:
        file["x"] = [1, 2]
    assert "not an associator result" in associator.refusal("run", "foreign.h5", "-o", "new.h5")
    assert "not an HDF5 file" in associator.refusal("run", associator.write("text.h5", "x"), "-o", "new.h5")
    with h5py.File(result, "r+") as file:
        file.attrs["format_version"] = 2
    assert "format_version 2" in associator.refusal("run", "out.h5", "-o", "new.h5")
