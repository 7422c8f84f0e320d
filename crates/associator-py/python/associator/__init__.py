"""A simulator of the pattern associator: the one-layer network that learns by the Hebb or delta rule.

`run` simulates a whole experiment and returns an `xarray.DataTree`. `Network` is one net, a call at a time.
"""

from _associator.native import VERSION as __version__

from ._errors import ExperimentWarning, InputError
from ._network import Network
from ._pyndl import to_pyndl
from ._run import examples, merge, run
from ._tree import open

__all__ = [
    "ExperimentWarning",
    "InputError",
    "Network",
    "__version__",
    "examples",
    "merge",
    "open",
    "run",
    "to_pyndl",
]
