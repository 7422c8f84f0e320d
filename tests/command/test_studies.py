"""`show`, `export` and `inspect`; swept and compressed results; the tutorial."""

import csv
import io
import os
import re
import subprocess

import h5py
import numpy as np
import pytest
import xarray as xr
from scipy.optimize import linprog

STUDY = [
    "replicas=300",
    "train.epochs=6",
    "test.clean.detail=unit",
    "analysis.compute=[rank, separable]",
    "sweep.train.noise=[0, 0.3]",
    "sweep.train.order=[sequential, permuted]",
]


def row(text, heading, start):
    """The numbers in the first line under `heading` that begins with `start`."""
    lines = [line.split() for line in text[text.index(heading) :].splitlines()]
    return [float(cell) for cell in next(line for line in lines if line[:1] == [start])[1:]]


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_a_sweep_opens_with_its_coordinates_compressed_or_not(associator, engine):
    plain = xr.open_datatree(associator.result("central-tendency", *STUDY), engine=engine)
    packed = associator.result("central-tendency", *STUDY, "record.compress=true", name="packed.h5")
    assert xr.open_datatree(packed, engine=engine).equals(plain)
    assert packed.stat().st_size < 0.6 * (associator.folder / "out.h5").stat().st_size
    assert plain["train/tss"].dims == ("noise", "order", "replica", "epoch")
    assert plain["train/tss_theory"].dims == plain["train/tss_mean"].dims
    assert plain["analysis/rank_mean"].sel(noise=0.3, order="permuted") == 3
    exported = [associator("export", name, "train/tss").stdout for name in ["out.h5", "packed.h5"]]
    assert exported[0] == exported[1]


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_every_built_in_result_opens_shows_and_runs_again(associator, engine):
    for name in [line.split()[0] for line in associator("examples").stdout.splitlines()]:
        tree = xr.open_datatree(associator.result(name, "replicas=3", name=f"{name}.h5"), engine=engine)
        again = associator.result(f"{name}.h5", name=f"{name}-again.h5")
        assert xr.open_datatree(again, engine=engine).equals(tree)
        assert len(associator("show", again).stdout.splitlines()) > 5


def test_show_gives_the_statistics_that_numpy_does(associator):
    tree = xr.open_datatree(associator.result("central-tendency", *STUDY))
    chosen = tree.sel(noise=0.3, order="permuted")
    text = associator("show", "out.h5", "--at", "noise=0.3", "--at", "order=permuted").stdout
    tss = chosen["train/tss"].sel(epoch=4).values.astype(float)
    mean, sd, error, *quantiles, theory = row(text, "train/tss", "4")
    expected = [tss.mean(), tss.std(ddof=1), *np.quantile(tss, [0.05, 0.25, 0.5, 0.75, 0.95])]
    np.testing.assert_allclose([mean, sd, *quantiles], expected, rtol=1e-4)
    assert error == pytest.approx(sd / np.sqrt(300), rel=0.05)
    assert theory == pytest.approx(chosen["train/tss_theory"].sel(epoch=4).item(), rel=1e-4)
    outputs = chosen["test/clean/activation_mean"].sel(epoch=6, pattern="b")
    np.testing.assert_allclose(row(text, "by pattern", "b")[4:], outputs, atol=1e-3)

    one = ["--at=noise=0.3", "--at=order=permuted", "--at=replica=7"]
    text = associator("show", "out.h5", "network", *one).stdout
    np.testing.assert_allclose(row(text, "weights", "2"), chosen["network/weights"][7, 0, 2], atol=1e-3)


def test_show_ends_each_condition_at_its_own_last_epoch_and_marks_divergence(associator):
    sweeps = ["sweep.train.epochs=[30, 60, 90]", "sweep.train.lrate=[0.01, 5]", "precision=f32"]
    done = associator("run", "central-tendency", "--replicas=4", "-o=out.h5", *(f"--set={s}" for s in sweeps))
    text = associator("show", "out.h5", "train/tss").stdout
    assert re.search(r"30 +0.01 +30 +\d\.", text) and re.search(r"30 +5 +30 +NaN", text)
    assert re.search(r"30 +0.01 +\d\.", done.stdout) and re.search(r"30 +5 +NaN", done.stdout)


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["show", "out.h5", "train/tsss"], "`train/tss`"),
        (["show", "out.h5", "--at", "nois=0"], "`noise`"),
        (["show", "out.h5", "--at", "noise=0.2"], "0, 0.3"),
        (["show", "out.h5", "--at", "epoch=99"], "epoch"),
        (["show", "out.h5", "--at", "replica=300"], "300 replicas"),
        (["show", "absent.h5"], "absent.h5"),
        (["export", "out.h5", "train/tss_men"], "`train/tss_mean`"),
        (["export", "out.h5", "train/tss", "-o", "out.h5", "--force"], "also an input"),
        (["inspect", "absent.pat"], "absent.pat"),
    ],
)
def test_bad_requests_are_refused(associator, arguments, hint):
    associator.result("central-tendency", *STUDY)
    assert hint in associator.refusal(*arguments)


def test_export_writes_every_value_exactly_with_its_coordinates(associator):
    tree = xr.open_datatree(associator.result("central-tendency", *STUDY))
    for path in ["test/clean/activation", "train/tss_mean", "outcome/epochs_run", "analysis/rank_sd"]:
        associator("export", "out.h5", path, "-o", "out.csv", "--force")
        header, *rows = csv.reader((associator.folder / "out.csv").open())
        variable = tree[path]
        assert header == [*variable.dims, variable.name]
        assert np.array_equal(np.array([r[-1] for r in rows], variable.dtype), variable.values.ravel())
        assert rows[-1][:-1] == [str(variable[axis].values[-1]) for axis in variable.dims]
    assert "--force" in associator.refusal("export", "out.h5", "train/tss_mean", "-o", "out.csv")


def test_export_crosses_its_blocks_in_order(associator):
    with h5py.File(associator.result("central-tendency", "replicas=70001", "train.epochs=17")) as file:
        expected = file["train/tss"][:]
    table = np.loadtxt(
        io.StringIO(associator("export", "out.h5", "train/tss").stdout), delimiter=",", skiprows=1
    )
    assert np.array_equal(
        expected[table[:, 0].astype(int), table[:, 1].astype(int) - 1], table[:, 2].astype("f4")
    )
    assert len(table) == expected.size


def test_names_stay_text_in_csv_and_on_the_terminal(associator):
    associator.write("a.pat", '=SUM(A1) 1 | 1\n-5 1 | 0\n"a,b" 0 | 1\nx\x1b[2J 0 | 0')
    associator.result(
        associator.write("a.toml", "patterns.a.file = 'a.pat'\ntrain = {}\ntest.t.detail = 'unit'")
    )
    exported = associator("export", "out.h5", "test/t/pattern_pss_mean").stdout
    assert [r[1] for r in csv.reader(io.StringIO(exported))][1:4] == ["'=SUM(A1)", "-5", '"a,b"']
    assert (
        "\x1b" not in exported + associator("show", "out.h5").stdout + associator("inspect", "a.pat").stdout
    )


@pytest.mark.parametrize(
    ("source", "findings"),
    [
        ("orthogonal.pat", ["orthogonal inputs  yes", "Hebb rule: learns", "below 0.25"]),
        ("hebb-limits", ["Hebb rule: cannot", "linear units: learns", "rank               4 of 4"]),
        ("unlearnable", ["tss stays at 8", "a, b, c and d conflict"]),
        ("xor", ["threshold units: cannot learn the set, even with a bias", "tss stays at 1 or more"]),
        ("jets-and-sharks", ["Mike and Ike conflict"]),
        ("exception.pat", ["linear units: cannot", "threshold units: learns"]),
    ],
)
def test_inspect_gives_its_verdicts(associator, source, findings):
    text = associator("inspect", source).stdout
    assert [finding for finding in findings if finding not in text] == []


def test_inspect_takes_the_number_of_inputs(associator):
    associator.write("and.pat", "a 0 0 0\nb 0 1 0\nc 1 0 0\nd 1 1 1")
    assert "--inputs" in associator.refusal("inspect", "and.pat")
    text = associator("inspect", "and.pat", "--inputs", "2").stdout
    assert "threshold units: cannot learn the set without a bias" in text and "b, c and d" in text


@pytest.mark.parametrize("seed", range(24))
def test_the_analysis_agrees_with_scipy(associator, seed):
    rng = np.random.default_rng(seed)
    inputs, bias = int(rng.integers(1, 70)), bool(seed % 2)
    count = max(1, int(inputs * rng.choice([0.5, 1.7, 2, 2.3])))
    x = [
        rng.normal(size=(count, inputs)),
        rng.choice([-1, 1], (count, inputs)),
        rng.random((count, inputs)) < 0.15,
    ]
    x, t = x[seed % 3].astype(float), rng.integers(0, 2, (count, 12))
    text = "\n".join(
        f"p {' '.join(map(repr, a.tolist()))} | {' '.join(map(str, b))}" for a, b in zip(x, t, strict=True)
    )
    associator.write("a.pat", text)
    experiment = associator.write(
        "a.toml", "precision = 'f64'\npatterns.a.file = 'a.pat'\ntrain.epochs = 0\ntest.t = {}"
    )
    settings = ["analysis.compute=[rank, least_squares_tss, separable]", "record.measures=weight_distance"]
    result = h5py.File(associator.result(experiment, f"network.bias={str(bias).lower()}", *settings))

    x = np.c_[x, np.ones((count, int(bias)))]
    weights, _, rank, _ = np.linalg.lstsq(x, t)
    separable = [linprog(0 * x[0], x * (1 - 2 * on)[:, None], -on, bounds=(None, None)).success for on in t.T]
    found = [
        result[f"analysis/{name}"][0] for name in ["rank", "least_squares_tss", "separable", "undecided"]
    ]
    np.testing.assert_allclose(
        found, [rank, ((x @ weights - t) ** 2).sum(), np.mean(separable), 0], atol=1e-8
    )
    np.testing.assert_allclose(result["test/t/weight_distance"][0, 0], np.linalg.norm(weights), rtol=1e-8)


@pytest.mark.parametrize(
    "page",
    ["tutorial.md", "capacity.md", "long-runs.md", "figures.md", "events.md", "your-data.md", "lexicons.md"],
)
def test_the_commands_of_the_manual_run(associator, page):
    blocks = re.findall(r"```sh\n(.*?)```", (associator.root / "docs" / page).read_text(), re.DOTALL)
    environment = {**os.environ, "PATH": f"{associator.binary.parent}{os.pathsep}{os.environ['PATH']}"}
    assert blocks
    for block in blocks:
        subprocess.run(["bash", "-euc", block], cwd=associator.folder, env=environment, check=True)


def test_the_tutorial_runs_every_built_in_experiment(associator):
    manual = "".join(page.read_text() for page in (associator.root / "docs").glob("*.md"))
    names = [line.split()[0] for line in associator("examples").stdout.splitlines()]
    assert [name for name in names if f"associator run {name}" not in manual] == []


def test_inspect_gives_no_verdict_that_bounds_would_falsify(associator):
    study = 'patterns.set.pairs = "a 1 0 | 1\\nb 1 1 | 0"\ntrain = {}\nnetwork.weight_range = '
    assert "No verdicts" in associator("inspect", associator.write("a.toml", study + "0.1")).stdout
    assert "cannot" in associator("inspect", associator.write("b.toml", study + "[0, inf]")).stdout
