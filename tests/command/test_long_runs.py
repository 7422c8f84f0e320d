"""Interrupted, resumed, sharded and merged runs give what a straight run gives, and damage is noticed."""

import random
import resource
import signal
import time

import h5py
import numpy as np
import pytest

SWEEP = """
replicas = 70
patterns.pairs = { file = "pairs.csv" }
patterns.own = { kind = "random", inputs = 2, outputs = 1, count = 5 }
train = [{ patterns = "pairs", epochs = 30, noise = 0.2 }, { patterns = "own", epochs = 9, ecrit = 3 }]
test.all = { patterns = "pairs", detail = "unit" }
record.replicas = 50
sweep = { "train.1.lrate" = [0.05, 0.2, 1e9], "train.1.epochs" = [3, 40] }
"""
# Some seconds on one thread, with a few megabytes of results.
LONG = ["run", "long.toml", "--threads=1"]
LONG_STUDY = """
replicas = 700
network.activation = "sigmoid"
patterns.pairs.file = "pairs.csv"
train = { epochs = 400000, noise = 0.5, order = "permuted" }
record.every = 2000
sweep."train.lrate" = [0.01, 0.1, 0.2, 0.5]
"""


@pytest.fixture(autouse=True)
def files(associator):
    associator.write("pairs.csv", "name,x,y,|,t\na,1,0,,1\nb,1,1,,0\n")
    associator.write("sweep.toml", SWEEP)
    associator.write("long.toml", LONG_STUDY)


def variables(path):
    found = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda name, item: found.update({name: item[()]} if isinstance(item, h5py.Dataset) else {})
        )
    return found


def assert_same(path, expected_path):
    found, expected = variables(path), variables(expected_path)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        if name.endswith(("_mean", "_sd")):
            np.testing.assert_allclose(found[name], values, rtol=1e-9, atol=1e-12, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], values, err_msg=name)


def shards(associator, count, *arguments):
    for index in range(count):
        associator("run", *arguments, f"--shard={index}/{count}", "-o", f"{index}of{count}.h5")
    return [f"{index}of{count}.h5" for index in range(count)]


def parts(associator):
    return sorted(associator.folder.glob("long.h5.parts/*.h5"))


def wait_until(process, condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.001)


def flip(path, place):
    contents = bytearray(path.read_bytes())
    contents[place] ^= 0x10
    path.write_bytes(contents)


@pytest.mark.parametrize(
    ("count", "arguments"),
    [
        (1, ["sweep.toml"]),
        (4, ["sweep.toml", "--set=record.compress=true"]),
        (40, ["sweep.toml", "--set=record.replicas=0"]),
        (3, ["central-tendency", "--replicas=5000"]),
        (5, ["capacity-hebb", "--replicas=21"]),
    ],
)
def test_merged_shards_are_the_straight_run(associator, count, arguments):
    straight = associator("run", *arguments, "-o", "straight.h5")
    names = shards(associator, count, *arguments)
    (associator.folder / "pairs.csv").unlink()
    merged = associator("merge", *reversed(names), "-o", "merged.h5")
    assert_same(associator.folder / "merged.h5", associator.folder / "straight.h5")
    assert ("diverged" in merged.stderr) == ("diverged" in straight.stderr)


def test_shards_that_do_not_make_one_run_are_refused(associator):
    def refusal(*names):
        return associator.refusal("merge", *names, "-o", "merged.h5")

    thirds, halves = shards(associator, 3, "sweep.toml"), shards(associator, 2, "sweep.toml")
    assert "missing before 2of3.h5" in refusal(thirds[0], thirds[2])
    assert "missing at the end" in refusal(*thirds[:2])
    assert "overlap" in refusal(*thirds, thirds[1]) and "overlap" in refusal(*thirds[:2], halves[1])
    assert "also an input" in associator.refusal("merge", *halves, "-o", halves[0], "--force")
    assert "merge" in associator.refusal("show", halves[0])
    assert "not a shard" in refusal(associator.result("sweep.toml").name)
    assert "from 0" in associator.refusal("run", "sweep.toml", "--shard=2/2")
    associator("run", "sweep.toml", "--shard=1/2", "--seed=5", "-o", "seed.h5")
    assert "seed is 5, not 0" in refusal(halves[0], "seed.h5")
    associator.write("pairs.csv", "name,x,y,|,t\na,1,0,,1\nb,1,1,,0.5\n")
    associator("run", "sweep.toml", "--shard=1/2")
    assert "pairs.csv has other contents" in refusal(halves[0], "sweep.1-of-2.h5")


def test_a_damaged_shard_never_becomes_a_result(associator):
    first, second = shards(associator, 2, "central-tendency", "--replicas=2000")
    path = associator.folder / second
    whole = path.read_bytes()
    for damage in [lambda: flip(path, len(whole) // 2), lambda: path.write_bytes(whole[: len(whole) // 2])]:
        damage()
        assert "1of2.h5 is truncated or damaged" in associator.refusal("merge", first, second, "-o", "out.h5")


@pytest.mark.parametrize("compress", ["false", "true"])
def test_damage_to_a_result_is_noticed_by_every_reader(associator, compress):
    path = associator.result("central-tendency", "replicas=200", f"record.compress={compress}")
    with h5py.File(path) as file:
        place = file["train/tss"].id.get_chunk_info(0).byte_offset + 100
    flip(path, place)
    assert "damaged" in associator("export", "out.h5", "train/tss", status=2).stderr
    with h5py.File(path) as file, pytest.raises(OSError):
        file["train/tss"][:]
    flip(path, path.read_bytes().index(b"epochs = 100") + 9)
    assert "damaged" in associator.refusal("run", "out.h5", "-o", "again.h5")


def test_a_run_comes_through_kills_at_any_moment(associator):
    associator(*LONG[:2], "-o", "straight.h5")
    moments, folder, kills = random.Random(1), associator.folder, 0
    while not (folder / "long.h5").exists():
        process, before = associator.start(*LONG, "--resume"), parts(associator)
        # Every other sitting is let keep something, so that the run ends however slow the machine is.
        while kills % 2 and process.poll() is None and parts(associator) == before:
            time.sleep(0.001)
        time.sleep(moments.uniform(0, 0.4))
        process.send_signal(moments.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
        process.communicate()
        kills += 1
    associator(*LONG, "--resume")
    assert kills > 1
    assert_same(folder / "long.h5", folder / "straight.h5")
    assert [path.name for path in folder.glob("long.h5*") if path.stat().st_size] == ["long.h5"]


def test_kills_while_parts_or_shards_are_joined_lose_nothing(associator):
    arguments = ["central-tendency", "--replicas=60000"]
    names, folder = shards(associator, 2, *arguments), associator.folder
    for delay in [0, 0.01, 0.03]:
        process = associator.start("merge", *names, "-o", "merged.h5", "--force")
        while process.poll() is None and not list(folder.glob("*.tmp")):
            time.sleep(0.0005)
        time.sleep(delay)
        process.kill()
        process.communicate()
    associator("merge", *names, "-o", "merged.h5", "--force")
    associator("run", *arguments)
    assert_same(folder / "merged.h5", folder / "central-tendency.h5")


def test_an_interrupted_run_says_how_to_go_on_and_guards_its_work(associator):
    endless = [*LONG, "--replicas=100000", "--set=record.replicas=5"]
    process = associator.start(*endless)
    wait_until(process, lambda: parts(associator))
    assert "another run is writing" in associator(*endless, "--force", status=2).stderr
    process.send_signal(signal.SIGINT)
    assert "--resume" in process.communicate()[1] and process.returncode == 130

    assert "--resume" in associator.refusal(*endless)
    assert "train.1.noise is 0.5, not 0.25" in associator.refusal(
        *endless, "--resume", "--set=train.noise=0.25"
    )
    associator.write("pairs.csv", "name,x,y,|,t\na,1,0,,1\nb,1,1,,0.5\n")
    assert "pairs.csv has other contents" in associator.refusal(*endless, "--resume")
    associator(*LONG, "--force", "--replicas=1")
    assert "is complete" in associator(*LONG, "--resume", "--replicas=1").stdout
    assert "replicas is 1, not 2" in associator.refusal(*LONG, "--resume", "--replicas=2")
    assert [path.name for path in associator.folder.glob("long.h5*")] == ["long.h5"]


@pytest.mark.parametrize("shard", [[], ["--shard=0/1"]])
def test_damaged_parts_are_computed_again_and_a_failed_write_keeps_the_rest(associator, shard):
    resume, folder = [*LONG, *shard, "-o", "long.h5", "--resume"], associator.folder
    while len(parts(associator)) < 3:
        process, before = associator.start(*resume), parts(associator)
        wait_until(process, lambda: parts(associator) != before)  # noqa: B023
        process.kill()
        process.communicate()
    limit = (100_000, 100_000)
    failed = associator(
        *resume, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert "File too large" in failed.stderr and not (folder / "long.h5").exists()

    first, second = parts(associator)[:2]
    with h5py.File(first) as file:
        place = file["part"].id.get_chunk_info(0).byte_offset + 500
    flip(first, place)
    second.write_bytes(second.read_bytes()[:1000])
    done = associator(*resume)
    assert done.stderr.count("computed again") == 2 and "resumed with" in done.stdout
    if shard:
        associator("merge", "long.h5", "-o", "merged.h5")
    associator(*LONG[:2], "-o", "straight.h5")
    assert_same(folder / ("merged.h5" if shard else "long.h5"), folder / "straight.h5")


def test_two_runs_aimed_at_one_output_leave_one_whole_result(associator):
    processes = [associator.start(*LONG, f"--seed={seed}", "--force") for seed in (1, 2)]
    for process in processes:
        assert process.communicate() and process.returncode == 0
    with h5py.File(associator.folder / "long.h5") as file:
        associator(*LONG[:2], f"--seed={file.attrs['seed']}", "-o", "straight.h5")
    assert_same(associator.folder / "long.h5", associator.folder / "straight.h5")


def test_a_complete_result_is_checked_and_never_costs_another_run_its_parts(associator):
    small = [*LONG, "--replicas=1", "--resume"]
    associator(*small)
    process = associator.start(*LONG, "--replicas=100000", "--set=record.replicas=5", "--force", "--resume")
    wait_until(process, lambda: parts(associator))
    process.terminate()
    process.communicate()
    assert "replicas is 100000, not 1" in associator.refusal(*small)
    with h5py.File(associator.folder / "long.h5") as file:
        place = file["train/tss"].id.get_chunk_info(0).byte_offset
    flip(associator.folder / "long.h5", place)
    assert "damaged" in associator.refusal(*small)
