"""Turns lists, arrays of any type or layout, and labelled tables into the one form that Rust takes."""

import numbers as kinds
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ._errors import InputError


def _labels(given: xr.DataArray, axis: int) -> list[str]:
    """The labels along one axis, unless they only count from 0."""
    name, numbered = given.dims[axis], pd.RangeIndex(given.shape[axis])
    if name == "replica" and "replica_label" in given.coords:
        return [str(label) for label in given["replica_label"].values]
    labels = given.indexes.get(name, numbered)
    return [] if labels.equals(numbered) else [str(label) for label in labels]


def numbers(key: str, given: Any) -> tuple[NDArray[np.float64], list[str], list[str], list[str], list[str]]:
    """The values in row-major order, any labels of the replicas, rows and columns, and the axes' names."""
    if isinstance(given, xr.DataTree | dict):
        raise InputError(
            f"{key}: must be an array, such as tree['network/weights'], not a {type(given).__name__}"
        )
    if isinstance(given, xr.DataArray) and given.ndim > 2:
        given = given.squeeze([name for name in given.dims[:-2] if given.sizes[name] == 1])
    if isinstance(given, xr.DataArray) and set(given.dims) == {"replica", "pattern"}:
        given = given.expand_dims("unit", axis=2)
    replicas: list[str] = []
    rows: list[str] = []
    columns: list[str] = []
    if isinstance(given, xr.DataArray) and given.ndim == 3:
        given = given.transpose("replica", ..., missing_dims="ignore")
        given = given.transpose(..., "pattern", given.dims[1]) if given.dims[2] == "pattern" else given
        replicas, columns = _labels(given, 0), _labels(given, 2)
        if given.dims[1] in given.indexes:
            rows = [str(label) for label in given.indexes[given.dims[1]]] * given.shape[0]
    if isinstance(given, pd.DataFrame) and given.index.name in ("input", "cues"):
        given = given.T
    if isinstance(given, xr.DataArray) and 0 < given.ndim <= 2:
        is_transposed = given.ndim == 2 and (given.dims[0] in ("input", "cues") or given.dims[1] == "pattern")
        given = (given.T if is_transposed else given).to_pandas()
    axes = ["", ""]
    if isinstance(given, pd.DataFrame | pd.Series):
        rows = [str(label) for label in given.index]
        if isinstance(given, pd.DataFrame):
            axes = [str(given.index.name), str(given.columns.name)]
            is_numbered = given.columns.equals(pd.RangeIndex(given.shape[1]))
            if not is_numbered and set(given.columns) == set(range(given.shape[1])):
                raise InputError(
                    f"{key}: its numbered columns are out of order; sort them, or give its values"
                )
            columns = [] if is_numbered else [str(label) for label in given.columns]
        elif isinstance(given.name, str):
            columns = [given.name]
    elif hasattr(given, "toarray"):  # SciPy's sparse arrays of one axis
        given = given.toarray()
    if np.ma.is_masked(given):
        raise InputError(f"{key}: has masked values; fill them in, or leave those patterns out")
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise InputError(f"{key}: its rows must be equally long ({error})") from None
    if array.dtype.kind not in "biuf":
        for place, value in np.ndenumerate(np.asarray(given, object)):
            if not isinstance(value, kinds.Real | np.bool_):
                where = f"column {columns[place[-1]]!r}" if len(columns) > 1 else f"{list(place)}"
                raise InputError(f"{key}: {where} holds {value!r:.60}; every value must be a real number")
    return np.require(np.atleast_1d(array), np.float64, ["C", "A", "E"]), replicas, rows, columns, axes


def compressed_rows(
    key: str, given: Any
) -> tuple[tuple[int, int], NDArray[np.uintp], NDArray[np.uintp], NDArray[np.float64]] | None:
    """The shape, row starts, columns and values of one of SciPy's sparse matrices. Others give `None`."""
    if not hasattr(type(given), "tocsr") or given.ndim != 2:
        return None
    if given.dtype.kind not in "biuf":
        raise InputError(f"{key}: holds {given.dtype}; every value must be a real number")
    rows = given.tocsr(copy=True).astype(np.float64, copy=False)
    rows.sum_duplicates()
    return rows.shape, rows.indptr.astype(np.uintp), rows.indices.astype(np.uintp), rows.data


def by_label(key: str, given: Any) -> dict[Any, Any] | None:
    """A Series, or a DataArray or DataFrame of one column, as a dictionary. Other arrays have no labels."""
    if isinstance(given, xr.DataArray) and given.ndim == 1:
        given = given.to_pandas()
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if not isinstance(given, pd.Series):
        return None
    if given.index.has_duplicates:
        twice = given.index[given.index.duplicated()][0]
        raise InputError(f"{key}: `{twice}` comes twice in its index; give each label one value")
    return dict(given.items())


def plain(given: Any) -> Any:
    """An array of settings, or one of NumPy's scalars, as Python's own lists and values."""
    array = np.asarray(given)
    return (array.astype(float) if array.dtype.kind == "f" else array).tolist()
