"""Events against pyndl, through Python and the command."""

import gzip
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from comparing import assert_same
from pyndl import activation, ndl

import associator


def corpus(name, seed, events=400, cues=60, outcomes=70, repeats_outcomes=True):
    rng = np.random.default_rng(seed)
    with gzip.open(name, "wt") as file:
        file.write("cues\toutcomes\tfrequency\n")
        for _ in range(events):
            sides = [
                rng.zipf(1.2, rng.integers(1, most)) % count for most, count in [(9, cues), (4, outcomes)]
            ]
            sides[1] = sides[1] if repeats_outcomes else np.unique(sides[1])
            file.write("\t".join("_".join(f"ü{label}" for label in side) for side in sides))
            file.write(f"\t{rng.choice([0, 1, 1, 1, 3])}\n")
    return name


def learn(events, betas=(0.02, 0.005), target=1.0, remove_duplicates=True, weights=None):
    options = {"remove_duplicates": remove_duplicates, "weights": weights}
    return ndl.dict_ndl(events, 1.0, betas, target, make_data_array=True, **options)


def experiment(events, **more):
    train = {"lrate": 0.02, "absent_lrate": 0.005}
    return {"precision": "f64", "patterns": {"corpus": {"events": events}}, "train": train, **more}


def assert_equal_by_label(ours, theirs):
    assert ours.shape == theirs.shape and abs(theirs).max() > 0.1
    np.testing.assert_allclose(ours.sel(outcomes=theirs["outcomes"], cues=theirs["cues"]), theirs, 0, 1e-10)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("duplicates", ["once", "count"])
def test_weights_equal_pyndls(command, seed, duplicates):
    events = corpus("a.tab.gz", seed, outcomes=70 + 29 * seed, repeats_outcomes=duplicates == "once")
    tree = associator.run(
        experiment(events), set={"patterns.corpus.duplicates": duplicates, "train.target": 1 + seed}
    )
    expected = learn(events, target=1.0 + seed, remove_duplicates=duplicates == "once")
    assert_equal_by_label(associator.to_pyndl(tree), expected)


@pytest.mark.parametrize("start", ["result", "netcdf4", "h5netcdf", "array", "transposed array"])
def test_training_goes_on_with_new_labels_appended(command, start):
    first, second = corpus("a.tab.gz", 0, cues=20, outcomes=30), corpus("b.tab.gz", 1)
    earlier = learn(first)
    if start == "result":
        labels = associator.run(experiment(first), output=(weights := "a.h5"))["network/input"].values
    elif "array" in start:
        weights, labels = earlier.T if "transposed" in start else earlier, earlier["cues"].values
    else:
        earlier.to_netcdf(weights := "a.nc", engine=start)
        labels = earlier["cues"].values
    tree = associator.run(experiment(second, network={"weights": weights}), output="b.h5")
    assert tree["network/input"].values[: len(labels)].tolist() == labels.tolist()
    assert_equal_by_label(associator.to_pyndl(tree), learn(second, weights=earlier))
    if "array" not in start:
        os.remove(weights)
    assert_same(associator.run("b.h5"), tree)


def test_a_square_netcdf_file_on_its_side_is_turned(command):
    labels = {"cues": ["a", "b"], "outcomes": ["x", "y"]}
    xr.DataArray([[1.0, 2], [3, 4]], labels, list(labels)).to_netcdf("a.nc")
    study = experiment(corpus("a.tab.gz", 0), network={"weights": "a.nc"})
    weights = associator.run(study, set={"train.epochs": 0})["network/weights"].squeeze()
    assert weights.sel(output="x", input=["a", "b"]).values.tolist() == [1, 3]


def test_pyndl_takes_the_export_and_finds_our_activations(command):
    events = corpus("a.tab.gz", 0)
    Path("held.tab").write_text("ü1_ü2\tü1\nü3\tü2\n")
    held = [(["ü1", "ü2"], []), (["ü3"], [])]
    changes = {"patterns.held.events": "held.tab", "train.patterns": "corpus", "train.order": "permuted"}
    study = experiment(events, test={"held": {"patterns": "held", "detail": "unit"}}, replicas=2)
    tree = associator.run(study, set=changes, output="out.h5")
    assert "--at replica=0" in command.refusal("export", "out.h5", "network/weights", "-o", "a.nc")
    command("export", "out.h5", "network/weights", "-o", "a.nc", "--at", "replica=1")
    exported = xr.load_dataarray("a.nc")
    assert exported.dims == ("outcomes", "cues") and exported.dtype == np.float64
    for weights in [exported, associator.to_pyndl(tree.sel(replica=1))]:
        np.testing.assert_allclose(
            activation.activation(held, weights).T, tree["test/held/activation"][1, 0], 0, 1e-12
        )
    continued = associator.run(experiment(events, network={"weights": "a.nc"}))
    # Once Dask is imported, pyndl's compiled learner waits for ever on its pool, so it gets its own process.
    script = f"""from pyndl import ndl; import xarray
start = xarray.load_dataarray("a.nc", engine="netcdf4")
ndl.ndl("{events}", 1.0, (0.02, 0.005), weights=start, remove_duplicates=True, n_jobs=1).to_netcdf("b.nc")"""
    subprocess.run([sys.executable, "-c", "import sys; sys.modules['dask'] = None\n" + script], check=True)
    assert_equal_by_label(associator.to_pyndl(continued), xr.load_dataarray("b.nc"))
    untrained = associator.run(experiment(events, network={"weights": "b.nc"}), set={"train.epochs": 0})
    assert_equal_by_label(associator.to_pyndl(untrained), xr.load_dataarray("b.nc"))


def test_results_and_shards_find_their_events(command):
    Path("study").mkdir()
    changes = {"train.order": "permuted", "record.every_events": 100, "record.traces": [["ü1", "ü1"]]}
    study = experiment(corpus("study/a.tab.gz", 0), replicas=3)
    tree = associator.run(study, set=changes, output="first.h5")
    assert tree["network/weights_sd"].max() > 0 and not tree["patterns/corpus"].data_vars
    with ThreadPoolExecutor(2) as pool:
        assert_same(associator.run(study, set=changes, executor=pool), tree, summaries=1e-9)
    for index in range(2):
        command("run", "first.h5", f"--shard={index}/2")
    corpus("study/a.tab.gz", 1)
    assert "has changed" in command.refusal("run", "first.h5", "-o", "again.h5")
    shutil.rmtree("study")
    assert_same(associator.merge(Path().glob("*-of-2.h5"), "merged.h5"), tree, summaries=1e-9)
    assert "at event" in command("show", "merged.h5", "traces", "--at", "event=200").stdout
    command("plot", "merged.h5", "-o", "merged.html")
    assert "weight by event" in Path("merged.html").read_text()


def test_damaged_and_exploding_archives_are_refused(command):
    whole = Path(corpus("a.tab.gz", 0)).read_bytes()
    lines, endless = (gzip.compress(text * (1 << 20)) * 100 for text in (b"a\tb\n", b"a"))
    for contents, hint in [
        (whole[:-20], "truncated"),
        (lines, "unpacks to over"),
        (endless, "unpacks to over"),
    ]:
        Path("bad.gz").write_bytes(contents)
        with pytest.raises(associator.InputError, match=hint):
            associator.run(experiment("bad.gz"))


def test_a_condition_is_exported_at_its_own_last_epoch(command):
    study = experiment(corpus("a.tab.gz", 0))
    tree = associator.run(study, set={"sweep.train.epochs": [1, 2]}, output="out.h5")
    command("export", "out.h5", "network/weights", "-o", "a.nc", "--at", "epochs=1")
    for weights in [xr.load_dataarray("a.nc"), associator.to_pyndl(tree.sel(epochs=1))]:
        assert_equal_by_label(weights, learn("a.tab.gz"))


@pytest.mark.parametrize("name", ["format-1", "events-0.2.0", "ragged-0.2.0"])
def test_old_results_open_whole(command, name):
    path = command.root / f"tests/data/{name}.h5"
    assert_same(associator.open(path), xr.open_datatree(path))


def test_an_old_result_gives_a_conditions_last_weights(command):
    tree = associator.open(command.root / "tests/data/events-0.2.0.h5")
    assert associator.to_pyndl(tree.sel(epochs=1)).sel(outcomes="+past", cues="-ed") == 0.4375
    tree = associator.open(command.root / "tests/data/ragged-0.2.0.h5")
    assert associator.to_pyndl(tree.sel(epochs=4, lrate=0.5)).values.tolist() == [[2, -2]]


@pytest.mark.filterwarnings("ignore")
def test_weights_that_overflowed_are_not_replaced_by_earlier_ones(command):
    study = {
        "precision": "f32",
        "patterns": {"a": {"pairs": "a 1e4 | 1e4"}},
        "train": {"rule": "hebb", "lrate": 1e30},
        "record": {"weights": 1},
        "sweep": {"train.epochs": [1, 6, 7]},
    }
    tree = associator.run(study, output="out.h5")
    with pytest.raises(associator.InputError, match="no weights"):
        associator.to_pyndl(tree.sel(epochs=6))
    for at in [["--at=epochs=6"], ["--at=epochs=1", "--at=epoch=2"]]:
        assert "no weights" in command.refusal("export", "out.h5", "network/weights", "-o", "a.nc", *at)


def untrained_from(weights, output=None):
    Path("a.tab").write_text("cues\toutcomes\na_b\tx_y\n")
    study = experiment("a.tab", network={"weights": weights})
    return associator.run(study, set={"train.epochs": 0}, output=output)


def matrix(values, **attributes):
    labels = {"outcomes": ["x", "y"], "cues": ["a", "b"]}
    return xr.DataArray(values, labels, list(labels), attrs=attributes)


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
@pytest.mark.parametrize(
    ("dtype", "attributes"),
    [
        ("i2", {"scale_factor": 1e-4, "_FillValue": np.int16(-9999)}),
        ("i2", {"scale_factor": np.float32(0.1), "add_offset": np.float32(0.3)}),
        ("i4", {"scale_factor": np.float32(0.1), "add_offset": np.float32(0.3)}),
        ("f4", {"add_offset": 2}),
        ("f8", {"scale_factor": 0.5, "missing_value": 50.0}),
        ("i1", {"_Unsigned": "true", "scale_factor": 0.01}),
        ("u1", {"_Unsigned": "false"}),
        ("i8", {}),
    ],
)
def test_packed_weights_are_decoded_as_xarray_does(command, engine, dtype, attributes):
    matrix(np.array([[27, -3], [0, 100]]).astype(dtype), **attributes).to_netcdf("a.nc", engine=engine)
    np.testing.assert_array_equal(associator.to_pyndl(untrained_from("a.nc")), xr.load_dataarray("a.nc"))


@pytest.mark.parametrize(
    ("dtype", "stored", "attributes"),
    [
        ("f8", -9999, {"_FillValue": -9999.0}),
        ("f8", np.nan, {}),
        ("f4", 1e20, {"missing_value": 1e20}),
        ("f4", 9.969209968386869e36, {}),
        ("i2", -2, {"missing_value": np.int16([-1, -2]), "scale_factor": 0.1}),
        ("i1", -1, {"_FillValue": np.int8(-1), "_Unsigned": "true"}),
    ],
)
def test_a_missing_weight_is_refused(command, dtype, stored, attributes):
    matrix(np.array([[1, 2], [stored, 4]], dtype), **attributes).to_netcdf("a.nc")
    with pytest.raises(associator.InputError, match="from `a` to `y` is missing"):
        untrained_from("a.nc")


def test_a_result_that_xarray_packed_is_decoded(command):
    weights = matrix([[0.27, -1], [0, 2]])
    packing = {"weights": {"dtype": "i8", "scale_factor": 1e-4, "_FillValue": -9999}}
    untrained_from(weights, output="a.h5")
    xr.open_datatree("a.h5").to_netcdf("a.nc", encoding={"/network": packing})
    np.testing.assert_allclose(associator.to_pyndl(associator.open("a.nc")), weights)
    np.testing.assert_allclose(associator.to_pyndl(untrained_from("a.nc")), weights)


def test_sets_of_the_same_arrays_share_one_copy(command):
    pairs = {"input": np.eye(3), "target": np.ones((3, 1))}
    study = {"patterns": {"a": pairs, "b": pairs | {"only": ["1"]}}, "train": {"patterns": "b"}}
    tree = associator.run(study, output="out.h5")
    assert tree["patterns/b"].attrs["same_as"] == "a"
    for same in [associator.run(study), associator.run("out.h5")]:
        assert_same(same, tree)
