"""Runs the release build of the command in a fresh folder."""

import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BINARY = ROOT / "target/release/associator"

# A shell's background jobs ignore Ctrl-C, and their children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The same goes for `nohup` and hang-ups.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


class Command:
    binary = BINARY
    root = ROOT

    def __init__(self, folder):
        self.folder = folder

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([BINARY, *arguments], cwd=self.folder, text=True, **options)

    @contextmanager
    def running(self, *arguments, **options):
        """Starts the command, and waits for its end after the block. A failed test kills it."""
        process = self.start(*arguments, **options)
        try:
            yield process
            process.message = process.communicate(timeout=100)[1]
        finally:
            process.kill()

    def wait_for(self, pattern, process):
        """Waits until `process` has made a file that matches."""
        deadline = time.monotonic() + 60
        while not list(self.folder.glob(pattern)):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.002)

    def __call__(self, *arguments, status=0, **options):
        done = subprocess.run(
            [BINARY, *arguments], cwd=self.folder, text=True, capture_output=True, timeout=300, **options
        )
        assert done.returncode == status, done.stderr
        assert "panicked" not in done.stderr
        return done

    def result(self, experiment, *settings, name="out.h5"):
        """Runs with each of `settings` as a --set, and returns the result's path."""
        self("run", experiment, "-o", name, *(f"--set={setting}" for setting in settings))
        return self.folder / name

    def refusal(self, *arguments):
        """The message of a refusal, which must change no file."""
        before = self.files()
        done = self(*arguments, status=2)
        assert (self.files(), done.stdout) == (before, "")
        return done.stderr

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def write(self, name, text):
        (self.folder / name).write_bytes(text.encode())
        return name


@pytest.fixture
def associator(tmp_path):
    assert BINARY.exists(), "build the command first: cargo build --release"
    return Command(tmp_path)
