"""What `run`, `check` and `examples` print, and how they read their arguments."""

import os
import pty
import signal
import tomllib

import h5py
import numpy as np
import pytest


def test_the_main_job_prints_its_curve_and_names_its_result(associator):
    done = associator("run", "central-tendency")
    rows = {line.split()[0]: line.split()[1:] for line in done.stdout.splitlines() if line}
    with h5py.File(associator.folder / "central-tendency.h5") as file:
        assert file["train/tss"].shape == (10_000, 100)
        assert float(rows["100"][0]) == pytest.approx(file["train/tss_mean"][-1], rel=1e-4)
    assert (done.stderr, rows["wrote"][0]) == ("", "central-tendency.h5")


def test_flags_choose_the_kernel_and_are_recorded(associator):
    flags = ["--replicas", "1e1", "--threads", "1", "--isa", "portable", "--set", "train.order=permuted"]
    associator("run", "central-tendency", *flags, "--seed", "random", "--kernel", "reference", "-o", "a.h5")
    associator("run", "a.h5", "-o", "b.h5")
    associator("run", "a.h5", "-o", "c.h5", "--seed", "random")
    a, b, c = (h5py.File(associator.folder / f"{name}.h5") for name in "abc")
    assert (a.attrs["kernel"], a.attrs["isa"], a.attrs["replicas"]) == ("reference", "portable", 10)
    assert a.attrs["seed"] == b.attrs["seed"] != c.attrs["seed"]
    assert tomllib.loads(b.attrs["experiment"])["train"][0]["order"] == "permuted"
    np.testing.assert_allclose(a["train/tss"], b["train/tss"], rtol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["central-tendancy"], "`central-tendency`"),
        (["central-tendency", "--set", "train.lrate"], "KEY=VALUE"),
        (["central-tendency", "--set", "train.nepochs=3"], "`epochs`"),
        (["central-tendency", "--replicas", "-3"], "from 1 to"),
        (["central-tendency", "--seed", "lucky"], "whole number"),
        (["central-tendency", "--threads", "0"], "--threads"),
        (["central-tendency", "--kernel", "fast"], "reference"),
        (["."], "not a regular file"),
    ],
)
@pytest.mark.parametrize("command", ["run", "check"])
def test_bad_arguments_are_refused(associator, command, arguments, hint):
    assert hint in associator.refusal(command, *arguments)


def test_paths_are_relative_to_the_experiment_file(associator):
    (associator.folder / "my study").mkdir()
    associator.write("my study/ORTHO.PAT", "a + - | +\r\n\x1a")
    associator.write("my study/first try.toml", "\ufeff[patterns.a]\r\nfile = 'ORTHO.PAT'\r\n[train]\r\n")
    associator("run", "my study/first try.toml")
    assert (associator.folder / "first try.h5").exists()


def test_check_gives_sizes_and_writes_nothing(associator):
    lines = dict(line.split(maxsplit=1) for line in associator("check", "rule-of-78").stdout.splitlines())
    assert associator.files() == {}
    assert lines["network"] == "8 inputs x 8 outputs"
    assert {"kernel", "memory", "time"} < set(lines)
    size = associator.result("rule-of-78").stat().st_size
    assert float(lines["disk"].removesuffix(" MB")) == pytest.approx(size / 1e6, rel=0.05)


def test_examples_are_listed_printed_and_copied_with_their_files(associator):
    names = [line.split()[0] for line in associator("examples").stdout.splitlines()]
    assert {"central-tendency", "rule-of-78"} <= set(names)
    for name in names:
        associator("examples", name, "--copy", name + " copy")
        copy = associator.folder / f"{name} copy/{name}.toml"
        assert associator("examples", name).stdout == copy.read_text()
        associator("check", copy)
    copy.write_text("# my edits")
    assert "differs" in associator.refusal("examples", "--copy", copy.parent)


def test_divergence_is_a_warning_and_capped_replicas_are_a_column(associator):
    run = ["run", "central-tendency", "--replicas=40", "--force", "--set=precision=f32"]
    done = associator(*run, "--set=train.lrate=1")
    assert "40 of 40 replicas diverged" in done.stderr and "stable learning rate" in done.stderr
    done = associator(*run, "--set=train.ecrit=1.2")
    assert "used up" not in done.stderr and " capped " in done.stdout


def test_names_cannot_drive_the_terminal(associator):
    associator.write("a.pat", "a 1 \x1b[2J | 1")
    message = associator.refusal("run", associator.write("a.toml", "patterns.a.file = 'a.pat'\ntrain = {}"))
    assert "\x1b" not in message and "[2J" in message


def test_a_closed_standard_output_is_no_error(associator):
    reader, writer = os.pipe()
    os.close(reader)
    process = associator.start("run", "central-tendency", "--replicas=5", stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == ("", 0)
    assert list(associator.files()) == ["central-tendency.h5"]


def test_a_terminal_shows_progress_with_rate_and_time_left(associator):
    ours, theirs = pty.openpty()
    endless = ["run", "central-tendency", "--replicas=1e10", "--set=record.replicas=0"]
    process = associator.start(*endless, stderr=theirs, env={**os.environ, "TERM": "xterm"})
    os.close(theirs)
    shown = b""
    while b" left" not in shown:
        shown += os.read(ours, 4096)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert b"replicas/s" in shown and process.returncode == 130
