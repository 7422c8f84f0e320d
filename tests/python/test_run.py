"""`run`, `open` and `merge`."""

import os
import pickle
import pty
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from comparing import assert_same

import associator

X = np.array([[1, 0, 1], [0, 1, 1], [1, 1, 0], [0, 0, 1]])
T = np.array([[1, 0], [0, 1], [1, 1], [0, 0]])
ENDLESS = "associator.run('central-tendency', replicas=10**10, set={'record.replicas': 0})"


def pairs(x=X, t=T, **more):
    return {"patterns": {"set": {"input": x, "target": t}}, "train": {"epochs": 3}, **more}


@pytest.mark.filterwarnings("ignore::associator.ExperimentWarning")
@pytest.mark.parametrize("name", associator.examples())
def test_memory_file_and_command_give_the_same_bits(command, name):
    expected = xr.open_datatree(command.result(name, "replicas=3"), engine="h5netcdf")
    assert_same(associator.run(name, replicas=3), expected)
    assert list(command.files()) == ["out.h5"]
    assert_same(associator.run(name, replicas=3, output="own.h5", threads=1), expected)


def test_overrides_take_python_and_numpy_values(command):
    changes = {
        "sweep.train.noise": np.linspace(0, 1, 3),
        "train.epochs": np.int8(5),
        "network.bias": np.True_,
    }
    changes |= {"record.measures": ("tss", "mse"), "sweep.train.lrate": range(2)}
    with pytest.warns(associator.ExperimentWarning, match="stable bound") as caught:
        tree = associator.run("central-tendency", set=changes, replicas=np.uint16(2), seed=2**64 - 1)
    assert caught[0].filename == __file__
    assert tree["train/mse"].sizes == {"noise": 3, "lrate": 2, "replica": 2, "epoch": 5}
    assert tree.attrs["seed"] == str(2**64 - 1)
    seeds = {associator.run("xor", seed="random", set={"train.ecrit": 0}).attrs["seed"] for _ in range(2)}
    assert len(seeds) == 2


def unaligned(array):
    shifted = np.zeros(array.size * 8 + 1, np.uint8)[1:].view(np.float64).reshape(array.shape)
    shifted[...] = array
    return shifted


@pytest.mark.parametrize(
    "form",
    [
        *(lambda a, kind=kind: a.astype(kind) for kind in ["?", "u1", "i8", "f2", "f4", ">f8", "g", "O"]),
        lambda a: np.asfortranarray(a, float),
        lambda a: np.repeat(a[::-1], 2, axis=1).astype(float)[::-1, ::2],
        lambda a: a.tolist(),
        lambda a: tuple(tuple(map(Fraction, row)) for row in a.tolist()),
        lambda a: np.ma.array(a, dtype=float),
        lambda a: pd.DataFrame(a).convert_dtypes(),
        pd.DataFrame,
        xr.DataArray,
        lambda a: xr.DataArray(a.T, dims=["unit", "pattern"]),
        unaligned,
    ],
)
def test_arrays_of_any_form_give_one_result(form):
    expected = associator.run(pairs())
    expected.attrs = {}
    assert_same(associator.run(pairs(form(X), form(T))), expected)
    nets = associator.Network(3, 2), associator.Network(3, 2)
    assert nets[0].train(form(X), form(T)) == nets[1].train(X, T)


def test_tables_name_the_pairs_and_units_and_a_result_runs_again_without_them(command):
    x = pd.DataFrame(X, index=["a", "b", "grün", "猫"], columns=["red", "round", "big"])
    t = pd.Series(T[:, 0], x.index, name="apple")
    experiment = pairs(
        x, t, test={"all": {"detail": "unit"}}, network={"weights": [[0.5, 0, -1]], "temp": None}
    )
    tree = associator.run(experiment, output=Path("first.h5"))
    assert tree["network/weights"].sel(output="apple")["input"].values.tolist() == list(x.columns)
    assert tree["test/all/pattern"].values.tolist() == list(x.index)
    assert_same(associator.run("first.h5"), tree)
    assert_same(associator.open(command.result("first.h5")), tree)
    other = associator.run(
        "first.h5", set={"patterns.set.input": 2 * x, "patterns.set.target": t, "train.lrate": 0.1}
    )
    assert (other["patterns/set/input_values"] == 2 * X).all()
    changes = {"patterns": {"set": {"target": -t}}, "train.lrate": tree["train/tss_mean"].max() * 0 + 0.1}
    half = associator.run("first.h5", set=changes)
    assert (half["patterns/set/input_values"] == X).all() and "lrate = 0.1" in half.attrs["experiment"]


@pytest.mark.parametrize("form", [pd.Series, pd.DataFrame, xr.DataArray])
@pytest.mark.parametrize("names", [["a", "b.c", "d", "e"], [7, 5, 0, 1]])
def test_a_series_gives_frequencies_by_its_index(form, names):
    experiment, counts = pairs(pd.DataFrame(X, names)), {names[3]: 4, names[1]: 2}
    expected = associator.run(experiment, set={"patterns.set.frequency": counts})
    frequency = form(pd.Series(counts, dtype=float))
    assert_same(associator.run(experiment, set={"patterns.set.frequency": frequency}), expected)
    experiment["patterns"]["set"]["frequency"] = frequency
    assert_same(associator.run(experiment), expected)


def test_a_series_stands_for_a_table_of_settings_but_a_sweep_takes_its_values():
    row = pd.DataFrame({"lrate": [0.125], "epochs": [7]}).iloc[0]
    expected = associator.run(pairs(train={"lrate": 0.125, "epochs": 7}))
    assert_same(associator.run(pairs(train=row)), expected)
    assert_same(associator.run(pairs(), set={"train": row}), expected)
    assert_same(associator.run(pairs(), set=row.add_prefix("train.")), expected)
    swept = associator.run(pairs(), set={"sweep.train.noise": row / 8})
    assert swept["noise"].values.tolist() == [1 / 64, 7 / 8]


@pytest.mark.parametrize(
    ("experiment", "options", "hint"),
    [
        ("central-tendensy", {}, "did you mean `central-tendency`"),
        (7, {}, "must be a path"),
        ("xor", {"set": {"train.lrat": 1}}, "did you mean `lrate`"),
        ("xor", {"set": {"train.lrate": float("nan")}}, "finite number"),
        ("xor", {"set": {"train.lrate": 1j}}, "not complex"),
        ("xor", {"set": ["train.lrate=1"]}, "dictionary"),
        ("xor", {"replicas": 0}, "from 1 to"),
        ("xor", {"threads": -1}, "threads"),
        ("xor", {"kernel": "fast"}, "one of reference"),
        ("xor", {"shards": 2}, "executor"),
        ("xor", {"executor": "dask"}, "not str"),
        ("xor", {"resume": True}, "output"),
        ("xor", {"output": "no/such.h5"}, "does not exist"),
        ("rule-of-78", {"replicas": 10**9, "set": {"record.weights": "none"}}, "write the result to a file"),
        (pairs(), {"set": {"patterns.set.frequency": pd.Series([1, 2], [0, 0])}}, "`0` comes twice"),
        (pairs(X[:3]), {}, "one row for each pair"),
        (pairs(X[0], T[0]), {}, "one axis"),
        (pairs(pd.DataFrame(X)[[2, 1, 0]]), {}, "out of order"),
        (pairs(X[None, None]), {}, r"shape \(1, 1, 4, 3\)"),
        (pairs(X * 1j), {}, "real number"),
        (pairs(X.astype(str)), {}, "real number"),
        (pairs([[1, 2], [3]]), {}, "equally long"),
        (pairs(np.where(X, np.inf, 0)), {}, r"patterns.set.input: \[0, 0\] is inf"),
        (pairs(np.ma.masked_equal(X, 0)), {}, "masked"),
        (pairs(pd.DataFrame({"name": list("abcd"), "size": 1})), {}, "column 'name' holds 'a'"),
        (pairs(pd.DataFrame(X, list("abcd")), pd.DataFrame(T, list("abdc"))), {}, "row 2 is `c`"),
        (pairs(pd.DataFrame(X), pd.DataFrame(T)[::-1]), {}, "same order"),
        (pairs(network={"weights": np.ones((3, 2))}), {}, "transpose"),
    ],
)
def test_refusals_are_value_errors_that_name_the_cause(command, experiment, options, hint):
    with pytest.raises(ValueError, match=hint):
        associator.run(experiment, **options)
    assert command.files() == {}


def test_an_existing_output_needs_force_and_an_open_tree_outlives_it(command):
    old = associator.run("central-tendency", replicas=2, output="a.h5")
    copy = pickle.dumps(old)
    assert_same(pickle.loads(copy), associator.run("central-tendency", replicas=2))
    with pytest.raises(associator.InputError, match="force=True"):
        associator.run("central-tendency", output="a.h5")
    associator.run("central-tendency", replicas=5, output="a.h5", force=True)
    assert_same(old, associator.run("central-tendency", replicas=2))
    with pytest.raises(associator.InputError, match="replaced"):
        pickle.loads(copy).load()


def test_open_reads_only_what_is_selected(command):
    path = command.result("central-tendency", "replicas=30000", "record.measures=tss")
    expected = xr.open_datatree(path, engine="h5netcdf")["train/tss"].load()
    tracemalloc.start()
    tss = associator.open(path)["train/tss"]
    assert not tss.variable._in_memory and tracemalloc.get_traced_memory()[1] < expected.nbytes / 4
    tracemalloc.stop()
    choices = [
        np.s_[7],
        np.s_[:, -1],
        np.s_[::-7001, 3:90:4],
        np.s_[[29999, 0, 0, 5], [2, 1]],
        np.s_[5:5],
        np.s_[[0, 0, 2], [3, 3, 3, 6]],
        np.s_[-1, 0],
    ]
    for choice in choices:
        xr.testing.assert_equal(tss[choice], expected[choice])
    xr.testing.assert_equal(tss.chunk(replica=5000).max("replica").compute(), expected.max("replica"))


def test_open_takes_the_first_format_and_refuses_other_files(command):
    path = command.root / "tests/data/format-1.h5"
    assert_same(associator.open(path), xr.open_datatree(path, engine="h5netcdf"))
    Path("cut.h5").write_bytes(path.read_bytes()[:5000])
    for name, hint in [("cut.h5", "truncated"), (__file__, "not an HDF5"), ("none.h5", "No such file")]:
        with pytest.raises(associator.InputError, match=hint):
            associator.open(name)


def test_merge_joins_the_commands_shards(command):
    for index in range(2):
        command("run", "rule-of-78", "--replicas=40", f"--shard={index}/2")
    merged = associator.merge(Path().glob("*-of-2.h5"), "all.h5")
    assert_same(merged, associator.run("rule-of-78", replicas=40), summaries=1e-9)


def test_other_threads_go_on_during_a_run():
    ticks, run = 0, threading.Thread(target=associator.run, args=["rule-of-78"], kwargs={"replicas": 200_000})
    run.start()
    while run.is_alive():
        ticks += 1
        time.sleep(0.001)
    assert ticks > 20


@pytest.mark.parametrize(
    "call",
    [
        ENDLESS,
        "associator.Network(8, 8).train(*np.ones((2, 1000, 8)), epochs=10**7)",
        "associator.Network(999, 999).train(*np.ones((2, 100, 999)), epochs=10**7)",
        f"with ThreadPoolExecutor(2) as pool: {ENDLESS[:-1]}, executor=pool)",
    ],
)
def test_ctrl_c_stops_the_work(command, call):
    script = f"from concurrent.futures import *\nimport associator, numpy as np\nprint(flush=True)\n{call}"
    process = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.readline()
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=20)[1].endswith(b"KeyboardInterrupt\n")
    assert command.files() == {}


@pytest.mark.parametrize("place", ["terminal", "notebook"])
def test_a_long_run_shows_progress(place):
    reader, writer = pty.openpty() if place == "terminal" else os.pipe()
    pretence = "import sys; sys.modules['ipykernel'] = sys" if place == "notebook" else ""
    environment = {**os.environ, "TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    script = f"import associator\n{pretence}\n{ENDLESS}"
    process = subprocess.Popen([sys.executable, "-c", script], stderr=writer, env=environment)
    os.close(writer)
    shown = b""
    try:
        while b" left" not in shown:
            shown += os.read(reader, 4096) or pytest.fail(shown.decode())
    finally:
        process.kill()
    assert b"0%" in shown
