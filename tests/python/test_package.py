"""The installed wheel: its command, its stubs, and the examples and docs that use it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import associator


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_wheel_brings_the_command(command):
    script = Path(sys.executable).with_name("associator")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", script, "run", "xor"], capture_output=True, text=True
    )
    assert "wrote xor.h5" in done.stdout and "numpy" not in done.stderr
    assert subprocess.run([script, "run", "xor"], capture_output=True).returncode == 2
    assert command("--version").stdout == f"associator {associator.__version__}\n"


def test_the_sdist_has_a_workspace_that_agrees_with_its_lock_file(command):
    maturin = Path(sys.executable).with_name("maturin")
    subprocess.run([maturin, "sdist", "--out", command.folder], cwd=command.root, check=True)
    subprocess.run(["tar", "xf", *command.folder.glob("*.tar.gz")], check=True)
    (manifest,) = command.folder.glob("*/crates/associator-py/Cargo.toml")
    tree = ["cargo", "tree", "--locked", "--depth=1", "--manifest-path", manifest]
    assert "associator-cli" in subprocess.check_output(tree, text=True)


def test_the_stubs_match_the_module(command):
    assert "Success" in python("-m", "mypy.stubtest", "_associator.native")


def test_the_noise_study_agrees_with_theory(command):
    output = python(command.root / "examples/noise_study.py")
    errors = [float(error) for error in re.findall(r"within (\S+) se", output)]
    assert len(errors) == 3 and max(errors) < 5 and Path("noise_study.png").exists()


def test_finite_size_scaling_finds_covers_values(command):
    output = python(command.root / "examples/finite_size_scaling.py")
    assert [float(line.split()[1]) for line in output.splitlines()] == pytest.approx([2, 0.5], abs=0.08)


def test_fitting_recovers_each_participants_parameters(command):
    _, *lines = python(command.root / "examples/fit_participants.py").splitlines()
    assert [line.split()[0] for line in lines] == ["lrate", "decay", "temperature"]
    for _, correlation, ratio in map(str.split, lines):
        assert float(correlation) > 0.85 and float(ratio) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/participants.md"])
def test_the_python_in_the_docs_runs(command, page):
    blocks = re.findall(r"```python\n(.*?)```", (command.root / page).read_text(), re.S)
    assert blocks
    python("-W", "error::UserWarning", "-c", "\n".join(blocks))
