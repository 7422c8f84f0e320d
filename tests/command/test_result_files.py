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


@engines
def test_a_sweep_says_which_epochs_each_condition_has(associator, engine):
    sweep = ["sweep.train.epochs=[3, 4]", "test.clean.every=2", "replicas=2"]
    tree = xr.open_datatree(associator.result("central-tendency", *sweep), engine=engine)
    assert tree["train/recorded"].dims == ("epochs", "epoch")
    assert tree["train/recorded"].values.tolist() == [[1, 1, 1, 0], [1, 1, 1, 1]]
    assert tree["test/clean/recorded"].values.tolist() == [[1, 1, 1, 0], [1, 1, 0, 1]]
    assert tree["network/recorded"].values.tolist() == [[1, 0], [0, 1]]


def test_overflow_is_not_taken_for_padding(associator):
    settings = ["precision=f32", "train.epochs=100", "sweep.train.lrate=[0.1, 1e18]"]
    summary = associator("run", "hebb-correlation", "-o", "out.h5", *(f"--set={s}" for s in settings)).stdout
    assert [line.split()[1] for line in summary.splitlines() if line.split()[:1] == ["1e18"]] == ["NaN"]
    shown = associator("show", "out.h5", "train", "--at", "lrate=1e18").stdout
    assert shown.strip().splitlines()[-1].split()[:2] == ["100", "NaN"]


def test_a_condition_without_a_variable_shows_none(associator):
    result = associator.result("hebb-limits", "sweep.network.bias=[false, true]")
    assert "NaN" not in associator("show", result, "network").stdout


@engines
def test_many_tests_of_a_sweep_keep_their_dimensions(associator, engine):
    text = "replicas = 2\npatterns.a.pairs = 'a 1 1 | 1'\nrecord.measures = ['tss']\n"
    text += "sweep.train.lrate = [0.25, 0.5]\n[train]\n" + "".join(f"[test.t{test}]\n" for test in range(40))
    result = associator.result(associator.write("a.toml", text))
    tss = xr.open_datatree(result, engine=engine)["test/t39/tss"]
    assert tss.dims == ("lrate", "replica", "epoch") and tss.sel(lrate=0.25, replica=1).item() == 0.25
    with h5py.File(result) as file:
        assert len(file["lrate"].attrs["REFERENCE_LIST"]) < 40, "no axis lists the arrays of every test"
    assert "test/t39/tss" in associator("show", result, "--at", "lrate=0.5").stdout


def test_too_many_tests_are_refused(associator):
    text = "patterns.a.pairs = 'a 1 | 1'\n[train]\n" + "".join(f"[test.t{test}]\n" for test in range(1001))
    assert "limit is 1,000" in associator.refusal("run", associator.write("a.toml", text))


@engines
def test_long_swept_keys_get_names_that_netcdf_reads(associator, engine):
    names = ["ü" * 150 + middle + "ü" * 150 for middle in "ab"]
    text = f'train = {{}}\n[patterns.a]\npairs = "{names[0]} 1 | 1\\n{names[1]} 1 | 0"\n[sweep]\n'
    text += "".join(f"'patterns.a.frequency.{name}' = [1, 2]\n" for name in names)
    tree = xr.open_datatree(associator.result(associator.write("a.toml", text)), engine=engine)
    swept = tree["train/tss_mean"].dims[:2]
    assert len(set(swept)) == 2 and all(len(name.encode()) <= 255 for name in swept)


@engines
def test_sets_of_one_file_share_one_copy_of_it(associator, engine):
    values = np.random.default_rng(0).integers(0, 9, (500, 200))
    associator.write(
        "a.pat", "\n".join(f"p{n} {' '.join(map(str, row))} | 1" for n, row in enumerate(values))
    )
    text = "train = { patterns = 's3', lrate = 1e-4 }\n"
    text += "".join(f"patterns.s{n} = {{ file = 'a.pat', only = ['p{n}'] }}\n" for n in range(20))
    first = associator.result(associator.write("a.toml", text))
    (associator.folder / "a.pat").unlink()
    again = associator.result(first, name="again.h5")
    assert max(first.stat().st_size, again.stat().st_size) < 1.5 * 8 * values.size
    tree = xr.open_datatree(again, engine=engine)
    assert tree.equals(xr.open_datatree(first, engine=engine))
    np.testing.assert_array_equal(tree["patterns/s19/input_values"].sel(pattern="p7"), values[7])
    assert associator("export", again, "patterns/s19/target_values").stdout.endswith("p499,0,1\n")
