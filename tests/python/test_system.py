"""An open result is safe from other writers, and the interpreter from limits and signals."""

import copy
import gc
import os
import pickle
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
import xarray as xr
from comparing import assert_same

import associator

PARTS = {
    "tree": lambda tree: tree,
    "branch": lambda tree: tree["test"].copy(),
    "dataset": lambda tree: tree["train"].to_dataset(),
    "array": lambda tree: tree["train/tss"].isel(epoch=slice(5)),
    "deep copy": copy.deepcopy,
    "pickle": lambda tree: pickle.loads(pickle.dumps(tree)),
}


def small(replicas=20, **options):
    return associator.run("central-tendency", replicas=replicas, **options)


@pytest.mark.parametrize("writer", ["netcdf4", "h5netcdf", "h5py"])
@pytest.mark.parametrize("part", PARTS)
def test_saving_over_an_open_result_fails_and_changes_nothing(command, part, writer):
    data = PARTS[part](small(output="r.h5"))
    gc.collect()
    before = command.files()
    os.symlink("r.h5", "link.h5")
    for name in ["r.h5", "link.h5"]:
        with pytest.raises(OSError):
            h5py.File(name, "w") if writer == "h5py" else data.to_netcdf(name, engine=writer)
    assert Path("r.h5").read_bytes() == before["r.h5"]
    assert data.load().equals(PARTS[part](small()))


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_an_open_result_can_be_read_by_others_and_once_closed_written(command, engine):
    with small(output="r.h5") as tree:
        with xr.open_datatree("r.h5", engine=engine) as other:
            assert_same(tree.load(), other)
        tree.attrs["note"] = "pilot"
    tree.to_netcdf("r.h5", engine=engine)
    with xr.open_datatree("r.h5", engine=engine) as saved:
        assert_same(saved, tree)


def test_the_guard_follows_the_file_and_not_its_name(command):
    old = small(output="r.h5")
    new = small(5, output="r.h5", force=True)
    with pytest.raises(OSError):
        old.to_netcdf("r.h5")
    assert_same(new, small(5))
    new.close()
    old.to_netcdf("r.h5")
    with xr.open_datatree("r.h5") as saved:
        assert_same(saved, small())


def test_a_tree_never_reads_what_was_copied_into_its_file(command):
    tree = small(output="r.h5")
    small(output="other.h5", seed=1)
    shutil.copyfile("other.h5", "r.h5")
    with pytest.raises(associator.InputError, match="replaced"):
        tree.load()


LIMITED = """
import resource, associator, numpy as np

def net(units):
    patterns = {"set": {"kind": "random", "inputs": units, "count": 4}}
    settings = {"train": {"epochs": 1}, "network": {"init": 0.01}, "record": {"weights": "none"}}
    return {"replicas": 4, "patterns": patterns, **settings}

associator.run("central-tendency", replicas=60000, output="big.h5", threads=1).close()
x = np.ones((4000, 4000))
calls = [
    lambda: associator.run(net(3000), threads=16),
    lambda: associator.run("central-tendency", replicas=30000),
    lambda: associator.run({"patterns": {"set": {"input": x, "target": x[:, :1]}}, "train": {"epochs": 1}}),
    lambda: associator.Network(3000, 3000, threads=16).train(x[:9, :3000], x[:9, :3000], lrate=1e-5),
    lambda: associator.open("big.h5").load(),
]
for spare in 20, 70, 100, 150, 250, 400, 2000:
    done = 0
    for call in calls:
        used = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(USED))
        resource.setrlimit(LIMIT, (1024 * used + (spare << 20), -1))
        try:
            call()
            done += 1
        except (associator.InputError, MemoryError):
            pass
    print(done)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize(("limit", "used"), [("AS", "VmSize"), ("DATA", "VmData")])
def test_a_memory_limit_never_aborts_the_interpreter(command, limit, used):
    script = LIMITED.replace("LIMIT", f"resource.RLIMIT_{limit}").replace("USED", repr(used))
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.split()[::6] == ["0", "5"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_that_ends_the_interpreter_leaves_no_draft(command, stop):
    call = "associator.run('central-tendency', replicas=10**10, set={'record.replicas': 0}, output='r.h5')"
    process = subprocess.Popen([sys.executable, "-c", f"import associator; {call}"])
    command.wait_for("*.tmp", process)
    process.send_signal(stop)
    assert process.wait(30) == -stop and not list(command.folder.glob("*.draft.*"))
