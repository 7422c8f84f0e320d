"""Turns a DataFrame, or events as Python's own lists, into the named columns that Rust reads as a table."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._errors import InputError

Cells = NDArray[np.float64] | list[str] | list[list[str]]
# A generator may have no end.
MOST_EVENTS = 1 << 26


def columns(key: str, given: Any) -> tuple[list[str], list[tuple[str, Cells]]]:
    """The names of the rows, and each column's header and cells."""
    if not isinstance(given, pd.DataFrame):
        if not key.endswith(".events"):
            raise InputError(
                f"{key}: must be text, a path or a DataFrame, not {type(given).__name__};"
                " give arrays as `input` and `target`"
            )
        given = _events(key, given)
    # Counting events with `groupby` leaves their cues and outcomes in the index.
    if isinstance(given.index, pd.MultiIndex) and key.endswith(".events"):
        given = given.reset_index(allow_duplicates=True)
    rows = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in given.index]
    return rows, [(str(name), _cells(key, column)) for name, column in given.items()]


def _events(key: str, given: Any) -> pd.DataFrame:
    if isinstance(given, Mapping | bytes) or not isinstance(given, Iterable):
        raise InputError(
            f"{key}: must be text, a path, a DataFrame or pairs of (cues, outcomes), "
            f"not {type(given).__name__}"
        )
    events = list(itertools.islice(given, MOST_EVENTS + 1))
    if len(events) > MOST_EVENTS:
        raise InputError(f"{key}: has more than {MOST_EVENTS:,} events; write them to a file")
    for place, event in enumerate(events):
        if not isinstance(event, list | tuple | np.ndarray) or len(event) not in (2, 3):
            raise InputError(
                f"{key}: event {place} is {event!r:.60}; "
                "each must be (cues, outcomes) or (cues, outcomes, frequency)"
            )
    table = {
        name: pd.Series([event[side] for event in events], dtype=object)
        for side, name in enumerate(["cues", "outcomes"])
    }
    if any(len(event) == 3 for event in events):
        table["frequency"] = pd.Series([event[2] if len(event) == 3 else 1 for event in events])
    return pd.DataFrame(table)


def _cells(key: str, column: pd.Series) -> Cells:
    # A float does not hold every large whole number, such as an id.
    if column.dtype.kind == "f" or (column.dtype.kind in "iu" and not (column.abs() > 2**53).any()):
        return column.to_numpy(np.float64, na_value=np.nan)
    cells = column.astype(object).mask(column.isna(), "").tolist()
    if any(map(pd.api.types.is_list_like, cells)):
        return [_labels(key, cell) for cell in cells]
    return [str(cell) for cell in cells]


def _labels(key: str, cell: Any) -> list[str]:
    if not pd.api.types.is_list_like(cell):
        return str(cell).split("_")
    given = list(cell)
    if isinstance(cell, Mapping) or any(not isinstance(one, str) and pd.isna(one) is True for one in given):
        raise InputError(f"{key}: {cell!r:.60} must list labels only, with none missing")
    labels = [str(label) for label in given]
    # A set's order differs from one run of Python to the next.
    return sorted(labels) if isinstance(cell, set | frozenset) else labels
