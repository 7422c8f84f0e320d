"""Results as xarray trees, in memory or read on demand."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from _associator import native

from ._errors import InputError
from ._guard import guard

if TYPE_CHECKING:
    from _associator.native import _Group

Filler = Callable[[str, tuple[int, ...], NDArray[Any]], Any]


def tree_of(groups: "list[_Group]", fill: Filler = lambda _, shape, flat: flat.reshape(shape)) -> xr.DataTree:
    """`fill` makes a variable's data from its path, its shape and the values that came with it."""
    datasets, root_axes = {}, groups[0][2]
    replica_labels = root_axes.pop("replica_label", None)
    for path, attributes, axes, variables in groups:
        lengths = {name: len(labels) for name, labels in (root_axes | axes).items()}
        data = {
            name: (dims, fill(f"{path}/{name}", tuple(lengths[dim] for dim in dims), values))
            for name, (dims, values) in variables.items()
        }
        coordinates: dict[str, Any] = {
            name: np.array(labels, object) if isinstance(labels, list) else labels
            for name, labels in axes.items()
        }
        if replica_labels is not None and (not path or any("replica" in dims for dims, _ in data.values())):
            coordinates["replica_label"] = ("replica", np.array(replica_labels, object))
        datasets[f"/{path}"] = xr.Dataset(data, coordinates, attributes)
    return xr.DataTree.from_dict(datasets)


def open(path: str | os.PathLike[str]) -> xr.DataTree:
    """Opens a result file. Values are read only when they are used, and only the part that is selected.

    Until the tree is closed, saving over its file with xarray or h5py raises an error and changes nothing.
    """
    source = _Source(os.path.abspath(os.path.expanduser(path)))

    def lazy(variable: str, shape: tuple[int, ...], empty: NDArray[Any]) -> Any:
        stored: Any = indexing.LazilyIndexedArray(_Stored(source, variable, shape, empty.dtype))
        return indexing.MemoryCachedArray(indexing.CopyOnWriteArray(stored))

    tree = tree_of(source.file.outline(), lazy)
    tree.set_close(source.close)
    return tree


class _Source:
    """An open result. After `close` or in another process it opens again, if it is still the same file."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._open(native.ResultFile(path))
        self.identity = _identity(self._status)

    def _open(self, file: native.ResultFile) -> None:
        self._status, self._release = os.stat(self.path), guard(self, self.path)
        self._file: native.ResultFile | None = file

    @property
    def file(self) -> native.ResultFile:
        file = self._file
        if file is None:
            file = native.ResultFile(self.path)
            self._check(os.stat(self.path))
            self._open(file)
        # An open file outlives one that takes its name, but not a program that writes into it.
        with suppress(OSError):
            if os.path.samestat(status := os.stat(self.path), self._status):
                self._check(status)
        return file

    def _check(self, status: os.stat_result) -> None:
        if _identity(status) != self.identity:
            raise InputError(f"{self.path} has been replaced since it was opened; open it again")

    def close(self) -> None:
        if self._file is not None:
            self._file = None
            self._release()

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "identity": self.identity}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _file=None)
        # The copy needs its guard at once. A fault is raised if its values are ever asked for.
        with suppress(InputError, OSError):
            _ = self.file


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


class _Stored(BackendArray):
    def __init__(self, source: _Source, path: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.source, self.path, self.shape, self.dtype = source, path, shape, dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> NDArray[Any]:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        chosen = [
            np.arange(*part.indices(length)) if isinstance(part, slice) else np.atleast_1d(part) % length
            for part, length in zip(key, self.shape, strict=True)
        ]
        kept = [
            len(indices)
            for indices, part in zip(chosen, key, strict=True)
            if np.ndim(part) or isinstance(part, slice)
        ]
        values = self.source.file.read(self.path, [indices.astype(np.uint64) for indices in chosen])
        return values.reshape(kept)
