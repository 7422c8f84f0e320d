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
        ({"NET": NET.replace("ninputs", "nhidden 0 ninputs")}, ["line 3", "`nhidden`"]),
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


STARTED = DEFINITIONS + "constraints:\nf 2\nend\nnetwork:\n% 3 2 0 3\nrFp\nfn.\nend\nbiases:\n...FR\nend\n"


@pytest.mark.parametrize("command", ["reset", "newstart", "get wei small.wts reset"])
def test_a_reset_sets_random_and_fixed_weights_to_zero(associator, command):
    script = f"{SCRIPT}get pat small.pat {command} strain"
    write(associator, NET=STARTED, PAT=PATTERNS, STR=script, WTS="0\n" * 11)
    imported(associator)
    expected = delta_rule(np.zeros((2, 3)), np.array([[1, 0, 1], [1, 1, 0]]))
    np.testing.assert_allclose(final_weights(associator), expected, atol=1e-6)
    with h5py.File(associator.folder / "out.h5") as file:
        assert not file["network/bias"][:].any()


@pytest.mark.parametrize(("command", "fixed"), [("get net small.net", 2), ("get wei small.wts", 3)])
def test_what_is_loaded_after_a_reset_counts(associator, command, fixed):
    script = f"{SCRIPT}get pat small.pat reset {command} strain"
    write(associator, NET=STARTED, PAT=PATTERNS, STR=script, WTS="0\n3\n" + "0\n" * 9)
    imported(associator)
    assert final_weights(associator)[0, 1] == fixed


def test_a_reset_needs_a_network_file(associator):
    assert "network.reset" in associator.refusal("run", "xor", "--set=network.reset=true")


@pytest.mark.parametrize(("words", "low"), [("rand pos", 0), ("r n l", -1), ("p ra neg", 0), ("ran", -0.5)])
def test_a_constraints_words_may_be_cut_short(associator, words, low):
    net = NET.replace("network:", f"constraints:\na {words}\nend\nnetwork:")
    write(associator, NET=net, PAT=PATTERNS, STR=SCRIPT + "get pat small.pat")
    imported(associator)
    with h5py.File(associator.result("small.toml", "train.epochs=0", "replicas=200")) as file:
        weights = file["network/weights"][:]
    np.testing.assert_allclose([weights.min(), weights.max()], [low, low + 1], atol=0.02)


def test_definitions_set_variables_when_the_network_is_loaded(associator):
    net = NET.replace("ninputs", "nepochs 7 lrate .5 linear 1 stepsize cycle epochno 3 ecrit .1\nninputs")
    script = "set nep 2 get net small.net get pat small.pat set ecrit .2 strain"
    write(associator, NET=net, PAT=PATTERNS, STR=script)
    experiment, _ = imported(associator)
    (phase,) = experiment["train"]
    assert (phase["epochs"], phase["lrate"], phase["ecrit"]) == (7, 0.5, 0.2)
    assert experiment["network"]["activation"] == "linear"
