"""Runs on executors, among them a real Dask cluster of worker processes."""

import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import distributed
import numpy as np
import pytest
import xarray as xr
from comparing import assert_same

import associator

SWEEP = {"sweep.train.noise": [0, 0.5], "train.order": "permuted"}


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def test_workers_need_none_of_the_files(command, client):
    command("examples", "central-tendency", "--copy", "study")
    np.save("study/start.npy", np.eye(8))
    settings = [
        "sweep.train.noise=[0, 0.5]",
        "train.order=permuted",
        "network.weights=start.npy",
        "replicas=70",
    ]
    expected = xr.open_datatree(command.result("study/central-tendency.toml", *settings), engine="h5netcdf")
    assert not any(client.run(os.path.exists, "study").values())
    changes = SWEEP | {"network.weights": "start.npy"}
    for options in [{}, {"shards": 1}, {"shards": 1000, "output": "dask.h5"}]:
        tree = associator.run(
            "study/central-tendency.toml", set=changes, replicas=70, executor=client, **options
        )
        assert_same(tree, expected, summaries=1e-9)
    assert sorted(os.listdir()) == ["dask.h5", "out.h5", "study"]


def test_a_worker_killed_mid_run_costs_only_time(command, client):
    settings = {"replicas": 3000, "train.epochs": 100_000, "record.every": "log", "record.theory": False}
    settings |= {"test.clean.every": "log"}
    killed = []

    def kill_a_busy_worker():
        workers = client.run(os.getpid)
        while not killed:
            time.sleep(0.01)
            for address, tasks in client.processing().items():
                if not killed and any("compute_shard" in task for task in tasks):
                    time.sleep(0.1)
                    os.kill(workers[address], signal.SIGKILL)
                    killed.append(workers[address])

    killer = threading.Thread(target=kill_a_busy_worker, daemon=True)
    killer.start()
    tree = associator.run("central-tendency", set=settings, executor=client, shards=8, output="dask.h5")
    assert killed and killed[0] not in client.run(os.getpid).values()
    expected = command.result(
        "central-tendency", *(f"{key}={value}".lower() for key, value in settings.items())
    )
    assert_same(tree, xr.open_datatree(expected, engine="h5netcdf"), summaries=1e-9)


def test_an_interrupted_run_frees_the_workers(command, client):
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        associator.run("rule-of-78", replicas=10**10, set={"record.replicas": 0}, executor=client, shards=4)
    assert client.submit(abs, -1).result(timeout=20) == 1


def test_a_cluster_whose_workers_have_not_started_gets_shards_for_them(command):
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        seen = []

        def count_shards_and_interrupt():
            deadline = time.monotonic() + 30
            while len(seen) < 32 and time.monotonic() < deadline:
                seen[:] = [task for task in list(cluster.scheduler.tasks) if "compute_shard" in task]
                time.sleep(0.05)
            os.kill(os.getpid(), signal.SIGINT)

        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=count_shards_and_interrupt).start()
            associator.run("central-tendency", replicas=30e6, set={"record.replicas": 0}, executor=client)
        assert len(seen) >= 32


def test_a_process_pool_takes_arrays(command):
    x = np.random.default_rng(0).normal(size=(6, 40))
    experiment = {"replicas": 5, "patterns": {"a": {"input": x, "target": x}}, "train": {"noise": 0.1}}
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same(associator.run(experiment, executor=pool), associator.run(experiment), summaries=1e-9)


class Counting(ThreadPoolExecutor):
    """Fails after `allowed` shards."""

    def __init__(self, allowed):
        super().__init__(1)
        self.allowed, self.shards = allowed, []

    def submit(self, work, parcel, shard, *rest):
        self.shards.append(shard)
        if len(self.shards) > self.allowed:
            return super().submit(lambda: 1 / 0)
        return super().submit(work, parcel, shard, *rest)


def test_a_failed_run_resumes_with_only_the_missing_replicas(command):
    equal_halves = SWEEP | {"sweep.train.noise": [0.25, 0.5]}
    options = {"set": equal_halves, "replicas": 64, "output": "out.h5"}
    with pytest.raises(ZeroDivisionError):
        associator.run("central-tendency", executor=Counting(3), shards=8, **options)
    with pytest.raises(associator.InputError, match="resume=True"):
        associator.run("central-tendency", executor=Counting(0), **options)
    os.truncate("out.h5.parts/from-0.h5", 100)
    executor = Counting(99)
    with pytest.warns(associator.ExperimentWarning, match="computed again"):
        tree = associator.run("central-tendency", executor=executor, shards=2, resume=True, **options)
    assert executor.shards == [(0, 16), (48, 64), (64, 128)]
    assert_same(tree, associator.run("central-tendency", set=equal_halves, replicas=64), summaries=1e-9)
    assert os.listdir() == ["out.h5"]
