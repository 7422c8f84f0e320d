"""No failure loses a result or leaves half of one, and memory stays bounded."""

import os
import resource
import signal
import subprocess
import sys

import h5py
import pytest

SMALL = ["run", "central-tendency", "--replicas=20"]
ENDLESS = ["run", "central-tendency", "--replicas=1e11", "--set=record.replicas=100"]


def test_an_existing_result_is_replaced_only_with_force(associator):
    associator(*SMALL)
    assert "--force" in associator.refusal(*SMALL)
    assert "temp" in associator.refusal(*SMALL, "--force", "--set=network.temp=0")
    with h5py.File(associator.folder / "central-tendency.h5") as held_open:
        associator(*SMALL, "--force", "--replicas=30")
        assert held_open["train/tss"][:].shape == (20, 100)
    with h5py.File(associator.folder / "central-tendency.h5") as replaced:
        assert replaced.attrs["replicas"] == 30
    assert list(associator.files()) == ["central-tendency.h5"]


def test_an_input_is_never_the_output(associator):
    associator("examples", "central-tendency", "--copy", ".")
    associator.result("central-tendency.toml", "replicas=2")
    (associator.folder / "link.h5").symlink_to("orthogonal.pat")
    for output in ["central-tendency.toml", "./orthogonal.pat", "link.h5"]:
        assert "also an input" in associator.refusal("run", "central-tendency.toml", "-o", output, "--force")
    assert "also an input" in associator.refusal("run", "out.h5", "--force")


def test_an_output_that_cannot_be_written_is_refused(associator):
    (associator.folder / "folder").mkdir()
    assert "does not exist" in associator.refusal(*SMALL, "-o", "absent/out.h5")
    assert "file name" in associator.refusal(*SMALL, "-o", "folder", "--force")
    assert "x" * 300 in associator.refusal(*SMALL, "-o", "x" * 300)
    message = associator.refusal(*SMALL, "--replicas=1e12", "--set=record.weights=none")
    assert "PB of disk" in message and "record.replicas" in message


@pytest.mark.parametrize("stream", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "/dev/null", "pipe"])
def test_a_stream_or_device_is_never_replaced(associator, stream):
    folder = associator.folder
    associator(*SMALL, "--shard=0/1", "-o", "shard.h5")
    associator.result("central-tendency", "replicas=2")
    os.mkfifo(folder / "pipe")
    (folder / "inner").symlink_to(stream)
    (folder / "link.svg").symlink_to("inner")
    log = folder / associator.write("log", "an earlier line\n")
    commands = [SMALL, [*SMALL, "--resume"], ["merge", "shard.h5"], ["plot", "out.h5"]]
    for command in [*commands, ["export", "out.h5", "train/tss"]]:
        for output in [stream, "link.svg"]:
            with log.open("a") as appended:
                process = associator.start(*command, "-o", output, "--force", stdout=appended)
            assert "not a regular file" in process.communicate()[1] and process.returncode == 2
    assert log.read_text() == "an earlier line\n" and (folder / "pipe").is_fifo()


def test_a_read_only_folder_is_refused(associator):
    (associator.folder / "locked").mkdir(mode=0o555)
    # Root may write anywhere, so the command then runs without that privilege.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*unprivileged, associator.binary, *SMALL, "-o", associator.folder / "locked/out.h5"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "permission denied" in done.stderr


def test_a_new_result_obeys_the_umask_and_a_replaced_one_stays_private(associator):
    path = associator.folder / "central-tendency.h5"
    associator(*SMALL, umask=0o022)
    assert path.stat().st_mode & 0o777 == 0o644
    path.chmod(0o600)
    associator(*SMALL, "--force", umask=0o022)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGXCPU])
def test_an_interrupted_run_leaves_the_old_result(associator, stop):
    associator(*SMALL)
    before = associator.files()
    process = associator.start(*ENDLESS, "--force")
    associator.wait_for("*.tmp", process)
    process.send_signal(stop)
    assert "interrupted" in process.communicate(timeout=30)[1]
    assert (process.returncode, associator.files()) == (130, before)


def test_under_nohup_a_run_outlives_a_hang_up(associator):
    ignore = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)}
    with associator.running(*ENDLESS, "--resume", **ignore) as process:
        associator.wait_for("*.tmp", process)
        process.send_signal(signal.SIGHUP)
        associator.wait_for("*.parts/*.h5", process)
        process.terminate()
    assert "--resume" in process.message


@pytest.mark.parametrize("flags", [[], ["--resume"], ["--shard=0/1"]])
def test_a_run_that_kept_nothing_promises_nothing(associator, flags):
    one_long_replica = ["hebb-correlation", "--set=train.epochs=2e9", "--set=record.every=log"]
    with associator.running("run", *one_long_replica, *flags) as process:
        associator.wait_for("*.tmp", process)
        process.terminate()
    assert "--resume" not in process.message and "none of the work was kept" in process.message
    assert list(associator.folder.iterdir()) == []


def test_a_killed_run_leaves_the_old_result(associator):
    associator(*SMALL)
    before = associator.files()["central-tendency.h5"]
    process = associator.start(*ENDLESS, "--force")
    associator.wait_for("*.tmp", process)
    process.kill()
    process.communicate()
    assert associator.files()["central-tendency.h5"] == before


@pytest.mark.parametrize("limit", [100, 50_000, 5_000_000, 34_900_000])
def test_a_failed_write_leaves_the_old_result(associator, limit):
    associator(*SMALL)
    before = associator.files()
    done = associator(
        *["run", "central-tendency", "--force"],
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert "File too large" in done.stderr and len(done.stderr.splitlines()) == 1
    assert associator.files() == before


def test_a_file_that_appears_during_the_run_is_not_replaced(associator):
    process = associator.start("run", "rule-of-78", "--replicas=300000", "--set=record.replicas=1")
    associator.wait_for("*.tmp", process)
    associator.write("rule-of-78.h5", "someone else's")
    message = process.communicate()[1]
    (kept,) = associator.folder.glob("*.tmp")
    assert process.returncode == 1 and kept.name in message
    assert associator.files()["rule-of-78.h5"] == b"someone else's"
    with h5py.File(kept) as file:
        assert file["train/tss_mean"][-1] > 0


def test_a_million_fully_recorded_replicas_take_no_more_memory_than_a_tenth(associator):
    def peak_megabytes(replicas):
        # A child starts with its parent's peak, so a small process does the starting.
        measure = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        output = associator.folder / "big.h5"
        command = [associator.binary, "run", "central-tendency", f"--replicas={replicas}", "--threads=2"]
        printed = subprocess.check_output([sys.executable, "-c", measure, *command, "-o", output], text=True)
        with h5py.File(output) as file:
            assert file["test/clean/vcor"][replicas - 1, -1] > 0.9
        output.unlink()
        return int(printed.split()[-1]) / (1e6 if sys.platform == "darwin" else 1e3)

    tenth, million = peak_megabytes(100_000), peak_megabytes(1_000_000)
    assert million < min(256, tenth + 8)
