"""A progress bar for runs that last."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

DELAY = 0.5


@contextmanager
def progress_bar(wanted: bool | None) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share done. By default only terminals and notebooks see the bar."""
    start, bar = time.monotonic(), None
    if wanted is None:
        wanted = _in_notebook() or (sys.stderr is not None and sys.stderr.isatty())

    def show(done: float) -> None:
        nonlocal bar
        if wanted and time.monotonic() - start > DELAY:
            bar = _new_bar(done) if bar is None else bar
            bar.update(min(done, 1) - bar.n)

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()


def _in_notebook() -> bool:
    return "ipykernel" in sys.modules


def _new_bar(done: float) -> Any:
    if _in_notebook() and find_spec("ipywidgets"):
        from tqdm.auto import tqdm
    else:
        from tqdm import tqdm
    return tqdm(total=1, initial=done, leave=False, bar_format="{percentage:3.0f}% {bar} {remaining} left")
