"""The package's exception and warning."""

import inspect
import warnings


class InputError(ValueError):
    """Something was refused before any work began. The message names the cause and the fix."""

    __module__ = "associator"


class ExperimentWarning(UserWarning):
    """Something runs, but is probably not what was meant: a learning rate that diverges, for example."""

    __module__ = "associator"


def warn(message: str) -> None:
    """Warns in the name of the line that called the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ExperimentWarning, stacklevel=level)
