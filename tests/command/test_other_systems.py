"""Runs work on shares and FUSE mounts, and obey the limits of a job. `other_systems.c` stands in for them."""

import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in and the limits are Linux's")

SMALL = ["run", "central-tendency", "--replicas=20", "-o", "out.h5"]
ENDLESS = ["run", "central-tendency", "--replicas=1e11", "--set=record.replicas=100", "-o", "out.h5"]
SYSTEMS = {
    "windows": "mandatory-locks no-append-locks busy-files no-links",
    "nfs": "lingering-files no-fallocate",
    "fuse": "lingering-files no-links no-sizes no-fallocate no-fsync",
    "lockless": "no-flock",
}


@pytest.fixture(scope="module")
def preloaded(tmp_path_factory):
    library = tmp_path_factory.mktemp("preloaded") / "other_systems.so"
    source = Path(__file__).with_name("other_systems.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return {**os.environ, "LD_PRELOAD": str(library)}


def names(associator):
    return sorted(path.name for path in associator.folder.iterdir())


@pytest.mark.parametrize("system", SYSTEMS)
def test_every_file_is_written_and_nothing_is_left(associator, preloaded, system):
    env = preloaded | {"RULES": SYSTEMS[system]}
    assert "disk" in associator("check", "central-tendency", env=env).stdout
    for flags in [[], ["--force"], ["--resume"], ["--force", "--resume", "--seed=1"]]:
        assert associator(*SMALL, *flags, env=env).stderr == ""
    for index in range(2):
        associator(*SMALL[:3], "--seed=1", f"--shard={index}/2", "--resume", "-o", f"{index}.h5", env=env)
    associator("merge", "0.h5", "1.h5", "-o", "merged.h5", env=env)
    associator("export", "out.h5", "train/tss", "-o", "tss.csv", env=env)
    associator("export", "out.h5", "network/weights_mean", "-o", "weights.nc", env=env)
    associator("plot", "out.h5", env=env)
    associator("plot", "out.h5", "-o", "out.gif", env=env, status=2)
    assert names(associator) == ["0.h5", "1.h5", "merged.h5", "out.h5", "out.svg", "tss.csv", "weights.nc"]
    with (
        h5py.File(associator.folder / "out.h5") as whole,
        h5py.File(associator.folder / "merged.h5") as merged,
    ):
        assert (whole["train/tss"][:] == merged["train/tss"][:]).all()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("system", SYSTEMS)
def test_parts_are_kept_guarded_and_cleared_away(associator, preloaded, system, stop):
    env = preloaded | {"RULES": SYSTEMS[system]}
    with associator.running(*ENDLESS, "--resume", env=env) as process:
        associator.wait_for("out.h5.parts/*.h5", process)
        if system != "lockless":
            assert "another run is writing" in associator(*SMALL, "--force", env=env, status=2).stderr
        process.send_signal(stop)
    assert "--resume" in associator(*ENDLESS, env=env, status=2).stderr
    associator(*SMALL, "--force", env=env)
    # Without locks, a killed run's draft cannot be told from one in use.
    drafts = [".lock", ".tmp"] if (system, stop) == ("lockless", signal.SIGKILL) else []
    assert sorted(Path(name).suffix for name in names(associator)) == [".h5", *drafts]


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_draft_in_use_stays_and_so_does_a_file_that_appears(associator, preloaded, system):
    env = preloaded | {"RULES": SYSTEMS[system]}
    slow = ["run", "rule-of-78", "--replicas=50000", "--set=record.replicas=1", "-o", "out.h5"]
    with associator.running(*slow, env=env) as process:
        associator.wait_for("*.tmp", process)
        process.send_signal(signal.SIGSTOP)
        associator(*SMALL, "--force", env=env)
        process.send_signal(signal.SIGCONT)
    (kept,) = associator.folder.glob("*.finished.tmp")
    with h5py.File(associator.folder / "out.h5") as first, h5py.File(kept) as second:
        assert (process.returncode, first.attrs["replicas"], second.attrs["replicas"]) == (1, 20, 50000)


def net(units, *more):
    settings = [f"patterns.set.inputs={units}", "network.init=0.01", "record.weights=none", *more]
    return ["run", "net.toml", "--replicas=4", "--force", *(f"--set={setting}" for setting in settings)]


@pytest.fixture
def study(associator):
    associator.write("net.toml", 'patterns.set = { kind = "random", count = 4 }\ntrain.epochs = 1')
    associator.write("tall.csv", "x,|,t\n" + "1,,1\n" * 800_000)
    associator.write("tall.toml", 'patterns.set.file = "tall.csv"\ntrain.epochs = 1')
    associator.write("events.tab", "cues\toutcomes\n" + "".join(f"c{cue}\tone\n" for cue in range(400_000)))
    associator.write("events.toml", 'patterns.set.events = "events.tab"\ntrain.lrate = 0.1')


@pytest.mark.parametrize(
    ("group", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job/step", "memory/job/memory.limit_in_bytes")],
)
def test_the_memory_limit_of_a_job_counts(associator, study, preloaded, tmp_path_factory, group, file):
    root = tmp_path_factory.mktemp("root")
    for name, text in [("proc/self/cgroup", group), (f"sys/fs/cgroup/{file}", "200000000")]:
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text(text + "\n")
    env = preloaded | {"CGROUPS": str(root)}
    assert "limit of this job" in associator(*net(7000), env=env, status=2).stderr
    assert "wrote" in associator(*net(5000), "--threads=4", env=env).stdout


@pytest.mark.parametrize("limit", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
@pytest.mark.parametrize(
    "arguments",
    [
        [*net(4000), "--threads=16"],
        net(2, "sweep.train.noise={from=0, to=1, steps=60000}"),
        ["run", "tall.toml", "--force"],
        [
            "run",
            "tall.toml",
            "--force",
            "--set=patterns.set.only=0",
            "--set=patterns.set.frequency.0=1000000",
        ],
        ["run", "events.toml", "--force"],
        [*SMALL, "--force", "--replicas=4000", "--threads=64", "--set=record.compress=true"],
    ],
)
def test_under_any_ulimit_a_run_is_done_or_refused(associator, study, limit, arguments):
    def status(megabytes):
        process = associator.start(
            *arguments, preexec_fn=lambda: resource.setrlimit(limit, (megabytes << 20,) * 2)
        )
        message = process.communicate()[1]
        assert process.returncode == 0 or (
            process.returncode == 2 and re.search("of memory|limit", message)
        ), message
        return process.returncode

    assert [status(megabytes) for megabytes in (50, 80, 110, 140, 180, 240, 600)][-1] == 0


def test_the_threads_are_those_that_the_process_may_run_on(associator):
    one = {min(os.sched_getaffinity(0))}
    done = associator("check", "central-tendency", preexec_fn=lambda: os.sched_setaffinity(0, one))
    assert "1 thread\n" in done.stdout
