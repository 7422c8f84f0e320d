"""Word lists, vectors and sparse arrays, against NumPy and pyndl."""

import gzip
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.sparse.linalg
import xarray as xr
from comparing import assert_same

import associator

# Once Dask is imported, pyndl waits for ever on its pool of processes, so it gets a process of its own.
WIDROW_HOFF = """
import sys
sys.modules["dask"] = None
import xarray, pyndl.wh
vectors = xarray.load_dataarray("vectors.nc")
pyndl.wh.wh("events.tab.gz", 0.03, outcome_vectors=vectors, remove_duplicates=True).to_netcdf("theirs.nc")
"""


class Lexicon:
    """Seeded words with their vectors, as files and as arrays."""

    def __init__(self, seed, words, dimensions=20, letters="aeioklmnst", commonest=1, length=3):
        rng = np.random.default_rng(seed)
        drawn = ("".join(rng.choice(list(letters), rng.integers(2, 9))) for _ in range(words))
        self.words, self.length = list(dict.fromkeys(drawn)), length
        self.frequencies = np.maximum(1, commonest // np.arange(1, len(self.words) + 1))
        self.t = rng.standard_normal((len(self.words), dimensions)).round(4)
        self.ngrams = [
            list(dict.fromkeys(f"#{word}#"[at : at + length] for at in range(max(1, len(word) + 3 - length))))
            for word in self.words
        ]
        self.cues = list(dict.fromkeys(cue for own in self.ngrams for cue in own))
        places = {cue: place for place, cue in enumerate(self.cues)}
        entries = [(row, places[cue]) for row, own in enumerate(self.ngrams) for cue in own]
        self.x = scipy.sparse.csr_array((np.ones(len(entries)), tuple(zip(*entries, strict=True))))
        self.vectors = pd.DataFrame(self.t, self.words)
        self.vectors.to_csv("vectors.txt", sep=" ", header=False)
        pd.DataFrame({"word": self.words, "frequency": self.frequencies}).to_csv("words.csv", index=False)

    def experiment(self, train, **more):
        words = {"events": "words.csv", "ngrams": self.length, "vectors": "vectors.txt"}
        return {"precision": "f64", "patterns": {"words": words}, "train": train, **more}


def weights_of(tree):
    return tree["network/weights"].values[0, -1]


def online(x, t, order, lrate):
    weights = np.zeros((t.shape[1], x.shape[1]))
    for pair in order:
        weights += lrate * np.outer(t[pair] - weights @ x[pair], x[pair])
    return weights


def end_state(x, t, frequencies=1, ridge=0.0):
    roots = np.sqrt(frequencies * np.ones(len(x)))[:, None]
    u, s, v = np.linalg.svd(roots * x, full_matrices=False)
    factors = np.divide(s, s**2 + ridge, np.zeros_like(s), where=s > 1e-10 * s[0])
    return ((v.T * factors) @ (u.T @ (roots * t))).T


def nearest(outputs, targets, candidates):
    correlations = np.corrcoef(np.vstack([outputs, targets, candidates]))[: len(outputs), len(outputs) :]
    is_other = (targets[:, None] != candidates[None]).any(axis=2)
    rivals = np.where(is_other, correlations[:, len(targets) :], -1).max(axis=1)
    return np.diagonal(correlations) > rivals + 1e-10


@pytest.mark.parametrize("seed", range(3))
def test_online_weights_equal_numpys(command, seed):
    lexicon = Lexicon(seed, 300, 7 + 30 * seed, commonest=20)
    tree = associator.run(lexicon.experiment({"lrate": 0.05, "epochs": 2}))
    order = np.tile(np.repeat(np.arange(len(lexicon.words)), lexicon.frequencies), 2)
    assert tree["network/input"].values.tolist() == lexicon.cues and tree.attrs["kernel"] == "sparse"
    np.testing.assert_allclose(
        weights_of(tree), online(lexicon.x.toarray(), lexicon.t, order, 0.05), 0, 1e-12
    )


@pytest.mark.parametrize("words", [40, 400, 800, 3000])
@pytest.mark.parametrize("commonest", [1, 300, 3_000_000])
@pytest.mark.parametrize("ridge", [0, 1e-8, 0.02])
def test_end_states_equal_numpys(command, words, commonest, ridge):
    lexicon = Lexicon(words, words, commonest=commonest)
    x = np.c_[lexicon.x.toarray(), np.ones(len(lexicon.t))]
    assert np.linalg.matrix_rank(x) < x.shape[1]
    more = {"network": {"bias": True}, "record": {"train": False}}
    tree = associator.run(lexicon.experiment({"rule": "least_squares", "ridge": ridge}, **more))
    expected = end_state(x, lexicon.t, lexicon.frequencies, ridge)
    ours = np.c_[weights_of(tree), tree["network/bias"].values[0, -1]]
    np.testing.assert_allclose(ours, expected, 0, 1e-7 * abs(expected).max())


def test_too_many_cues_for_a_factor_are_solved_by_iteration(command):
    lexicon = Lexicon(1, 15_000, 3, letters="abcdefghijklmnopqrst", commonest=50, length=5)
    assert len(lexicon.cues) > 40_000
    tree = associator.run(lexicon.experiment({"rule": "least_squares"}))
    # The words are linearly independent, so the shortest weights fit them all.
    shares = scipy.sparse.linalg.spsolve((lexicon.x @ lexicon.x.T).tocsc(), lexicon.t)
    np.testing.assert_allclose(weights_of(tree).T, lexicon.x.T @ shares, 0, 1e-8)


def test_weights_equal_pyndls_widrow_hoff(command):
    lexicon = Lexicon(4, 200)
    with gzip.open("events.tab.gz", "wt") as file:
        file.write("cues\toutcomes\n")
        for place, (word, cues) in enumerate(zip(lexicon.words, lexicon.ngrams, strict=True)):
            file.write(f"{'_'.join(cues)}\t{word}{f'_{lexicon.words[0]}' if place % 3 == 1 else ''}\n")
    vectors = lexicon.vectors.rename(columns=lambda column: f"dim{column}")
    labelled = xr.DataArray(vectors.to_numpy().copy("C"), dims=["outcomes", "outcome_vector_dimensions"])
    labelled = labelled.assign_coords(outcomes=lexicon.words, outcome_vector_dimensions=list(vectors))
    labelled.to_netcdf("vectors.nc")
    subprocess.run([sys.executable, "-c", WIDROW_HOFF], check=True, timeout=100)
    theirs = xr.load_dataarray("theirs.nc")
    words = {"events": "events.tab.gz", "vectors": vectors}
    tree = associator.run({"precision": "f64", "patterns": {"words": words}, "train": {"lrate": 0.03}})
    by_label = {"output": theirs["outcome_vector_dimensions"], "input": theirs["cues"]}
    assert tree["network/weights"].size == theirs.size and abs(theirs).max() > 0.05
    np.testing.assert_allclose(tree["network/weights"][0, -1].sel(by_label), theirs, 0, 1e-12)


@pytest.mark.parametrize("dimensions", [3, 33, 300])
@pytest.mark.parametrize("isa", ["auto", "portable"])
def test_nearest_equals_numpys(command, dimensions, isa):
    lexicon = Lexicon(dimensions, 1300 if dimensions < 100 else 600, dimensions, "aeklmn")
    t = np.vstack([lexicon.t[:-9], lexicon.t[:9]])
    sets = {"all": {"input": lexicon.x, "target": t}, "some": {"input": lexicon.x[::3], "target": t[::3]}}
    tests = {
        "own": {"patterns": "all", "detail": "pattern"},
        "among_all": {"patterns": "some", "candidates": "all", "detail": "unit"},
        "among_some": {"patterns": "all", "candidates": "some", "detail": "pattern"},
    }
    train = {
        "patterns": "all",
        "lrate": 0.1,
        "epochs": 1 + 20 * (dimensions < 9),
    }
    experiment = {"precision": "f64", "patterns": sets, "train": train, "test": tests}
    tree = associator.run(experiment | {"record": {"measures": ["nearest"]}}, isa=isa)
    outputs = lexicon.x @ weights_of(tree).T
    for name, own, others in [("own", 1, 1), ("among_all", 3, 1), ("among_some", 1, 3)]:
        expected = nearest(outputs[::own], t[::own], t[::others])
        assert 0 < expected.mean() < 1
        np.testing.assert_array_equal(tree[f"test/{name}/pattern_nearest"][0, -1], expected)
        assert tree[f"test/{name}/nearest"][0, -1] == pytest.approx(expected.mean())


def sparse_pairs(targets):
    rng = np.random.default_rng(7)
    x = scipy.sparse.random_array((400, 300), density=0.02, rng=rng, data_sampler=rng.standard_normal)
    t = scipy.sparse.random_array((400, 70), density=0.05, rng=rng)
    return x, {"dense": rng.standard_normal((400, 70)), "ones": (t > 0).astype(int), "values": t}[targets]


@pytest.mark.parametrize("targets", ["dense", "ones", "values"])
@pytest.mark.parametrize("train", [{"lrate": 0.02, "epochs": 2}, {"rule": "least_squares"}])
def test_sparse_arrays_give_what_dense_ones_do(command, targets, train):
    x, t = sparse_pairs(targets)
    dense_x, dense_t = x.toarray(), t if targets == "dense" else t.toarray()
    expected = (
        online(dense_x, dense_t, [*range(400)] * 2, 0.02) if "lrate" in train else end_state(dense_x, dense_t)
    )
    experiment = {"precision": "f64", "train": train, "test": {"end": {}}}
    experiment["record"] = {"measures": ["tss", "nearest"]}
    tree = associator.run(experiment | {"patterns": {"a": {"input": x, "target": t}}}, output="out.h5")
    assert tree.attrs["kernel"] == "sparse" and "input_values" not in tree["patterns/a"]
    np.testing.assert_allclose(weights_of(tree), expected, 0, 1e-8)
    assert_same(associator.run("out.h5"), tree)
    written_out = experiment | {"patterns": {"a": {"input": dense_x, "target": dense_t}}}
    other = associator.run(written_out, kernel="blocked")
    net = associator.Network(300, 70)
    net.train(x.tocsc(), t, **train)
    np.testing.assert_allclose(net.weights, expected, 0, 1e-8)
    np.testing.assert_allclose(net.predict(x), dense_x @ expected.T, 0, 1e-7)
    for measure in ["tss", "nearest"]:
        ours = float(tree[f"test/end/{measure}"][0, -1])
        assert [other[f"test/end/{measure}"][0, -1], net.test(x, t)[measure]] == pytest.approx([ours] * 2)


@pytest.mark.parametrize(
    "settings",
    [{"center": "both"}, {"only": ["3", "9", "4"], "frequency": {"9": 4}}, {"autoassociate": True}],
)
def test_sparse_arrays_take_the_settings_of_tables(command, settings):
    x, t = sparse_pairs("ones")
    trees = [
        associator.run(
            {"precision": "f64", "patterns": {"a": {"input": x, "target": t, **settings}}, "train": {}}
        )
        for x, t in [(x, t), (x.toarray(), t.toarray())]
    ]
    assert abs(weights_of(trees[1])).max() > 1e-3
    np.testing.assert_allclose(weights_of(trees[0]), weights_of(trees[1]), 0, 1e-12)


def test_sparse_arrays_too_large_to_write_out_are_learned(command):
    count = 300_000
    x, t = scipy.sparse.eye_array(count), np.arange(2.0 * count).reshape(count, 2)
    net = associator.Network(count, 2)
    net.train(x, t, lrate=0.5)
    np.testing.assert_array_equal(net.predict(x), t / 2)
    tree = associator.run({"patterns": {"a": {"input": x, "target": t}}, "train": {"rule": "least_squares"}})
    np.testing.assert_allclose(weights_of(tree).T, t, 1e-12)


def test_bad_sparse_arrays_are_refused():
    x = scipy.sparse.csr_array([[0, 1.0], [np.nan, 0]])
    with pytest.raises(associator.InputError, match=r"\[1, 0\] is NaN"):
        associator.Network(2, 1).train(x, [1, 0])
    with pytest.raises(associator.InputError, match="real number"):
        associator.Network(2, 1).train(x * 1j, [1, 0])


def test_a_lexicon_runs_again_goes_on_and_runs_elsewhere(command):
    lexicon = Lexicon(2, 200)
    experiment = lexicon.experiment({"lrate": 0.05, "order": "permuted"}, replicas=3)
    tree = associator.run(experiment, output="first.h5")
    assert_same(associator.run("first.h5"), tree)
    with ThreadPoolExecutor(2) as executor:
        elsewhere = associator.run(experiment, executor=executor, shards=2)
    np.testing.assert_array_equal(elsewhere["network/weights"], tree["network/weights"])

    associator.run(lexicon.experiment({"lrate": 0.05}), output="once.h5")
    later = associator.run(lexicon.experiment({"lrate": 0.05}, network={"weights": "once.h5"}))
    twice = associator.run(lexicon.experiment({"lrate": 0.05, "epochs": 2}))
    np.testing.assert_allclose(weights_of(later), weights_of(twice), 0, 1e-14)
    with Path("vectors.txt").open("a") as file:
        file.write("other" + " 0" * 20)
    assert "has changed" in command.refusal("run", "first.h5", "-o", "again.h5")


@pytest.mark.parametrize(("decay", "highest"), [(0.01, 0.3), (0.15, np.inf)])
def test_a_damaged_copy_has_the_weights_that_decay_has_left(decay, highest):
    experiment = {
        "precision": "f64",
        "patterns": {"one": {"events": [(["a"], ["x"], 80)]}},
        "network": {"weight_range": [-1, highest]},
        "train": {"lrate": 0.5, "decay": decay},
        "test": {"harmed": {"detail": "unit", "weight_noise": 1e-9}},
    }
    tree = associator.run(experiment, kernel="sparse")
    assert tree["test/harmed/activation"].item() == pytest.approx(tree["network/weights"].item())


@pytest.mark.parametrize(
    ("text", "test", "words"),
    [
        ('word,lexeme,frequency\nox,a,"1,200"\nox,b,300\n', {}, "plain digits"),
        ("word,part\nox,old\ncat,new\n", {"by": "part"}, "could hold the outcomes"),
        ("Word,WordFreq\nmay,100\nox,2\n", {}, "could hold the outcomes"),
    ],
)
def test_a_word_list_that_could_mean_two_things_is_refused(tmp_path, text, test, words):
    (tmp_path / "words.csv").write_text(text)
    patterns = {"words": {"events": tmp_path / "words.csv", "ngrams": 3}}
    with pytest.raises(associator.InputError, match=words):
        associator.run({"patterns": patterns, "train": {"rule": "least_squares"}, "test": {"end": test}})


def test_a_word_that_only_an_untrained_outcome_sets_apart_is_not_nearest():
    known = [(["p"], ["hand"]), (["q"], ["band"]), (["r"], ["sand"])]
    new = [known[0], (["p"], ["hand", "plural"]), (["q"], ["band", "plural"]), (["q"], ["plural", "band"])]
    experiment = {
        "patterns": {"known": {"events": known}, "new": {"events": new}},
        "train": {"patterns": "known", "lrate": 1},
        "test": {"new": {"patterns": "new", "detail": "pattern"}},
        "record": {"measures": ["nearest"]},
    }
    with pytest.warns(associator.ExperimentWarning, match="plural"):
        assert list(associator.run(experiment)["test/new/pattern_nearest"].values.ravel()) == [1, 0, 1, 1]
