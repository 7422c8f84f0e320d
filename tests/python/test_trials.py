"""Outputs by trial and replicas' own data, against NumPy and padasip."""

import numpy as np
import padasip
import pandas as pd
import pytest
import xarray as xr

import associator


def plain_loop(x, t, lrate, decay=0.0):
    weights, outputs = np.zeros((t.shape[1], x.shape[1])), []
    for cues, targets in zip(x, t, strict=True):
        outputs.append(weights @ cues)
        weights = (1 - decay) * weights + lrate * np.outer(targets - outputs[-1], cues)
    return np.array(outputs)


def test_arrays_of_three_axes_give_each_replica_its_own_trials(tmp_path):
    rng = np.random.default_rng(0)
    x, t = rng.normal(size=(21, 30, 4)), rng.normal(size=(21, 30, 2))
    experiment = {
        "precision": "f64",
        "patterns": {"data": {"input": x, "target": t}},
        "train": {"decay": 0.02},
        "sweep": {"train.lrate": [0.01, 0.1]},
        "record": {"trials": True},
    }
    trials = associator.run(experiment, output=tmp_path / "first.h5")["trials"]
    assert trials["activation"].dims == ("lrate", "replica", "trial", "output")
    assert list(trials["trial"]) == list(range(1, 31)) and (trials["pattern"] == np.arange(30)).all()
    expected = [[plain_loop(*own, lrate, 0.02) for own in zip(x, t, strict=True)] for lrate in [0.01, 0.1]]
    np.testing.assert_allclose(trials["activation"], expected, atol=1e-13)
    np.testing.assert_allclose(trials["activation_mean"], np.mean(expected, axis=1), atol=1e-13)
    xr.testing.assert_equal(associator.run(tmp_path / "first.h5")["trials/activation"], trials["activation"])

    np.save(tmp_path / "x.npy", np.asfortranarray(x))
    changes = {"patterns.data.input": tmp_path / "x.npy", "patterns.data.target": t[0]}
    shared = associator.run(experiment, set=changes)["trials/activation"]
    np.testing.assert_allclose(shared[1], [plain_loop(own, t[0], 0.1, 0.02) for own in x], atol=1e-13)


def test_arrays_of_three_axes_are_refused_where_they_have_no_meaning():
    x = np.ones((3, 5, 2))
    with pytest.raises(associator.InputError, match=r"3 x 5 patterns, but .* 5 x 3"):
        associator.run({"patterns": {"data": {"input": x, "target": np.ones((5, 3, 1))}}, "train": {}})
    with pytest.raises(associator.InputError, match="two axes"):
        associator.Network(2, 2).train(x, x)


@pytest.mark.parametrize("to_file", [False, True])
def test_participants_of_unequal_lengths_are_padded_and_labelled(tmp_path, to_file):
    rng = np.random.default_rng(1)
    lengths = {"S07": 12, "S02": 31, "S11": 1, "S05": 31}
    frame = pd.DataFrame(rng.normal(size=(75, 3)), columns=["light", "tone", "food"])
    frame.insert(0, "participant", rng.permutation(np.repeat(list(lengths), list(lengths.values()))))
    rates = np.linspace(0.01, 0.15, 20)
    experiment = {
        "precision": "f64",
        "patterns": {"data": {"file": frame, "replica_column": "participant", "target_columns": ["food"]}},
        "train": {},
        "sweep": {"train.lrate": rates},
        "record": {"trials": True},
    }
    outputs = associator.run(experiment, output=tmp_path / "out.h5" if to_file else None)["trials/activation"]
    assert list(outputs["replica_label"].values) == list(frame["participant"].unique())
    for name, own in frame.groupby("participant"):
        found = outputs.swap_dims(replica="replica_label").sel(replica_label=name).values
        expected = [plain_loop(own[["light", "tone"]].values, own[["food"]].values, rate) for rate in rates]
        np.testing.assert_allclose(found[:, : len(own)], expected, atol=1e-13)
        assert np.isnan(found[:, len(own) :]).all()
    for engine in ["netcdf4", "h5netcdf"] if to_file else []:
        with xr.open_datatree(tmp_path / "out.h5", engine=engine) as tree:
            assert tree["replica_label"].dims == ("replica",)
            assert list(tree["replica_label"].values) == list(frame["participant"].unique())


@pytest.mark.parametrize("normalize", [False, True])
def test_outputs_equal_padasips(normalize):
    rng = np.random.default_rng(2)
    x, lrate = rng.normal(size=(300, 6)), 0.5 if normalize else 0.05
    t = x @ rng.normal(size=6) + rng.normal(0, 0.1, 300)
    kind, settings = (
        (padasip.filters.FilterNLMS, {"eps": 0}) if normalize else (padasip.filters.FilterLMS, {})
    )
    expected, *_ = kind(6, mu=lrate, w="zeros", **settings).run(t, x)
    outputs = associator.Network(6, 1).train(x, t, lrate=lrate, normalize=normalize, trials=True)
    np.testing.assert_allclose(outputs, expected[:, None], atol=1e-12)
    experiment = {
        "precision": "f64",
        "patterns": {"data": {"input": x, "target": t}},
        "train": {"lrate": lrate, "normalize": normalize},
        "record": {"trials": True},
    }
    np.testing.assert_allclose(associator.run(experiment)["trials/activation"][0, :, 0], expected, atol=1e-12)


def test_a_nets_trials_run_across_epochs_and_end_at_the_criterion():
    x, t = np.eye(3), np.array([[1.0, 0], [0, 1], [1, 1]])
    outputs = associator.Network(3, 2).train(x, t, lrate=0.5, epochs=50, ecrit=0.1, trials=True)
    np.testing.assert_allclose(outputs, plain_loop(np.tile(x, (4, 1)), np.tile(t, (4, 1)), 0.5))
    with pytest.raises(associator.InputError, match="True or False"):
        associator.Network(3, 2).train(x, t, trials=30)


def test_trials_too_large_for_the_disk_are_refused_beforehand(tmp_path):
    with pytest.raises(associator.InputError, match=r"disk|free"):
        associator.run(
            "central-tendency",
            set={"record.trials": True, "record.weights": "none"},
            replicas=10**10,
            output=tmp_path / "a.h5",
        )
    assert not list(tmp_path.glob("*.h5*"))


def test_starting_weights_follow_the_participants_labels(tmp_path):
    frame = pd.DataFrame({"participant": [7, 2, 5], "light": [1, 1, 1], "food": [1, 2, 3]})

    def weights(rows, changes=(), output=None):
        data = {"file": rows, "replica_column": "participant", "target_columns": ["food"]}
        tree = associator.run({"patterns": {"data": data}, "train": {}}, set=dict(changes), output=output)
        return list(tree["network/weights"].values.ravel())

    assert weights(frame, output=tmp_path / "first.h5") == [1, 2, 3]
    again = {"network.weights": tmp_path / "first.h5", "train.lrate": 0}
    assert weights(frame[::-1], again) == [3, 2, 1]
    assert weights(frame[2:], again) == [3]
    with pytest.raises(associator.InputError, match="replica `8`"):
        weights(frame.assign(participant=[7, 2, 8]), again)


def test_labelled_arrays_keep_their_participants_apart():
    coordinates = {"replica": ["A", "B"], "pattern": [0, 1]}
    x = xr.DataArray(np.ones((2, 2, 1)), coordinates, ["replica", "pattern", "input"])
    t = xr.DataArray([[1.0, 1], [2, 2]], coordinates)

    def run(target):
        turned = {"input": x[::-1], "target": t[::-1]}
        sets = {"own": {"input": x, "target": target}, "turned": turned}
        tests = {"end": {"patterns": "turned"}}
        return associator.run({"patterns": sets, "train": {"patterns": "own"}, "test": tests})

    tree = run(t)
    assert list(tree["replica_label"].values) == ["A", "B"]
    assert list(tree["network/weights"].values.ravel()) == [1, 2] and (tree["test/end/tss"] == 0).all()
    for turned in [t[::-1], t[:, ::-1]]:
        with pytest.raises(associator.InputError, match="same order"):
            run(turned)
