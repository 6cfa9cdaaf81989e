"""Tests which job the scheduler starts, when, and on which nodes."""

import pytest

from tests.commands.terminal import Terminal

CONF = """
GresTypes=gpu
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
NodeName=n1 CPUs=4 RealMemory=1000 Features=old Weight=5
NodeName=n2 CPUs=4 RealMemory=4000 Features=new,fast Gres=gpu:a100:2
NodeName=n3 CPUs=8 RealMemory=4000 Features=new
PartitionName=main Nodes=n[1-3] Default=YES
"""


@pytest.fixture
def terminal():
    return Terminal({"slurm.conf": CONF})


def queue(terminal, wait_s=4):
    terminal.sleep(wait_s)
    return terminal.ok("squeue -h -r -S i -o '%i %T %R'").splitlines()


@pytest.mark.parametrize(
    ("options", "nodes"),
    [
        pytest.param("", "n2", id="lightest-first"),
        pytest.param("-n 6", "n3", id="one-node-if-it-fits"),
        pytest.param("-n 14", "n[1-3]", id="as-many-nodes-as-tasks-need"),
        pytest.param("-C old", "n1", id="feature"),
        pytest.param("-N 2 -C 'old|(new&fast)'", "n[1-2]", id="feature-expression"),
        pytest.param("-x n2", "n3", id="excluded"),
        pytest.param("-x n3 --gres=gpu:a100:2", "n2", id="typed-gres"),
        pytest.param("-x n[2-3] --mem=1000", "n1", id="memory"),
        pytest.param("-N 1-5", "n[1-3]", id="range-takes-the-most"),
    ],
)
def test_the_job_gets_the_nodes_that_fit_its_request(terminal, options, nodes):
    terminal.ok(f"sbatch {options} job.sh")
    assert queue(terminal) == [f"1 RUNNING {nodes}"]


@pytest.mark.parametrize("options", ["--gres=gpu:2", "--mem=3000", "--exclusive"])
def test_a_job_waits_for_resources_that_another_job_uses(terminal, options):
    for _ in range(2):
        terminal.ok(f"sbatch -w n2 {options} job.sh")
    assert queue(terminal) == ["1 RUNNING n2", "2 PENDING (Resources)"]


def test_backfill_starts_only_what_ends_in_time(terminal):
    for options in ("-t 10 -n 8", "-t 10 -n 16", "-t 60", "-t 5"):
        terminal.ok(f"sbatch {options} job.sh")
    assert queue(terminal)[2:] == ["3 PENDING (Priority)", "4 PENDING (Priority)"]
    assert queue(terminal, 30)[2:] == ["3 PENDING (Priority)", "4 RUNNING n2"]


def test_an_array_keeps_its_limit_and_its_last_task_keeps_its_id(terminal):
    terminal.ok("sbatch -a 0-2%2 job.sh")
    assert sorted(queue(terminal)) == ["1_0 RUNNING n2", "1_1 RUNNING n2", "1_2 PENDING (JobArrayTaskLimit)"]
    terminal.sleep(101)
    assert terminal.ok("squeue -h -o '%A %i'") == "1 1_2\n"


@pytest.mark.parametrize(
    ("dependency", "outcome"),
    [
        ("afterany:1", "RUNNING n2"),
        ("afternotok:1", "RUNNING n2"),
        ("afterok:1", "PENDING (DependencyNeverSatisfied)"),
        ("afterok:1?afterany:1", "RUNNING n2"),
    ],
)
def test_the_dependency_type_decides_what_follows_a_failed_job(terminal, dependency, outcome):
    terminal.ok("sbatch --wrap 'sleep 10; exit 2'")
    terminal.ok(f"sbatch -d {dependency} job.sh")
    assert queue(terminal)[1] == "2 PENDING (Dependency)"
    assert queue(terminal, 20) == [f"2 {outcome}"]


def test_a_program_that_is_not_simulated_is_reported(terminal):
    terminal.ok("sbatch --wrap 'echo hello; python train.py'")
    terminal.sleep(5)
    assert [(problem.rule, "`python`" in problem.message) for problem in terminal.problems] == [
        ("not-modelled", True)
    ]
