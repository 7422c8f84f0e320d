"""Keeps a result from being saved over while a tree still reads from it.

libhdf5 empties a file before it asks for the lock, so no lock protects one. It refuses only a file that it
has open itself, and h5py and netCDF4 each bring their own copy of it. So the file is opened in each of them.
"""

import ctypes
import os
import sys
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress

from xarray.backends.locks import HDF5_LOCK

_DEFAULT = ctypes.c_int64(0)
_READ_ONLY = 0


def guard(owner: object, path: str) -> Callable[[], object]:
    """Guards `path` until `owner` is gone, or the function that is returned is called."""
    held = ExitStack()
    # On Windows the native reader shuts out all writers, and libhdf5 would keep the file from being replaced.
    if sys.platform != "win32":
        for hold in _hold_in_h5py, _hold_in_netcdf4:
            # A library that cannot be loaded writes nothing.
            with suppress(ImportError, OSError, AttributeError), HDF5_LOCK:
                hold(path, held)
    return weakref.finalize(owner, held.close)


def _hold_in_h5py(path: str, held: ExitStack) -> None:
    import h5py

    try:
        held.enter_context(h5py.File(path, "r"))
    except OSError:
        held.enter_context(h5py.File(path, "r", locking=False))


def _hold_in_netcdf4(path: str, held: ExitStack) -> None:
    """A `netCDF4.Dataset` would open every variable, which is slow, and which can crash a second reader."""
    from netCDF4 import _netCDF4

    hdf5 = ctypes.PyDLL(_netCDF4.__file__)
    hdf5.H5Fopen.restype = hdf5.H5Pcreate.restype = ctypes.c_int64
    hdf5.H5Eset_auto2(_DEFAULT, None, None)
    file = hdf5.H5Fopen(os.fsencode(path), _READ_ONLY, _DEFAULT)
    if file < 0:
        unlocked = ctypes.c_int64(hdf5.H5Pcreate(ctypes.c_int64.in_dll(hdf5, "H5P_CLS_FILE_ACCESS_ID_g")))
        hdf5.H5Pset_file_locking(unlocked, False, True)
        file = hdf5.H5Fopen(os.fsencode(path), _READ_ONLY, unlocked)
        hdf5.H5Pclose(unlocked)
    if file >= 0:
        held.callback(hdf5.H5Fclose, ctypes.c_int64(file))
