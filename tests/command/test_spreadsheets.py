"""Pattern sets and weights from spreadsheets and from NumPy."""

import h5py
import numpy as np
import pytest
import xarray as xr

CLEAN = "name,red,grün,|,猫\nrose,1,0.5,,-1\n147,0,-2.25,,1\n"
STUDY = "train = { rule = 'hebb', lrate = 1 }\ntest.all.detail = 'unit'\n[patterns.set]\n"


def study(associator, keys="file = 'a.csv'"):
    return associator.write("study.toml", STUDY + keys)


def stored(path):
    with h5py.File(path) as file:
        group = file["patterns/set"]
        return {name: group[name][:].tolist() for name in group}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,,,\r\n,,,,\r\n",
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("name", "Name").replace("-", "\u2212"),
        'Pilot study, March\n\n"name","red","grün","|","猫"\n"rose","1","0,5","|","-1"\n"147",0,"-2,25",|,+1',
        "Pilot study,,,,\n,,,,\n" + CLEAN.replace("\n", ",\n"),
        CLEAN.replace("name", ""),
        CLEAN.replace("name", "Unnamed: 0"),
        CLEAN.replace("name", "ID"),
        "# " + CLEAN.replace(",1,", ",TRUE,").replace(",0,", ",False,"),
        "red,grün,|,猫,name\n1,0.5,,-1,rose\n0,-2.25,,1,147\n",
    ],
)
def test_a_sheet_as_people_save_it_reads_as_the_clean_one(associator, text):
    associator.write("a.csv", CLEAN)
    clean = stored(associator.result(study(associator), name="clean.h5"))
    assert clean["input_values"] == [[1, 0.5], [0, -2.25]] and clean["pattern"] == [b"rose", b"147"]
    associator.write("a.csv", text)
    assert stored(associator.result(study(associator))) == clean


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b,c\n1,0,1\n", ["line 1", "inputs = N"]),
        ("0,1,2,|,3\n1,0,1,|,1\n1,1,0,|,0\n", ["line 1", "header = true"]),
        ("a,b,|,c\n1,0,,1\n1,,,0\n", ["line 3, column 2", "empty"]),
        ("a,b,|,c\r\n\r\n1,0,,1\r\nl,0,,1\r\n", ["line 4, column 1", "`l`"]),
        ("a,b,|,c\n1,0,,1\n1,0\n", ["line 3, column 3", "ends"]),
        ("a,b,|,c\n1,0,,1\n1,0,,1\n1,0,,1,5\n", ["line 4, column 5", "no header"]),
        ("a,b,|,c\n1,nan,,1\n", ["line 2, column 2", "`nan`"]),
        ("a;b;|;c\n1.250;0;;1\n", ["line 2, column 1", "thousands"]),
        ('a,b,|,c\n"1,250",0.5,,1\n', ["line 2, column 1", "thousands"]),
        ("a,|,c,frequency\n1,,1,-1\n", ["line 2, column 4", "a frequency is a number"]),
        ("a;|;c;frequency\n1;;1;2.000\n", ["line 2, column 4", "plain digits"]),
        ("a;|;c;frequency\n1;;1;1,000\n", ["line 2, column 4", "plain digits"]),
        ("n,b,|,c\n1,0,,1\n2,0,,1\n3,1,,1\n", ["line 1, column 1", "number the pairs"]),
        (CLEAN + "Total,1,-1.75,,0\n", ["sum of the others"]),
        ("a,b,|,c\n", ["at least one pair"]),
    ],
)
def test_a_doubtful_sheet_is_refused_with_the_place(associator, text, words):
    associator.write("a.csv", text)
    message = associator.refusal("run", study(associator))
    assert all(word in message for word in ["a.csv", *words]), message


def test_labels_and_frequencies_reach_the_result_which_runs_again_alone(associator):
    associator.write("a.tsv", "word\tFrequency\tx\t=y\tt\ncat\t3\t1\t0\t1\ndog\t1\t0\t1\t-1\n")
    associator.result(study(associator, "file = 'a.tsv'\ninputs = 2"))
    (associator.folder / "a.tsv").unlink()
    with xr.open_datatree(associator.result("out.h5", name="again.h5")) as tree:
        weights = tree["network/weights"].sel(replica=0, epoch=1, output="t")
        assert (weights.sel(input="x"), weights.sel(input="=y")) == (3, -1)
        assert tree["test/all/activation"].sel(pattern="dog", output="t").item() == -1
    assert ",t,'=y,-1" in associator("export", "again.h5", "network/weights").stdout


@pytest.mark.parametrize("suffix", ["csv", "pat"])
def test_a_long_file_keeps_its_order_and_its_line_numbers(associator, suffix):
    values = np.random.default_rng(0).integers(-999, 999, (40_000, 20)) / 8
    rows = [("," if suffix == "csv" else " ").join(map(str, row)) for row in values.tolist()]
    heading = ",".join(f"u{unit}" for unit in range(20)) if suffix == "csv" else "# values"
    experiment = study(associator, f"file = 'a.{suffix}'\ninputs = 15\noutputs = 5")
    associator.write(f"a.{suffix}", "\n".join([heading, *rows]))
    read = stored(associator.result(experiment, "train.lrate=0"))
    np.testing.assert_array_equal(np.hstack([read["input_values"], read["target_values"]]), values)
    assert read["pattern"][-1] == b"39999"
    rows[39_000] += "x"
    associator.write(f"a.{suffix}", "\n".join([heading, *rows]))
    assert "line 39002, column" in associator.refusal("check", experiment)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", ">i4", "i8", "f2", "f4", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_arrays_of_any_real_type_and_order_are_read(associator, dtype, order):
    inputs = np.array([[1, 0, 1], [0, 0, 1]], dtype=dtype, order=order)
    np.save(associator.folder / "x.npy", inputs)
    np.save(associator.folder / "t.npy", [0.5, -1])
    read = stored(associator.result(study(associator, "input = 'x.npy'\ntarget = 't.npy'")))
    assert (read["input_values"], read["target_values"]) == (inputs.tolist(), [[0.5], [-1]])


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.ones((3, 2)), "3 x 2"),
        (np.ones(2), "one axis"),
        (np.ones((2, 2, 2, 2)), "two axes"),
        (np.ones((2, 0)), "at least one value"),
        (np.ones((2, 2), complex), "not real numbers"),
        (np.array([[None], [1]]), "x.npy"),
        (np.array([[1, 2], [np.inf, 4]]), "[1, 0] is inf"),
    ],
)
def test_an_unfit_array_is_refused(associator, array, words):
    np.save(associator.folder / "x.npy", array)
    np.save(associator.folder / "t.npy", np.ones((2, 1)))
    assert words in associator.refusal("run", study(associator, "input = 'x.npy'\ntarget = 't.npy'"))


def test_a_truncated_array_is_refused(associator):
    np.save(associator.folder / "x.npy", np.ones((50, 50)))
    whole = (associator.folder / "x.npy").read_bytes()
    for length in [0, 9, 60, 200, len(whole) - 1]:
        (associator.folder / "x.npy").write_bytes(whole[:length])
        assert "x.npy" in associator.refusal("run", study(associator, "input = 'x.npy'\ntarget = 'x.npy'"))


@pytest.mark.parametrize(
    "text",
    [None, "1,2,3\n4,5,6.5\n", "1;2;3\r\n4;5;6,5", ",x,y,z\ns,1,2,3\nt,4,5,6.5", "x,y,z\n1,2,3\n4,5,6.5"],
)
def test_starting_weights_come_from_a_matrix_and_stay_in_the_result(associator, text):
    weights, name = [[1, 2, 3], [4, 5, 6.5]], "w.csv" if text else "w.npy"
    associator.write(name, text) if text else np.save(associator.folder / name, weights)
    experiment = study(associator, "pairs = 'a 1 0 0 | 1 0'")
    transposed = ["--set=patterns.set.pairs=a 1 0 | 1 0 0", f"--set=network.weights={name}"]
    assert "2 x 3, but the net needs 3 x 2" in associator.refusal("run", experiment, *transposed)
    associator.result(experiment, f"network.weights={name}", "replicas=17")
    (associator.folder / name).unlink()
    with h5py.File(associator.result("out.h5", name="again.h5")) as file:
        assert file["network/weights"][16, -1].tolist() == [[2, 2, 3], [4, 5, 6.5]]


def test_an_extra_column_of_weights_is_the_bias_only_if_it_says_so(associator):
    experiment = study(associator, "pairs = 'a 0 0 | 0 0'")
    settings = ["network.weights=w.csv", "network.bias=true"]
    for text, words in [("unit,x,y\n1,3,4\n2,5,6", "`bias`"), ("0,3,4\n1,5,6", "rows' numbers")]:
        associator.write("w.csv", text)
        assert words in associator.refusal("run", experiment, *(f"--set={setting}" for setting in settings))
    associator.write("w.csv", "Bias,x,y\n1,3,4\n2,5,6")
    with h5py.File(associator.result(experiment, *settings)) as file:
        assert file["network/weights"][0, 0].tolist() == [[3, 4], [5, 6]]
        assert file["network/bias"][0, 0].tolist() == [1, 2]


def test_exported_labels_are_text_and_read_back_in_a_sheet(associator):
    labels = ["-ed", "'-ed", "'s", "=1+1", "-inf", "a\x1bb", "a\\u{1b}b", "'\\"]
    associator.write("a.tab", "cues\toutcomes\n" + "_".join(labels) + "\tx\n")
    associator.result(study(associator, "events = 'a.tab'"), name="first.h5")
    cells = [
        row.split(",")[-2] for row in associator("export", "first.h5", "network/weights").stdout.split()[1:]
    ]
    assert not any(cell[0] in "=+-@" or "\x1b" in cell for cell in cells)
    associator.write("a.csv", ",".join(["name", *cells, "|", "t"]) + "\n'@a," + "1," * len(cells) + ",1")
    read = stored(associator.result(study(associator)))
    assert ([label.decode() for label in read["input"]], read["pattern"]) == (labels, [b"@a"])
