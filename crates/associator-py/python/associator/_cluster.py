"""Hands a run's shards to an executor, which does all the scheduling."""

import os
import sys
import threading
import time
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from queue import Empty, SimpleQueue
from typing import Any

from _associator import native

from ._errors import InputError

Engine = tuple[int | None, str, str]


def compute_shard(job: bytes, shard: tuple[int, int], engine: Engine, abandoned: Any) -> bytes:
    """What a worker runs. It gives up when the event `abandoned`, if there is one, is set."""
    asked = time.monotonic()

    def observe(_: float) -> None:
        nonlocal asked
        if abandoned is not None and time.monotonic() - asked > 0.5:
            asked = time.monotonic()
            if abandoned.is_set():
                raise CancelledError

    return native.answer_job(job, shard, engine, observe)


class Cluster:
    """A Dask client or a `concurrent.futures.Executor`, as the engine drives it."""

    def __init__(self, executor: Any, engine: Engine) -> None:
        distributed = sys.modules.get("distributed")
        self.client = executor if distributed and isinstance(executor, distributed.Client) else None
        self.abandoned: Any = None
        self.check_client()
        if distributed and self.client:
            self.executor: Executor = self.client.get_executor(pure=False)
            self.workers = sum(self.client.nthreads().values())
            self.abandoned = distributed.Event(client=self.client)
        elif isinstance(executor, Executor):
            self.executor, self.workers = executor, getattr(executor, "_max_workers", os.cpu_count() or 1)
            self.abandoned = threading.Event() if isinstance(executor, ThreadPoolExecutor) else None
        else:
            kind = type(executor).__name__
            raise InputError(f"executor: must be a Dask Client or a concurrent.futures.Executor, not {kind}")
        self.engine = engine
        self.waiting: dict[Future[bytes], int] = {}
        self.done: SimpleQueue[Future[bytes]] = SimpleQueue()

    def start(self, job: bytes, shards: list[tuple[int, int]]) -> None:
        # As a task, the job is sent once, and outlives the worker that holds it.
        shared = self.client.submit(bytes, job, pure=False) if self.client else job
        for index, shard in enumerate(shards):
            future = self.executor.submit(compute_shard, shared, shard, self.engine, self.abandoned)
            self.waiting[future] = index
            future.add_done_callback(self.done.put)

    def next_answer(self) -> tuple[int, bytes] | None:
        try:
            future = self.done.get(timeout=0.1)
            return self.waiting.pop(future), future.result()
        except Empty:
            self.check_client()
            return None
        except CancelledError as error:
            raise OSError("the executor cancelled a shard, as it does when it is shut down") from error

    def check_client(self) -> None:
        if self.client and self.client.status in ("closing", "closed"):
            raise OSError(f"the Dask client is {self.client.status}")

    def close(self) -> None:
        """Calls off the shards that have not been taken."""
        for future in self.waiting:
            future.cancel()
        if (
            self.waiting
            and self.abandoned is not None
            and (not self.client or self.client.status == "running")
        ):
            self.abandoned.set()
