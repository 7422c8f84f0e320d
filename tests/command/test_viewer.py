"""`view` on a real terminal device. Its screens are tested in the crate."""

import os
import pty
import signal
import termios

import pytest

ENTER_SCREEN, LEAVE_SCREEN, SHOW_CURSOR = b"\x1b[?1049h", b"\x1b[?1049l", b"\x1b[?25h"


def read_until(terminal, wanted):
    shown = b""
    while wanted not in shown:
        shown += os.read(terminal, 65536)
    return shown


def start(associator, **environment):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    modes = termios.tcgetattr(theirs)
    arguments = ["view", "central-tendency", "--set=train.epochs=1e9"]
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    options = {"stdin": theirs, "stdout": theirs, "env": environment, "start_new_session": True}
    process = associator.start(*arguments, **options)
    assert ENTER_SCREEN in read_until(ours, b"quit")
    return process, ours, lambda: termios.tcgetattr(theirs) == modes


@pytest.mark.parametrize(
    ("ending", "status"),
    [(b"q", 0), (b"\x03", 130), (signal.SIGTERM, 130), (signal.SIGHUP, 130), (signal.SIGQUIT, 130)],
)
def test_the_terminal_is_restored_however_a_run_ends(associator, ending, status):
    process, terminal, is_restored = start(associator)
    os.write(terminal, b" ")
    assert b"48;5;" in read_until(terminal, b"unning") + read_until(terminal, b".")
    assert not is_restored()
    os.write(terminal, ending) if isinstance(ending, bytes) else process.send_signal(ending)
    assert SHOW_CURSOR in read_until(terminal, LEAVE_SCREEN)
    assert (process.communicate(timeout=20)[1], process.returncode) == ("", status)
    assert is_restored()


def test_no_color_and_saving(associator):
    process, terminal, _ = start(associator, NO_COLOR="1")
    os.write(terminal, b"es\rq")
    shown = read_until(terminal, LEAVE_SCREEN)
    assert b"8;5;" not in shown and process.wait(timeout=20) == 0
    assert len((associator.folder / "weights.csv").read_text().splitlines()) == 9


def test_it_ends_when_its_terminal_is_gone(associator):
    process, terminal, _ = start(associator)
    os.close(terminal)
    assert process.wait(timeout=20) == 1


def test_it_needs_a_terminal(associator):
    assert "needs a terminal" in associator.refusal("view", "xor")
