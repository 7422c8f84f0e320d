"""Whole experiments."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
import xarray as xr

from _associator import native

from ._cluster import Cluster
from ._errors import InputError
from ._progress import progress_bar
from ._signals import tidy_ending
from ._tree import open, tree_of

if TYPE_CHECKING:
    from distributed import Client

Path = str | os.PathLike[str]


def run(
    experiment: Path | Mapping[str, Any],
    *,
    set: Mapping[str, Any] | None = None,
    replicas: int | None = None,
    seed: int | Literal["random"] | None = None,
    output: Path | None = None,
    force: bool = False,
    resume: bool = False,
    executor: "Executor | Client | None" = None,
    shards: int | None = None,
    threads: int | None = None,
    kernel: str = "auto",
    isa: str = "auto",
    progress: bool | None = None,
) -> xr.DataTree:
    """Runs an experiment, and returns its result.

    Args:
        experiment: A TOML file, a result file to run again, a built-in's name, or a dictionary shaped
            like the TOML. Arrays may stand for a set's `input` and `target` and for `network.weights`.
        set: Overrides by dotted key, such as `{"train.noise": 0.25}` or `{"sweep.train.noise": [0, 1]}`.
        replicas, seed: Override these two.
        output: A file to write, from which the tree then reads on demand. Without it all is in memory.
        force: Replace an existing `output`, once the new one is complete.
        resume: Continue an interrupted run to `output`, or start it, or find it complete.
        executor: A Dask client or a `concurrent.futures.Executor` to compute on. Its workers need
            this version of the package, and no files.
        shards: The pieces that the executor gets. By default a few for each worker.
        threads: By default one for each core; with an executor, one for each shard.
        kernel, isa: As the command's `--kernel` and `--isa`.
        progress: Whether a long run shows a bar. By default it does in terminals and notebooks.

    Raises:
        InputError: Something was refused, before any work.
        OSError: The run failed on the way, as on a full disk.
    """
    if shards is not None and executor is None:
        raise InputError("shards: only an executor takes shards; give one, or leave `shards` out")
    if resume and output is None:
        raise InputError("resume: only a run to a file can be resumed; give `output`")
    if not isinstance(set, Mapping | pd.Series | None):
        raise InputError("set: must be a dictionary, such as {'train.lrate': 0.1}")
    if isinstance(experiment, str | os.PathLike):
        experiment = os.path.expanduser(experiment)
    output = None if output is None else os.path.expanduser(output)
    changes = list(_dotted({} if set is None else set))
    changes += [(key, value) for key, value in [("replicas", replicas), ("seed", seed)] if value is not None]
    engine = (1 if threads is None and executor is not None else threads, kernel, isa)
    plan = native.Plan(experiment, changes, engine, executor is not None)
    with progress_bar(progress) as observer:
        if executor is None:
            if output is None:
                return tree_of(plan.run_in_memory(observer))
            with tidy_ending():
                plan.run((output, force, resume), observer)
            return open(output)
        with tidy_ending(), closing(Cluster(executor, engine)) as cluster:
            shards = (
                plan.shards_for(cluster.workers, cluster.client is not None) if shards is None else shards
            )
            if output is not None:
                plan.run_on(cluster, shards, (output, force, resume), observer)
                return open(output)
            plan.check_fits_in_memory()
            with tempfile.TemporaryDirectory() as folder:
                scratch = os.path.join(folder, "result.h5")
                plan.run_on(cluster, shards, (scratch, False, False), observer)
                with open(scratch) as tree:
                    return tree.load()


def _dotted(changes: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Tables of settings may be nested, as they are in an experiment."""
    for key, value in changes.items():
        parts = f"{prefix}{key}".split(".")
        is_section = len(parts) == 1 or (len(parts) == 2 and parts[0] in ("patterns", "test"))
        is_nested = isinstance(value, Mapping) and len(parts) == 2 and parts[0] != "sweep"
        if is_nested or (is_section and isinstance(value, Mapping | pd.Series)):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def merge(
    shards: Iterable[Path], output: Path, *, force: bool = False, progress: bool | None = None
) -> xr.DataTree:
    """Joins the files that `associator run --shard` wrote, and opens the result."""
    with tidy_ending(), progress_bar(progress) as observer:
        paths: list[Path] = [shards] if isinstance(shards, str | os.PathLike) else list(shards)
        native.merge(
            [os.path.expanduser(path) for path in paths], (os.path.expanduser(output), force, False), observer
        )
    return open(output)


def examples() -> dict[str, str]:
    """The text of each built-in experiment, by the name that `run` takes."""
    return dict(native.examples())
