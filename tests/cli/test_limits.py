"""Input that exceeds a limit gets a clear error. The real command runs with memory and CPU limits."""

import resource
import subprocess
from functools import partial

import pytest

from tests.cli.support import COMMAND, PRERUN, RESOURCES, environment, project, write

MEMORY_BYTES = 2**30
PROCESSOR_S = 30
BOMB = "steps: []\na0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
EVERYWHERE = "".join(f"PartitionName=p{number} Nodes=ALL\n" for number in range(300))


def with_conf(text):
    return project() | {"slurm.conf": text}


def with_step(step):
    return project(f"steps:\n  - {step}\n")


def cap(memory_bytes):
    resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
    resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_S, PROCESSOR_S))


def run_capped(folder, files, memory_bytes=MEMORY_BYTES):
    command = [*COMMAND, "run", "--quiet", write(folder, files)]
    return subprocess.run(
        command,
        env=environment(),
        preexec_fn=partial(cap, memory_bytes),
        capture_output=True,
        encoding="utf-8",
    )


REFUSED = {
    "range": (with_conf("NodeName=n[1-999999999]"), "slurm.conf:1: The host list"),
    "product of ranges": (with_conf("NodeName=n[1-60000]x[1-60000]"), "more than 262,144 hosts"),
    "nodes": (with_conf("NodeName=a[1-40000]\nNodeName=b[1-40000]"), "slurm.conf:2: The cluster has more"),
    "partitions": (with_conf(f"NodeName=n[1-10000]\n{EVERYWHERE}"), "2,000,000"),
    "layer": (project() | {"resources.yaml": RESOURCES.replace("1-2", "1-999999999")}, "resources.yaml:8:"),
    "alias bomb": (project(BOMB), "200,000 values after its aliases"),
    "flat list": (project(f"steps: [{'a,' * 900_000}]"), "200,000 values."),
    "nesting": (project("[" * 1_000_000), "more than 32 levels deep"),
    "scenario's size": (project("#" * 3_000_000), "larger than 2 MiB"),
    "script's size": (project() | {"hres.lua": "-" * 9_000_000}, "larger than 8 MiB"),
    "days": (
        with_step("sleep: 999999999"),
        "one.scenario.yaml:2: The scenario would last more than 366 days",
    ),
}
FAILED = {
    "array": (with_step("run: sbatch --array=1-999999999 job.sh"), "Invalid job array specification"),
    "range in a command": (with_step("run: sbatch -w n[1-999999999] job.sh"), "Invalid node list"),
    "endless job": (
        with_step("run: sbatch --wrap 'sleep infinity'\n  - until_idle"),
        "it stays busy",
    ),
    "endless hook": (project(**{PRERUN: "while true do end"}), "error: hang"),
    "endless string": (
        project(**{PRERUN: "local s = 'x' while true do s = s .. s end"}),
        "not enough memory",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_input_over_a_limit_is_rejected_with_a_fix(tmp_path, case):
    files, words = REFUSED[case]
    done = run_capped(tmp_path, files)
    assert (done.returncode, words in done.stderr, "fix: " in done.stderr) == (2, True, True), done.stderr


@pytest.mark.parametrize("case", FAILED)
def test_the_run_ends_and_says_why(tmp_path, case):
    files, words = FAILED[case]
    done = run_capped(tmp_path, files)
    assert (done.returncode, words in done.stdout, done.stderr) == (1, True, ""), done.stdout


@pytest.mark.parametrize("megabytes", [150, 200])
def test_running_out_of_memory_gives_the_limit_finding(tmp_path, megabytes):
    """Each of 4,000 tasks waits in a hook, and so keeps its Lua state."""
    files = project(
        "steps:\n  - run: sbatch -N2 --ntasks-per-node=2000 -L qpu:1 --wrap 'srun true'\n",
        hres_node_task_prolog="os.execute('sleep 1') return 0",
    )
    conf = "MaxTasksPerNode=2000\nNodeName=n[1-2] CPUs=2000\nPartitionName=main Nodes=ALL Default=YES\n"
    done = run_capped(tmp_path, files | {"slurm.conf": conf}, megabytes * 10**6)
    assert done.returncode == 2
    assert done.stderr.startswith("error: The run was stopped because it ran out of memory.")
