import re

import pytest

from tests.verify.projects import compare_projects, project
from workbench.verify.masking import Masks
from workbench.verify.transcript import ClusterTranscript

SUBMIT = "steps:\n  - run: sbatch job.sh\n"


def differences(scenario, real, simulated, ignored=()):
    found = compare_projects(project(scenario, real), project(scenario, simulated), ignored).differences()
    return [(each.kind, each.line, each.real, each.simulated) for each in found]


def test_equal_runs_have_no_difference():
    script = 'slurm.log_info("hello") slurm.log_user("hi")'
    assert differences(SUBMIT + "  - run: scontrol show job 1\n", script, script) == []


def test_a_different_verdict_shows_in_the_status_the_output_and_the_jobs():
    assert differences(SUBMIT, "do return slurm.ERROR end", "job.priority = 0") == [
        ("exit", 2, "1", "0"),
        ("stdout", 2, "", "Submitted batch job 1"),
        ("stderr", 2, "sbatch: error: Batch job submission failed: Unspecified error", ""),
        ("job", None, "There is no such job.", "PENDING"),
    ]


def test_a_job_that_reaches_its_state_on_only_one_cluster():
    scenario = SUBMIT + "  - until: {job: 1, state: COMPLETED, within: 10}\n"
    waited, final = differences(scenario, "", "job.priority = 0")
    assert waited[:3] == ("job", 3, "yes")
    assert waited[3].startswith("no: job 1 is PENDING")
    assert final == ("job", None, "COMPLETED", "PENDING")


def test_log_lines_are_compared_without_an_expectation():
    real, simulated = 'slurm.log_info("a") slurm.log_info("a")', 'slurm.log_info("a") slurm.log_error("b")'
    assert differences(SUBMIT, real, simulated) == [
        ("log", None, "2 times", "1 time"),
        ("log", None, "never", "1 time"),
    ]


def test_ignored_text_is_not_compared():
    real, simulated = 'slurm.log_info("token 17")', 'slurm.log_info("token 99")'
    assert differences(SUBMIT, real, simulated)
    assert not differences(SUBMIT, real, simulated, [re.compile(r"\d\d")])


def test_a_controller_that_starts_on_only_one_cluster_is_one_difference():
    ((kind, _, real, simulated),) = differences(SUBMIT, "this is not Lua", "")
    assert (kind, simulated) == ("start", "It starts.")
    assert real.startswith("It does not start: ")


@pytest.mark.parametrize(
    ("command", "text", "compared"),
    [
        ("scontrol", "SubmitTime=2030-01-01T00:00:07 RunTime=00:00:02", "SubmitTime=<*> RunTime=<*>"),
        ("scontrol", "StartTime=2035-01-01T00:00:00", "StartTime=2035-01-01T00:00:00"),
        ("sbatch", "now 1893456003.0, unset 4294967294.0", "now <*>, unset 4294967294.0"),
        ("sbatch", "table: 0x55d0 pid=812 rapid 5", "table: <*> pid=<*> rapid 5"),
        ("sbatch", "lua_pcall(0x55c0a5601138, 3) flags 0x10", "lua_pcall(<*>, 3) flags 0x10"),
        ("squeue", "1 main R 0:03 n1", "1 main R <*> n1"),
        ("squeue -o %l", "5:00", "5:00"),
        ("srun -n2 x", "srun: job 4 queued and waiting for resources\n1: b\n0: a", "0: a\n1: b"),
        ("sbatch", 'record { "b": 1, "a": 2 }', 'record {"a": 2, "b": 1}'),
        ("sinfo", "b\na", "b\na"),
    ],
)
def test_only_what_changes_between_runs_is_masked(command, text, compared):
    masks = Masks([ClusterTranscript(start=1893456000, end=1893456060)], [])
    assert "\n".join(masks.output(command, text)) == compared
