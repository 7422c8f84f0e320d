"""The files of the 1987 program, as they come from its disks."""

import tomllib

import h5py
import numpy as np
import pytest

DEFINITIONS = "definitions:\nnunits\t5\nninputs 3\nnoutputs 2\nend\n"
NET = DEFINITIONS + "network:\n%a 3 2 0 3\nend\n"
PATTERNS = "one 1 . - + .\ntwo . 1\n1 . +   three - - . + +\n"
SCRIPT = "get network small.net\nset dlevel 2\nset mode lin 1\nset par lr .125\nset nep 4\n"


def write(associator, **files):
    for suffix, text in files.items():
        associator.write(f"SMALL.{suffix}", text.replace("\n", " \r\n") + "\x1a")


def imported(associator, *flags):
    warnings = associator("import", "SMALL.STR", "-o", "small.toml", *flags).stderr
    return tomllib.loads((associator.folder / "small.toml").read_text()), warnings


def final_weights(associator):
    with h5py.File(associator.result("small.toml")) as file:
        return file["network/weights"][0, -1]


def delta_rule(weights, learns, epochs=4):
    inputs, targets = np.array([[1, 0, -1], [0, 1, 1], [-1, -1, 0]]), np.array([[1, 0], [0, 1], [1, 1]])
    for _ in range(epochs):
        for x, t in zip(inputs, targets, strict=True):
            weights = weights + 0.125 * learns * np.outer(t - weights @ x, x)
    return weights


def test_a_start_up_file_becomes_one_sequential_phase(associator):
    write(associator, NET=NET, PAT=PATTERNS, STR=SCRIPT)
    assert "--patterns" in associator.refusal("import", "SMALL.STR", "-o", "small.toml")
    experiment, warnings = imported(associator, "--patterns", "SMALL.PAT")
    assert experiment["network"] == {"file": "SMALL.NET", "activation": "linear"}
    assert "dlevel" in warnings and "one sequential phase" in warnings
    np.testing.assert_allclose(final_weights(associator), delta_rule(np.zeros((2, 3)), 1), atol=1e-6)
    assert "--force" in associator.refusal("import", "SMALL.STR", "-o", "small.toml", "--patterns=SMALL.PAT")


def test_the_defaults_are_those_of_pa_and_each_command_is_a_phase(associator):
    script = (
        "get net small.net get pat small.pat strain reset ptrain set mode hebb 1 set ecrit .1 strain tall"
    )
    write(associator, NET=NET, PAT=PATTERNS, STR=script)
    experiment, warnings = imported(associator)
    assert (experiment["network"]["activation"], experiment["network"]["temp"]) == ("stochastic", 15)
    assert experiment["train"] == [
        {"patterns": "small", "rule": "delta", "lrate": 2, "epochs": 500, "order": "permuted"},
        {"patterns": "small", "rule": "hebb", "lrate": 2, "epochs": 500, "order": "sequential", "ecrit": 0.1},
    ]
    assert "small" in experiment["test"] and "left out" in warnings


def test_fixed_and_absent_connections_and_a_weight_file(associator):
    net = DEFINITIONS + "network:\n.....\n.....\n.....\naA...\n.aa..\nend\n"
    start = np.array([[0.5, -1, 0], [0, 0.25, 2]])
    matrix = np.zeros((6, 5))
    matrix[3:5, :3] = start
    script = SCRIPT + "get weights small.wts\nget patterns small.pat\nstrain\n"
    write(associator, NET=net, PAT=PATTERNS, STR=script, WTS="\n".join(f"{w:f}" for w in matrix.flat))
    imported(associator)
    expected = delta_rule(start, np.array([[1, 0, 0], [0, 1, 1]]))
    np.testing.assert_allclose(final_weights(associator), expected, atol=1e-6)
    for path in associator.folder.glob("SMALL.*"):
        path.unlink()
    with h5py.File(associator.result("out.h5", name="again.h5")) as file:
        np.testing.assert_allclose(file["network/weights"][0, -1], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"STR": SCRIPT + "run ls"}, ["line 6", "shell"]),
        ({"STR": SCRIPT + "display state"}, ["line 6", "`display`"]),
        ({"STR": SCRIPT + "set s 1"}, ["line 6", "could be"]),
        ({"STR": SCRIPT + "strain set mode linear 0 strain"}, ["line 6", "one kind of unit"]),
        ({"STR": "get net absent.net"}, ["line 1", "absent.net"]),
        ({"NET": NET.replace("\t5", " 7")}, ["line 5", "hidden units"]),
        ({"NET": NET.replace("0 3", "0 5")}, ["line 7", "from output unit 3"]),
        ({"NET": NET.replace("%a 3 2 0 3", "% 3 2 0 3\naaa\naa")}, ["line 9", "3 characters"]),
        ({"NET": NET.replace("3 2 0", "3 9 0")}, ["line 7", "`9`"]),
        ({"NET": NET[:-5]}, ["`end`"]),
        ({"PAT": "p1 [1 0 1] [0 1]\n"}, ["PDPtool"]),
        ({"STR": SCRIPT + "get wei small.wts", "WTS": "1\n2\n"}, ["2 numbers", "has 11"]),
    ],
)
def test_what_cannot_be_carried_over_is_named(associator, files, words):
    write(associator, **{"NET": NET, "PAT": PATTERNS, "STR": SCRIPT, **files})
    message = associator.refusal("import", "SMALL.STR", "-o", "small.toml", "--patterns=SMALL.PAT")
    assert all(word in message for word in words), message


def test_a_test_of_weights_that_are_then_discarded_is_left_out_by_name(associator):
    write(associator, NET=NET, PAT=PATTERNS, STR=SCRIPT + "get pat small.pat tall reset strain save wei x")
    experiment, warnings = imported(associator)
    assert "test" not in experiment and "tests before it" in warnings and "save weights" in warnings
