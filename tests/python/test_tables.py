"""Tables as people have them: named columns, classes, labels, and every way of saving one."""

import csv
import gzip
import pickle
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import xarray as xr

import associator

pytestmark = pytest.mark.usefixtures("command")

HEBB = {"rule": "hebb", "lrate": 1}
PLANTS = """name,site,height,width,kind,split
a,fen,1.5,0.2,reed,train
b,fen,0.3,0.9,moss,train
c,hill,2.5,2.1,bush,train
d,hill,0.2,1.0,moss,test
e,fen,1.4,0.1,reed,test
"""
COLUMNS = {"input_columns": ["height", "width"], "target_columns": "kind"}


def write(name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def run(pairs, **more):
    return associator.run({"precision": "f64", "patterns": {"p": pairs}, "train": HEBB, **more})


def weights(tree):
    return tree["network/weights"].isel(replica=0, epoch=-1).to_pandas()


def refusal(pairs, **more):
    with pytest.raises(associator.InputError) as refused:
        run(pairs, **more)
    return str(refused.value)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "plum,1,0,1\nsloe,0,1,0\n"),
        ("a.txt", "name\tsweet\tsour\tripe\nplum\t1\t0\t1\nsloe\t0\t1\t0\n"),
        ("a.data", "1,0,1\n0,1,0\n"),
        ("a.csv.gz", gzip.compress(b"name,sweet,sour,ripe\nplum,1,0,1\nsloe,0,1,0\n")),
        ("a.tsv", '"sweet"\t"sour"\t"ripe"\n"plum"\t1\t0\t1\n"sloe"\t0\t1\t0\n'),
        ("a.txt", '"sweet" "sour" "ripe"\n"red plum" 1 0 1\n"sloe" 0 1 0\n'),
        ("a.csv", "Fruit, 2024\n\n  sweet  sour  ripe\n      1     0     1\n      0     1     0\n"),
        ("a.csv", ",name,sweet,sour,ripe\n0,plum,1,0,1\n1,sloe,0,1,0\n"),
        ("a.csv", '"","fruit","sweet","sour","ripe"\n"1","plum",1,0,1\n"2","sloe",0,1,0\n'),
        ("a.txt", "plum 1 0 1 # a comment\nsloe 0 1 0\n"),
        ("a.pat", "+ . +\n. + .\n"),
    ],
)
def test_ordinary_sheets_run(name, text):
    assert weights(run({"file": write(name, text), "inputs": 2})).values.tolist() == [[1, 0]]


def test_a_sign_or_a_dot_is_never_a_name():
    assert weights(run({"pairs": ". . + . | +"})).values.tolist() == [[0, 0, 1, 0]]
    assert "give this one a name" in refusal({"pairs": "a 1 | 1\n+ 1 | 0"})


def test_a_class_column_becomes_one_output_for_each_class():
    words = write("words.csv", "height,width,kind\n1.5,0.2,reed\n0.3,0.9,moss\n2.5,2.1,bush\n")
    learned = weights(run({"file": words, "inputs": 2}))
    assert list(learned.index) == ["kind=reed", "kind=moss", "kind=bush"]
    assert learned.values.tolist() == [[1.5, 0.2], [0.3, 0.9], [2.5, 2.1]]
    codes = write("codes.csv", "height,width,kind\n1.5,0.2,0\n0.3,0.9,1.0\n2.5,2.1,2\n")
    learned = weights(run({"file": codes, "inputs": 2, "categorical": "kind"}))
    assert list(learned.index) == ["kind=0", "kind=1", "kind=2"]
    iris = write("iris.data", "5.1,3.5,Iris-setosa\n7.0,3.2,Iris-versicolor\n4.9,3.0,Iris-setosa\n\n")
    assert weights(run({"file": iris, "target_columns": 3})).shape == (2, 2)


def test_a_predictor_called_frequency_needs_its_columns_named():
    text = "word,length,frequency,neighbours,rt,correct\nelk,3,12,4,0.5,1\nmoss,4,30,9,0.25,1\n"
    assert "`input_columns`" in refusal({"file": write("p.csv", text), "inputs": 3})
    named = {"input_columns": ["length", "frequency", "neighbours"], "target_columns": ["rt", "correct"]}
    assert weights(run({"file": "p.csv", **named})).loc["correct"].tolist() == [7, 42, 13]


@pytest.mark.parametrize(
    ("text", "settings", "words"),
    [
        ("a,b,kind,site\n1,2,x,fen\n2,1,y,fen\n", {"inputs": 2}, "`labels`"),
        ("a,b,kind\n1,2,x\n2,1,X\n", {"inputs": 2}, "match_case"),
        ("a,A,t\n1,2,1\n2,1,0\n", {"inputs": 2}, "match_case"),
        ("a,b,kind\n1,2,x\n2,1,NA\n", {"inputs": 2}, "missing"),
        ("a,b,t\n1,2,50%\n2,1,25%\n", {"inputs": 2}, "`50%`"),
        ("a,b,t\n1,2,1\n2,NA,0\n", {"inputs": 2}, "line 3, column 2"),
        ("word,2019,2020,2021\nelk,5,1,0\nmoss,1,1,0\n", {"inputs": 2}, "header = true"),
        ("0,1,2\n0.1,0.5,7\n3,2,1\n", {"outputs": 1}, "header = true"),
        ("0,1,kind\n1,2,x\n3,2,y\n0,2,x\n5,1,y\n", {"outputs": 1}, "header = true"),
        ("700,600,500,kind\n1,2,3,x\n3,2,1,y\n", {"outputs": 1}, "header = true"),
        ("word,1,2,3,|,1,2\nelk,1,0,1,,0,1\n", {}, "header = true"),
        ("a,b,kind\n5,1,x\n2,0,y\n3,1,z\n", {"outputs": 1, "where_not": {"kind": "z"}}, "only choose rows"),
        ("a,b,|,t\n5,1,,1\n2,0,,0\n", {"where": {"b": 1}}, "only choose rows"),
        ("frequency,a,b,t,u\n3,1,0,1,0\n5,0,1,0,1\n", {"inputs": 3}, "`input_columns`"),
        ("word,frequency,length,rt\nelk,3,3,0.5\n", {"target_columns": "rt"}, "`input_columns`"),
        ("length,frequency,rt\n4,3,0.5\n", {"outputs": 1}, "`input_columns`"),
        ("sex,size,rings\nM,4,9\nF,2,7\nM,5,8\n", {"target_columns": "rings"}, "`categorical`"),
        ("k,a,b\nx,1,0\ny,0,1\nx,1,1\nTotal,2,2\n", {"target_columns": "k"}, "sum of the others"),
        ("c,s\nx,y\nc,s\n", {"input_columns": "c", "target_columns": "s"}, "header comes again"),
        (PLANTS, {**COLUMNS, "target_columns": "knid"}, "did you mean `kind`"),
        (PLANTS, {**COLUMNS, "where": {"split": "tarin"}}, "did you mean `train`"),
        (PLANTS, {**COLUMNS, "categorical": "site"}, "neither an input nor a target"),
        (PLANTS, {**COLUMNS, "cue_column": "site"}, "only to a set of events"),
    ],
)
def test_a_table_that_could_mean_two_things_names_the_setting(text, settings, words):
    assert words in refusal({"file": write("p.csv", text), **settings})


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("a,b,t\n5,1,1\n2,0,0\n9,9,2\n", {"inputs": 2, "where_not": {"t": 2}}),
        ("a,b,t,split\n5,1,1,x\n9,9,2,y\n", {"inputs": 2, "where": {"split": "x"}}),
        ("a,b,t,p\n5,1,1,0.50\n9,9,2,1e+05\n", {"inputs": 2, "labels": "p", "where": {"p": 0.5}}),
        ("name,frequency,a,b,t\nelk,1,5,1,1\n", {"inputs": 2}),
        ('"","X","a","b","t"\n"1",1,5,1,1\n"2",2,2,0,0\n"3",3,1,1,0\n', {"outputs": 1}),
        ("inputs,,target\na,b,t\n5,1,1\n", {"input_columns": ["a", "b"], "target_columns": "t"}),
    ],
)
def test_the_columns_of_units_are_found(text, settings):
    assert weights(run({"file": write("p.csv", text), **settings})).to_dict("index") == {
        "t": {"a": 5, "b": 1}
    }


def test_a_table_of_words_has_a_header_if_only_its_classes_repeat():
    text = "sky,play\nsun,yes\nrain,no\nsun,yes\nsun,no\n"
    learned = weights(run({"file": write("p.csv", text), "outputs": 1, "categorical": ["sky"]}))
    assert learned.loc["play=yes"].to_dict() == {"sky=sun": 2, "sky=rain": 0}


def test_an_index_of_several_levels_names_the_pairs():
    table = pd.DataFrame({"a": [5, 2], "t": [1, 0]})
    tree = run({"file": pd.concat([table, table], keys=[1, 2]), "target_columns": "t"})
    assert weights(tree).to_dict("index") == {"t": {"a": 10}}


def test_show_prints_the_groups_of_every_condition(command):
    pairs = {"file": write("p.csv", PLANTS), **COLUMNS}
    study = {
        "patterns": {"p": pairs, "few": {**pairs, "where": {"site": "fen"}}},
        "train": {"patterns": "p", **HEBB},
        "test": {"t": {"patterns": "few", "by": "site"}},
        "sweep": {"patterns.few.where.site": ["fen", "hill"]},
    }
    tree = associator.run(study, output="out.h5")
    shown = command("show", "out.h5", "test/t/group_tss", "--at=site=hill").stdout
    assert str(int(tree["test/t/group_tss"].sel(site="hill", group="hill").values.flat[-1])) in shown


def test_lists_of_labels_are_taken_as_lists_or_refused():
    assert weights(run({"events": [(range(2), {"food": 1}.keys())]})).to_dict("index") == {
        "food": {"0": 1, "1": 1}
    }
    assert "none missing" in refusal({"events": [(["tone", None], ["food"])]})
    pd.DataFrame({"cues": [["a", "b"]], "outcomes": [["x"]]}).to_csv("e.csv")
    assert "join its labels" in refusal({"events": "e.csv"})
    numbered = write("e.tab", "cues\toutcomes\n1\t2\t3\n2\t1\t4\n")
    assert weights(run({"events": numbered})).loc["2", "1"] == 3


def held_out(test, **more):
    sets = {
        "p": {"file": write("train.csv", "red,round,kind\n1,0,apple\n0,1,lime\n"), "inputs": 2},
        "q": test,
    }
    study = {"patterns": sets, "train": {"patterns": "p", **HEBB}, "test": {"q": {"patterns": "q"}}}
    return associator.run(study | more)["test/q/tss"].item()


def test_sets_are_matched_by_label():
    for text in ["Round, Red ,kind\n0,1,apple\n1,0,lime\n", "round,red,KIND\n1,0,Lime\n"]:
        assert held_out({"file": write("test.csv", text), "inputs": 2}) == 0
    arrays = {"input": pd.DataFrame({"round": [1], "red": [0]}), "target": [[0, 1]]}
    assert held_out(arrays) == 0
    for text, words in [
        ("rot,rund,kind\n1,0,apple\n", "`rot`, and lacks the net's `red`"),
        ("red,round,kind\n1,1,plum\n", "class `kind=plum`"),
    ]:
        with pytest.raises(associator.InputError, match=words):
            held_out({"file": write("test.csv", text), "inputs": 2})


def test_an_input_class_that_only_a_test_has_adds_nothing():
    columns = {"input_columns": "site", "target_columns": "t"}
    sets = {
        "p": {"file": write("p.csv", "site,t\nfen,1\nhill,2\n"), **columns},
        "q": {"file": write("q.csv", "site,t\nbog,0\nhill,2\n"), **columns},
    }
    with pytest.warns(associator.ExperimentWarning, match="site=bog"):
        study = {"patterns": sets, "train": {"patterns": "p", **HEBB}, "test": {"q": {"patterns": "q"}}}
        assert associator.run(study)["test/q/tss"].item() == 0


def test_saved_weights_bring_the_classes_that_a_set_lacks():
    run({"file": write("p.csv", PLANTS), **COLUMNS}).close()
    saved = weights(run({"file": "p.csv", **COLUMNS}))
    few = {"file": write("few.csv", "width,kind,height\n1,moss,0\n"), **COLUMNS}
    again = run(few, network={"weights": saved}, train={"epochs": 0})
    pd.testing.assert_frame_equal(weights(again).loc[saved.index], saved)


def test_where_chooses_rows_and_can_be_swept():
    pairs = {"file": write("p.csv", PLANTS), **COLUMNS, "where_not": {"name": ["a", "b"]}}
    tree = run(pairs, sweep={"patterns.p.where.split": ["train", "test"]})
    heights = tree["network/weights"].sel(input="height").isel(replica=0, epoch=0)
    assert heights.sel(split="train").values.tolist() == [0, 0, 2.5]
    assert heights.sel(split="test").values.tolist() == [1.4, 0.2, 0]


@pytest.mark.parametrize("kernel", ["reference", "replica-lanes", "blocked", "pattern-space"])
@pytest.mark.parametrize("replicas", [1, 11])
def test_a_test_is_measured_by_group(kernel, replicas):
    test = {"by": "site", "noise": 0.3, "every": 1}
    study = {
        "replicas": replicas,
        "patterns": {"p": {"file": write("p.csv", PLANTS), **COLUMNS}},
        "train": {"lrate": 0.05, "epochs": 4},
        "test": {"t": test},
        "record": {"measures": ["tss", "accuracy", "vcor"], "theory": True},
    }
    plain = associator.run(study, kernel=kernel)["test/t"]
    detailed = associator.run(study, kernel=kernel, set={"test.t.detail": "pattern"})["test/t"]
    sites = xr.DataArray(["fen", "fen", "hill", "hill", "fen"], dims="pattern", name="group")
    assert plain["group_tss"].dims == ("replica", "epoch", "group")
    for own, expected in [
        ("group_tss", detailed["pattern_pss"].groupby(sites).sum()),
        ("group_tss_theory", detailed["pattern_pss_theory"].groupby(sites).sum()),
        ("group_accuracy", detailed["pattern_accuracy"].groupby(sites).mean()),
        ("group_vcor", detailed["pattern_vcor"].groupby(sites).mean()),
    ]:
        np.testing.assert_allclose(plain[own], expected.transpose(*plain[own].dims), atol=1e-5)


def test_groups_reach_show_plot_and_export_and_a_result_runs_again_alone(command):
    study = {
        "patterns": {"p": {"file": write("p.csv", PLANTS), **COLUMNS, "labels": "split"}},
        "train": {"lrate": 0.05, "epochs": 4},
        "test": {"t": {"by": "kind", "every": 1}},
        "sweep": {"patterns.p.where.split": ["test", "train"]},
    }
    with associator.run(study, output="out.h5") as tree:
        groups = tree["test/t/group_tss"].load()
    assert groups.sel(split="test", group="bush").isnull().all()
    assert groups.sel(split="train", epoch=0).values.tolist() == [[1, 1, 1]]
    Path("p.csv").unlink()
    xr.testing.assert_equal(associator.run("out.h5")["test/t/group_tss"], groups)
    assert "test/t by group" in command("show", "out.h5").stdout
    assert "train,0,0,bush,1" in command("export", "out.h5", "test/t/group_tss").stdout
    command("plot", "out.h5", "test/t/group_tss", "-o", "groups.svg")
    assert all(kind in Path("groups.svg").read_text() for kind in ["reed", "moss", "bush"])


def quoted(table, name, **how):
    table.to_csv(name, quoting=csv.QUOTE_NONNUMERIC, **how)


WRITERS = {
    "pandas.csv": lambda table, name: table.to_csv(name),
    "plain.csv": lambda table, name: table.to_csv(name, index=False),
    "packed.tsv.gz": lambda table, name: table.to_csv(name, sep="\t"),
    "write.csv": quoted,
    "write.csv2.csv": lambda table, name: table.to_csv(name, sep=";", decimal=",", lineterminator="\r\n"),
    "write.table.txt": lambda table, name: quoted(table, name, sep=" ", index_label=False),
    "write.table.tsv": lambda table, name: quoted(table, name, sep="\t", index_label=False),
    "unicode.txt": lambda table, name: table.to_csv(name, sep="\t", index=False, encoding="utf-16"),
    "book.xlsx": lambda table, name: table.to_excel(name),
    "inset.xlsx": lambda table, name: table.to_excel(name, index=False, startrow=2, startcol=1),
}
WORDS = ["fen", "grün", "two words", "a,b", 'say "hi"', "猫", "x;y", "it's"]


def saved_every_way(table, rng):
    for name, save in WRITERS.items():
        save(table[rng.permutation(table.columns)], name)
        yield name


def assert_same_by_label(actual, expected, what):
    assert (sorted(actual.index), sorted(actual.columns)) == (
        sorted(expected.index),
        sorted(expected.columns),
    ), what
    np.testing.assert_allclose(
        actual.loc[expected.index, expected.columns], expected, atol=1e-12, err_msg=what
    )


@pytest.mark.parametrize("seed", range(12))
def test_pairs_give_the_same_weights_however_they_are_saved(seed):
    rng = np.random.default_rng(seed)
    rows, inputs = rng.integers(2, 40), list(rng.choice(WORDS, rng.integers(1, 5), replace=False))
    table = pd.DataFrame(rng.integers(-40, 40, (rows, len(inputs))) / 4, columns=inputs)
    for column in ["colour", "kind", "note"]:
        table[column] = rng.choice(WORDS, rows)
    table["frequency"] = rng.integers(1, 4, rows)
    x = pd.concat([table[inputs], pd.get_dummies(table[["colour"]], prefix_sep="=", dtype=float)], axis=1)
    t = pd.get_dummies(table[["kind"]], prefix_sep="=", dtype=float)
    expected = t.mul(table["frequency"], axis=0).T @ x
    columns = {"input_columns": [*inputs, "colour"], "target_columns": "kind"}
    for source in [table, *saved_every_way(table, rng)]:
        assert_same_by_label(weights(run({"file": source, **columns})), expected, str(source))


@pytest.mark.parametrize("seed", range(12))
def test_events_and_weights_give_the_same_weights_however_they_are_saved(seed):
    rng = np.random.default_rng(seed)
    cues = [rng.choice(WORDS, rng.integers(1, 4), replace=False) for _ in range(rng.integers(2, 30))]
    table = pd.DataFrame({"Cues": ["_".join(own) for own in cues]})
    table["Outcomes"] = rng.choice(["food", "shock", "fen"], len(table))
    table["Frequency"] = rng.integers(1, 4, len(table))
    table["Word"] = rng.choice(WORDS, len(table))
    x, t = table["Cues"].str.get_dummies("_"), pd.get_dummies(table["Outcomes"], dtype=float)
    expected = t.mul(table["Frequency"], axis=0).T @ x
    for source in [table, *saved_every_way(table, rng)]:
        assert_same_by_label(weights(run({"events": source})), expected, str(source))

    dense = {"input": x.reset_index(drop=True), "target": t}
    for matrix in [expected / 4, expected.T / 4]:
        for name in saved_every_way(matrix, rng):
            if name not in ("plain.csv", "unicode.txt", "inset.xlsx"):
                for pairs in [{"events": table}, dense]:
                    tree = run(pairs, network={"weights": name}, train={"epochs": 0, "lrate": 1})
                    assert_same_by_label(weights(tree), expected / 4, name)


def test_weights_are_matched_by_label_whichever_way_they_lie():
    def start(text, events, **network):
        network["weights"] = write("w.csv", text)
        return weights(run({"events": events}, network=network, train={"epochs": 0, "lrate": 1}))

    by_cue = '"","art","cart"\n"#ar",0.9,-0.4\n"art",0.05,0.2\n"#ca",-0.05,0.3\n'
    learned = start(by_cue, "cues\toutcomes\n#ar_art\tart\n#ca_art\tcart\n")
    assert learned.loc["cart"].to_dict() == {"#ar": -0.4, "art": 0.2, "#ca": 0.3}
    assert start(",tone\nfood,0.5\nshock,0.1\n", "tone\tfood\ntone\tshock")["tone"].tolist() == [0.5, 0.1]
    square, both = ",a,b\na,1,2\nb,3,4\n", "cues\toutcomes\na\tb\nb\ta\n"
    with pytest.raises(associator.InputError, match="weight_rows"):
        start(square, both)
    assert start(square, both, weight_rows="inputs").loc["a", "b"] == 3
    assert start("output" + square, both).loc["a", "b"] == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (",tone,light\nfood,1,2\nshock,3,4\nTotal,4,6\n", "last row, `Total`, is the sum"),
        (",tone,light,Sum\nfood,1,2,3\nshock,3,4,7\n", "last column, `Sum`, is the sum"),
        ("#", "`#` is not a finite number"),
        (",tone,light\n,-,-\nfood,1,2\nshock,3,4\n", "line 2, column 1: the row has no label"),
    ],
)
def test_totals_and_notes_are_not_taken_for_weights(text, words):
    network = {"weights": write("w.csv", text)}
    assert words in refusal({"events": "cues\toutcomes\ntone_light\tfood_shock"}, network=network)


def test_a_single_net_matches_labels():
    x, t = pd.DataFrame({"red": [1, 0], "round": [0, 1]}), pd.DataFrame({"apple": [1, 0], "lime": [2, 3]})
    net = associator.Network(2, 2)
    net.train(x, t, rule="hebb", lrate=1)
    assert net.test(x[["round", "red"]], t[["lime", "apple"]])["tss"] == 0
    net.weights = pd.DataFrame({"lime": [1, 2], "apple": [3, 4]}, index=["round", "red"])
    assert pickle.loads(pickle.dumps(net)).weights.tolist() == [[4, 3], [2, 1]]


CLEAN_EVENTS = {"food": {"tone": 2, "light": 2}, "none": {"tone": 0, "light": 1}}


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ('"Cues","Outcomes","Frequency"\n"tone_light","food",2\n"light","none",1\n', {}),
        ("Word\tFrequency\tOutcomes\tCues\nx\t2\tfood\ttone_light\ny\t1\tnone\tlight\n", {}),
        ("\tcues\toutcomes\n0\ttone_light\tfood\n1\tlight\tnone\n2\ttone_light\tfood\n", {}),
        ('"Cues"\t"Outcomes"\t"Frequency"\n"1"\t"tone_light"\t"food"\t2\n"2"\t"light"\t"none"\t1\n', {}),
        ('"Cues"\t"Outcomes"\n"tone_light"\t"food"\t2\n"light"\t"none"\t1\n"tone"\tNA\t5\n', {}),
        ("My corpus\t\t\n\t\t\ncues\toutcomes\tfrequency\ntone_light\tfood\t2\nlight\tnone\t1\n", {}),
        ("Outcomes\tCue\nfood\ttone_light\nnone\tlight\nfood\ttone_light\n", {}),
        ("V1\tV2\ntone_light\tfood\t2\nlight\tnone\t1\n", {"header": True}),
        ("m\tx\tc\nfood\t0\ttone_light\nnone\t0\tlight\nfood\t1\ttone_light\n",
         {"cue_column": "c", "outcome_column": "m"}),
        ("cues,outcomes,frequency,age\ntone_light,food,2,3\nlight,none,1,3\nbell,x,1,4\n",
         {"where": {"age": 3}}),
        ("tone_light\tfood\t2\nlight\tnone\ntone\tNA\n", {"missing": "NA"}),
    ],
)  # fmt: skip
def test_tables_of_events_run_from_a_file_and_inline(text, settings):
    for source in [write("e.tab", text), text]:
        assert weights(run({"events": source, **settings})).to_dict("index") == CLEAN_EVENTS


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("letter_pairs\tmeaning\n#o_ox_x#\tox\n#a_ax_x#\taxe\n", "header = true"),
        ("cues\toutcomes\tfrequency\na_b\tx\t3\nb\ty\t2\nTotal\t\t5\n", "totals"),
        ("cues\toutcomes\nlight\tNA\n", "missing"),
        (b"\xff\xfea\0\t\0x\0\n\0\x00\xd8c\0\t\0y\0", "line 2 is not UTF-16"),
    ],
)
def test_what_is_no_event_is_not_learned(text, words):
    assert words in refusal({"events": write("e.tab", text)})


def test_events_come_from_python_and_stay_in_the_result():
    pairs = [(["tone", "light"], ["food"], 2), ({"light"}, "none")]
    frame = pd.DataFrame(
        {"cues": ["tone_light", ["light"]], "outcomes": ["food", "none"], "frequency": [2, 1]}
    )
    for events in [pairs, iter(pairs), frame]:
        assert weights(run({"events": events})).to_dict("index") == CLEAN_EVENTS
    study = {"patterns": {"e": {"events": [(["a_b", "NA"], ["x"]), (["c"], [])]}}, "train": HEBB}
    associator.run(study, output="out.h5").close()
    assert weights(associator.run("out.h5")).loc["x"].to_dict() == {"a_b": 1, "NA": 1, "c": 0}


def test_events_are_measured_by_group_and_their_cases_are_matched():
    sets = {
        "p": {"events": "cues,outcomes\ntone,food\nlight,shock\n"},
        "q": {"events": "cues,outcomes,band\nTone,food,high\nlight,food,low\nlight,shock,high\n"},
    }
    study = {
        "patterns": sets,
        "train": {"patterns": "p", **HEBB},
        "test": {"q": {"patterns": "q", "by": "band"}},
        "record": {"measures": "accuracy"},
    }
    with pytest.warns(associator.ExperimentWarning, match="`Tone` is taken for"):
        accuracy = associator.run(study)["test/q/group_accuracy"].squeeze()
    assert accuracy.to_pandas().to_dict() == {"high": 1, "low": 0}


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("p.parquet", b"PAR1\x15\x04\xff", "Parquet"),
        ("p.rds", gzip.compress(b"X\n\0\0\0\3\xff"), "write.csv"),
        ("p.tsv", "_H:\t$Name\t%Input[2:0,0]<2:1,2>\n_D:\tplum\t1\n", "emergent"),
        ("p.ex", "I: 1 0 T: 1;\nI: 0 1 T: 0;\n", "Lens"),
        ("p.pat", "1.0 0.0 > 1.0\n", "`|` in place of each arrow"),
        ("p.xlsx", "a,b\n1,2\n", "workbook"),
    ],
)
def test_another_programs_format_is_named_with_a_way_out(name, text, words):
    assert words in refusal({"file": write(name, text), "inputs": 2})


def test_a_matlab_file_is_named():
    scipy.io.savemat("p.mat", {"x": np.eye(2)})
    assert "loadmat" in refusal({"file": "p.mat", "inputs": 2})


def test_an_archive_that_unpacks_too_far_is_refused():
    book = openpyxl.Workbook()
    book.active.append([1, 2])
    book.save("p.xlsx")
    with zipfile.ZipFile("p.xlsx", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * (70 << 20))
    packed = write("p.csv.gz", gzip.compress(b"a,b\n" + b"\n" * (70 << 20), 6))
    for name in ["p.xlsx", packed]:
        assert "200 times its size" in refusal({"file": name, "inputs": 1})


def test_quoted_line_breaks_do_not_split_a_long_table():
    rows = 90_000
    table = pd.DataFrame({"note": ['one\n"two"\nthree'] * rows, "x": np.arange(rows) % 7, "t": 1})
    table.to_csv("p.csv", index=False)
    pairs = {"file": "p.csv", "input_columns": "x", "target_columns": "t"}
    assert weights(run(pairs)).values.item() == table["x"].sum()
