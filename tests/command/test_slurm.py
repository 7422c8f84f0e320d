"""`examples/slurm.sh`, against a stand-in for Slurm that runs each job as it is submitted."""

import json
import os
import subprocess
import sys

import h5py
import pytest

SBATCH = """
import json, os, subprocess, sys

options = dict(option.partition("=")[::2] for option in sys.argv[1:])
script, log = sys.stdin.read(), os.environ["JOBS"]
tasks = [{}]
if "--array" in options:
    first, last = map(int, options["--array"].split("-"))
    if last >= int(os.environ["LARGEST"]):
        sys.exit("sbatch: error: Batch job submission failed: Invalid job array specification")
    tasks = [{"SLURM_ARRAY_TASK_ID": str(task)} for task in range(first, last + 1)]
env = {"PATH": "/usr/bin:/bin"} if options.get("--export") == "NONE" else dict(os.environ)
env["SLURM_CPUS_ON_NODE"] = "6" if "--exclusive" in options else options.get("--cpus-per-task", "1")
if "--cpus-per-task" in options:
    env["SLURM_CPUS_PER_TASK"] = options["--cpus-per-task"]
for task in tasks:
    name = options["--output"].replace("%a", task.get("SLURM_ARRAY_TASK_ID", ""))
    with open(name, "x") as output:
        subprocess.run(["/bin/bash", "-xc", script], env=env | task, stdout=output, stderr=output, check=True)
with open(log, "a+") as jobs:
    print(json.dumps(options), file=jobs)
    jobs.seek(0)
    print(f"{len(jobs.readlines())};cluster")
"""


@pytest.fixture
def submit(associator, tmp_path_factory):
    tools = tmp_path_factory.mktemp("slurm")
    associator("examples", "central-tendency", "--copy", "my study")

    def submit(configuration, largest, *options, experiment="my study/central-tendency.toml"):
        scripts = {
            "sbatch": f"#!{sys.executable}\n{SBATCH}",
            "scontrol": f"#!/bin/sh\necho '{configuration}'",
        }
        for name, text in scripts.items():
            (tools / name).write_text(text)
            (tools / name).chmod(0o755)
        path = f"{tools}:{associator.binary.parent}:{os.environ['PATH']}"
        env = os.environ | {"PATH": path, "JOBS": str(tools / "jobs"), "LARGEST": str(largest)}
        command = [associator.root / "examples/slurm.sh", experiment, "it's.h5", "5", *options]
        subprocess.run(command, cwd=associator.folder, env=env, check=True)
        return [json.loads(line) for line in (tools / "jobs").read_text().splitlines()]

    return submit


@pytest.mark.parametrize(
    ("configuration", "largest", "arrays"),
    [
        ("MaxArraySize            = 1001", 1001, 1),
        ("MaxArraySize            = 2", 2, 3),
        ("MaxArraySize            = 1001\nSchedulerParameters     = bf_continue,max_array_tasks=3", 3, 2),
        ("MaxArraySize            = 0", 0, 5),
    ],
)
def test_jobs_need_no_environment_and_fit_the_sites_arrays(
    associator, submit, configuration, largest, arrays
):
    *_, merge = submit(configuration, largest, "--export=NONE")
    assert merge["--dependency"].split(":") == ["afterok", *(str(job + 1) for job in range(arrays))]
    straight = associator.result("central-tendency")
    with h5py.File(associator.folder / "it's.h5") as merged, h5py.File(straight) as expected:
        assert (merged["train/tss"][:] == expected["train/tss"][:]).all()


@pytest.mark.parametrize(("options", "threads"), [([], 1), (["--exclusive"], 6), (["--cpus-per-task=3"], 3)])
def test_a_job_uses_the_cpus_that_it_was_given(associator, submit, options, threads):
    submit("", 1001, *options)
    assert f"--threads {threads}\n" in (associator.folder / "it's.h5.shards/0+4.log").read_text()


def test_a_faulty_experiment_is_not_submitted(associator, submit):
    with pytest.raises(subprocess.CalledProcessError):
        submit("", 1001, experiment=associator.write("faulty.toml", "replicas = 0"))
    assert not list(associator.folder.glob("*.shards"))
