"""What a paper needs of a result: tidy tables, labelled figures, and a summary that says what there is."""

import io
import re
import shlex
import subprocess
import zlib

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from test_figures import BLUE, ORANGE, Figure

STUDY = """
replicas = 3
record.measures = ['tss', 'ndp']
network.bias = true
patterns.a.pairs = '''
=a 1 0 | 1 0
b 1 1 | 0 1
'''
train = { epochs = 4, noise = 0.2, lrate = 0.2 }
test.often = { every = 2, detail = 'unit' }
test.last = {}
"""
RAGGED = """
replicas = 2
record.measures = ['tss']
patterns.a = { kind = 'random', inputs = 4, outputs = 2, count = 2 }
train.lrate = 0.1
test.t = { every = 1, detail = 'pattern' }
sweep = { 'train.epochs' = [1, 3], 'patterns.a.count' = [2, 5] }
"""


def study(associator, *settings, text=STUDY):
    return associator.result(associator.write("study.toml", text), *settings)


def table(associator, *arguments):
    """The exported table, and the notes about it."""
    done = associator("export", "out.h5", *arguments)
    return pd.read_csv(io.StringIO(done.stdout)), done.stderr


def assert_holds(frame, result, group, names):
    """The frame has the rows and values that xarray gives those variables."""
    with xr.open_datatree(result) as tree:
        variables = tree[group].to_dataset()[names]
        expected = variables.to_dataframe(max((v.dims for v in variables.values()), key=len))
    np.testing.assert_allclose(frame[names], expected[names], rtol=1e-6)


def add_variable(group, name, axes, values):
    group[name] = values
    group[name].attrs["axes"] = np.bytes_(axes)


def with_trials(associator):
    """A result with two named conditions, labelled replicas, and fewer trials in the second condition."""
    result = study(associator, "sweep.train.epochs=[4, 2]")
    activation = np.arange(2 * 3 * 8 * 2, dtype="f4").reshape(2, 3, 8, 2) / 128
    pattern = np.tile(np.array([0, 1], "f4"), (2, 3, 4))
    activation[1, :, 4:] = pattern[1, :, 4:] = np.nan
    with h5py.File(result, "r+") as file:

        def rename(_, item):
            if "axes" in item.attrs:
                item.attrs["axes"] = np.bytes_(re.sub("^epochs", "condition", item.attrs["axes"]))

        file.visititems(rename)
        file["condition"] = np.array([b"blocking", b"control"])
        file["replica_label"] = np.array([b"ann", b"-bo", b"cy"])
        trials = file.create_group("trials")
        trials["trial"], trials["output"] = np.arange(1, 9), np.arange(2)
        add_variable(trials, "activation", "condition/replica/trial/output", activation)
        add_variable(trials, "activation_mean", "condition/trial/output", activation.mean(1, dtype="f8"))
        add_variable(trials, "activation_sd", "condition/trial/output", activation.std(1, ddof=1, dtype="f8"))
        add_variable(trials, "pattern", "condition/replica/trial", pattern)
    return result, activation


def test_a_group_is_one_table_of_its_single_results(associator):
    result = study(associator, "sweep.train.lrate=[0.1, 0.2]")
    frame, notes = table(associator, "train")
    assert list(frame)[:5] == ["lrate", "replica", "epoch", "tss", "ndp"] and notes == ""
    assert_holds(frame, result, "train", list(frame)[3:])
    frame, _ = table(associator, "train", "--summaries")
    assert {"tss_mean", "tss_sd", "ndp_mean"} < set(frame) and "replica" not in frame
    assert_holds(frame, result, "train", list(frame)[2:])


def test_summaries_stand_in_for_replicas_that_were_not_kept(associator):
    study(associator, "record.replicas=0")
    assert list(table(associator, "train")[0])[:3] == ["epoch", "tss_mean", "tss_sd"]
    associator("run", "study.toml", "-o", "out.h5", "--force", "--set=record.replicas=2")
    frame, notes = table(associator, "train")
    assert set(frame.replica) == {0, 1} and "keeps 2 of 3 replicas; --summaries" in notes


def test_every_test_is_in_one_table_at_its_own_epochs(associator):
    result = study(associator)
    frame, notes = table(associator, "test")
    assert list(frame)[:4] == ["test", "replica", "epoch", "tss"]
    assert frame.groupby("test").epoch.agg(set).to_dict() == {"often": {0, 2, 4}, "last": {4}}
    assert_holds(frame[frame.test == "often"], result, "test/often", ["tss", "ndp"])
    assert "--by pattern gives a table with pattern_pss, pattern_ndp" in notes
    assert "--by output gives a table with activation" in notes


def test_further_dimensions_repeat_the_variables_that_lack_them(associator):
    result = study(associator)
    frame, notes = table(associator, "test", "--by", "output")
    assert set(frame.pattern) == {"'=a", "b"} and "no such rows in test/last" in notes
    assert_holds(frame, result, "test/often", ["activation", "pattern_pss", "tss"])
    assert "activation" not in table(associator, "test/often", "--by", "pattern")[0]
    assert_holds(table(associator, "network")[0], result, "network", ["weights", "bias"])


def test_padding_is_left_out_and_divergence_is_not(associator):
    study(associator, text=RAGGED)
    frame, _ = table(associator, "test", "--by", "pattern")
    rows = frame.groupby(["epochs", "count"]).size().to_dict()
    assert rows == {(epochs, count): 2 * (epochs + 1) * count for epochs in (1, 3) for count in (2, 5)}
    assert frame.pattern_pss.notna().all() and "recorded" not in frame
    associator(
        "run", "study.toml", "-o", "out.h5", "--force", "--set=train.lrate=1e30", "--set=precision=f32"
    )
    frame, _ = table(associator, "train")
    assert len(frame) == 2 * 2 * (1 + 3) and frame.tss.isna().any()


def test_at_keeps_some_rows(associator):
    study(associator)
    whole, _ = table(associator, "test")
    frame, _ = table(associator, "test", "--at=replica=2", "--at=replica=0", "--at=epoch=2")
    assert frame.equals(whole.query("replica != 1 and epoch == 2").reset_index(drop=True))
    assert set(table(associator, "test", "--at=test=last")[0].test) == {"last"}
    assert table(associator, "train/tss", "--at=epoch=3")[0].epoch.tolist() == [3, 3, 3]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["test", "--by", "patern"], "did you mean `pattern`"),
        (["test", "--at", "epoch=3"], "the values are 0, 2, 4"),
        (["test", "--at", "test=never"], "often, last"),
        (["train", "--at", "epochs=3"], "did you mean `epoch`"),
        (["train", "--at", "replica_label=ann"], "no labels"),
        (["train/tss", "--summaries"], "one variable"),
        (["tests"], "did you mean `test`"),
        (["network/weights", "--by", "output", "-o", "a.nc"], "for CSV"),
    ],
)
def test_bad_tables_are_refused(associator, arguments, hint):
    study(associator)
    assert hint in associator.refusal("export", "out.h5", *arguments)


def test_a_large_group_is_streamed(associator):
    result = associator.result("central-tendency", "replicas=12000", "record.measures=[tss, ndp]")
    limited = ["bash", "-c", 'ulimit -d 50000; exec "$@"', "-", associator.binary]
    subprocess.run([*limited, "export", result, "train", "-o", "a.csv"], cwd=associator.folder, check=True)
    assert_holds(pd.read_csv(associator.folder / "a.csv"), result, "train", ["tss", "ndp", "tss_theory"])


def test_axes_take_the_users_titles(associator):
    result = study(associator)
    for path, replaced in [("train", {"epoch", "tss"}), ("network", {"input", "output"})]:
        texts = set(Figure(associator, result, path, "--xlabel", "Block <n>", "--ylabel", "Error").texts)
        assert {"Block <n>", "Error"} <= texts and not replaced & texts


@pytest.mark.parametrize("path", ["train", "network"])
def test_long_titles_are_wrapped_whole(associator, path):
    result = study(associator, "sweep.train.lrate=[0.1, 0.2]")
    titles = {flag: " ".join(f"{flag[0]}{n}" for n in range(70)) for flag in ["title", "xlabel", "ylabel"]}
    figure = Figure(associator, result, path, *(f"--{flag}={text}" for flag, text in titles.items()))
    assert all(text in figure.words and text not in figure.texts for text in titles.values())
    assert "…" not in figure.words


def test_a_pdf_has_the_figures_size_and_embeds_its_font(associator):
    result = study(associator)
    width = float(Figure(associator, result).root.get("width"))
    associator("plot", result, "-o", "a.PDF", "--ylabel", "Größe 猫")
    pdf = (associator.folder / "a.PDF").read_bytes()
    assert pdf.startswith(b"%PDF-") and b"/FontFile2" in pdf and len(pdf) < 100_000
    assert float(re.search(rb"/MediaBox ?\[0 0 ([\d.]+)", pdf)[1]) == 0.75 * width
    streams = re.findall(rb"/FlateDecode[^>]*>>\s*stream\n(.*?)endstream", pdf, re.DOTALL)
    contents = pdf + b"".join(zlib.decompressobj().decompress(stream) for stream in streams)
    assert b"<00F6>" in contents, "the letters can be searched and copied"


def bars(figure):
    """The height of each bar of a histogram."""
    heights = figure.lines(BLUE)[0][:, 1]
    return heights[0] - heights[1::3]


def test_a_value_of_each_replica_is_a_histogram(associator):
    result = associator.result("central-tendency", "replicas=200", "train.epochs=5")
    figure = Figure(associator, result, "train/tss", "--at", "epoch=3")
    assert {"replicas", "tss"} <= set(figure.texts) and "At epoch = 3." in figure.words
    heights = bars(figure)
    with h5py.File(result) as file:
        counts, _ = np.histogram(file["train/tss"][:, 2], len(heights))
    assert np.round(200 * heights / heights.sum()).tolist() == counts.tolist()


def test_whole_numbers_get_a_bar_each(associator):
    text = "replicas = 300\npatterns.a = { kind = 'random', inputs = 3, count = 3 }\ntrain = {}\n"
    result = study(associator, text=text + "analysis = { compute = ['rank'] }")
    figure = Figure(associator, result, "analysis/rank")
    heights = bars(figure)
    with h5py.File(result) as file:
        ranks, counts = np.unique(file["analysis/rank"], return_counts=True)
    assert np.round(300 * heights / heights.sum()).tolist() == counts.tolist()
    assert {str(int(rank)) for rank in ranks} <= set(figure.texts)
    associator("plot", result, "-o", "a.html")
    assert "analysis rank over replicas" in (associator.folder / "a.html").read_text()


def test_histograms_of_conditions_are_compared(associator):
    result = study(associator, "replicas=20", "sweep.train.lrate=[0.1, 0.2]")
    assert Figure(associator, result, "test/last", "--lines", "lrate").lines(ORANGE)
    panels = Figure(associator, result, "test/last", "--panels", "lrate")
    assert {"lrate = 0.1", "lrate = 0.2", "replicas"} <= set(panels.texts)


def test_numbered_patterns_lie_along_a_numeric_axis(associator):
    result = study(associator, "train.epochs=1", "patterns.a.count=300", text=RAGGED)
    figure = Figure(associator, result, "test/t/pattern_pss", "-x", "pattern")
    assert len(figure.lines(BLUE)[0]) == 300 and "are shown" not in figure.words


def test_swept_switches_are_words(associator):
    result = study(associator, "sweep.network.bias=[false, true]", "sweep.train.epochs=[0, 1]")
    figure = Figure(associator, result, "test/last", "-x", "network_bias", "--panels", "epochs")
    assert {"false", "true", "epochs = 0", "epochs = 1"} <= set(figure.texts)
    assert "bias = true" in Figure(associator, result, "network", "--at", "network_bias=1").words
    assert "bias = true, epochs = 1" in associator("show", result, "--at", "network_bias=true").stdout
    assert set(table(associator, "test")[0].network_bias) == {0, 1}


def test_the_summary_says_how_to_see_further_measures(associator):
    printed = associator("run", associator.write("my study.toml", STUDY)).stdout
    assert "Also recorded: ndp, pattern_pss, pattern_ndp, activation, weights, bias." in printed
    command = shlex.split(printed.split("To see one: associator ")[1].splitlines()[0])
    assert "train/ndp\n" in associator(*command).stdout


def test_capped_replicas_are_one_column(associator):
    settings = ["--replicas=40", "--set=train.epochs=30", "--set=sweep.train.ecrit=[0, 0.01, 1.2, 50]"]
    done = associator("run", "central-tendency", "-o", "out.h5", *settings)
    header, *lines = done.stdout.split("at the last epoch:\n")[1].split("\n\n")[0].splitlines()
    end = header.index("capped") + len("capped")
    with h5py.File(associator.folder / "out.h5") as file:
        capped = (1 - file["outcome/reached_ecrit"][1:, :, 0]).sum(1)
        assert "40 of 40 replicas used up 30 epochs" in file.attrs["warnings"]
    assert [line[end - 6 : end].strip() for line in lines] == ["", *map(str, capped)]
    assert lines[1].endswith("beyond the cap") and lines[3].endswith(" 1")
    assert (done.stderr + done.stdout).count("without meeting ecrit") == 1


def test_capped_replicas_outside_the_table_are_counted(associator):
    sweep = "--set=sweep.train.lrate={ from = 0.01, to = 0.02, steps = 30 }"
    done = associator("run", associator.write("a.toml", STUDY), "--set=train.ecrit=1e-9", sweep)
    assert f"So did {3 * (30 - 24)} more" in done.stdout


def test_trials_are_exported_with_their_pairs_and_labels(associator):
    _, activation = with_trials(associator)
    frame, _ = table(associator, "trials")
    assert list(frame)[:5] == ["condition", "replica", "replica_label", "trial", "output"]
    assert frame.activation.astype("f4").tolist() == activation[~np.isnan(activation)].tolist()
    assert (frame.pattern == (frame.trial - 1) % 2).all()
    assert frame.groupby("replica").replica_label.first().tolist() == ["ann", "'-bo", "cy"]
    assert set(table(associator, "train/tss", "--at=replica_label=cy")[0].replica_label) == {"cy"}
    frame, notes = table(associator, "trials", "--summaries", "--at=condition=control")
    assert frame.trial.max() == 4 and "only single results have pattern" in notes


def test_trials_are_shown(associator):
    result, activation = with_trials(associator)
    text = associator("show", result, "trials", "--at=condition=control", "--at=replica_label=cy").stdout
    header, *lines = text.split("outputs by trial (replica 2)\n")[1].strip().splitlines()
    assert header.split()[:2] == ["trial", "pattern"] and "replica 2 is cy" in text
    expected = np.column_stack([[1, 2, 3, 4], [0, 1, 0, 1], activation[1, 2, :4]])
    np.testing.assert_allclose(np.loadtxt(lines), expected, rtol=1e-4)
    assert associator("show", result).stdout.count("outputs by trial (mean)") == 2
    assert associator("show", result, "--at=trial=7").stdout.count("outputs by trial") == 1
    assert "trial=9" in associator.refusal("show", result, "--at=trial=9")


def test_trials_are_drawn(associator):
    result, _ = with_trials(associator)
    figure = Figure(associator, result, "trials")
    assert {"out: activation by trial", "condition = blocking", "condition = control"} <= set(figure.texts)
    assert [len(line) for line in figure.lines(BLUE)[:2]] == [8, 4]
    singles = Figure(associator, result, "trials", "--lines", "replica", "--at", "output=0")
    assert {"ann", "-bo", "cy"} <= set(singles.texts)
    associator("plot", result, "-o", "a.html")
    assert "activation by trial" in (associator.folder / "a.html").read_text()
