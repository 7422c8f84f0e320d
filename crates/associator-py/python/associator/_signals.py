"""Lets a run that writes a file tidy up before a signal ends the interpreter."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGXCPU") if hasattr(signal, name)]


@contextmanager
def tidy_ending() -> Iterator[None]:
    """Holds back those signals that the program neither handles nor ignores, until the work has stopped."""
    is_main = threading.current_thread() is threading.main_thread()
    caught = [ending for ending in _ENDINGS if is_main and signal.getsignal(ending) == signal.SIG_DFL]
    received: list[int] = []
    process = os.getpid()

    def stop(ending: int, _: object) -> None:
        if os.getpid() != process:
            # A pool's worker that was forked meanwhile must still end when it is told to.
            signal.signal(ending, signal.SIG_DFL)
            signal.raise_signal(ending)
        received.append(ending)
        raise SystemExit(128 + ending)

    try:
        for ending in caught:
            signal.signal(ending, stop)
        yield
    finally:
        for ending in caught:
            signal.signal(ending, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
