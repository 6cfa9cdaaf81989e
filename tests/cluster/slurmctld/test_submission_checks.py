"""Tests slurmctld's verdict on a submission. The verdicts were recorded on Slurm 26.11.0-0rc1."""

from pathlib import Path

import pytest

from tests.commands.terminal import Terminal
from workbench.cluster.plugin_api.controller_plugin import Plugin
from workbench.slurm.codes import code_text, codes_by_name

RECORDED_CONF = (Path(__file__).parents[2] / "differential" / "project" / "slurm.conf").read_text()
CONF = "".join(line for line in RECORDED_CONF.splitlines(keepends=True) if "Plugins=" not in line)
NO_NODES = "ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE"


class FieldWriter(Plugin):
    """Writes fields of each request, as a job_submit script does."""

    def __init__(self, fields):
        self.fields = fields

    def review_submission(self, request, user, messages):
        for name, value in self.fields.items():
            request.set(name, value)


def assert_verdict(result, error):
    if error is None:
        assert result.status == 0, result.err
    else:
        assert result.err.endswith(f"submission failed: {code_text(codes_by_name()[error])}\n")


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ("-n 64 -c 8", "ESLURM_TOO_MANY_REQUESTED_CPUS"),
        ("-p debug,batch -n 64 -c 2", "ESLURM_TOO_MANY_REQUESTED_CPUS"),
        ("-p debug,batch -N 2-4 -t 12:00:00", "ESLURM_INVALID_NODE_COUNT"),
        ("-p debug --ntasks-per-node=8", "ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE"),
        ("--deadline=now+30minutes -t 60", "ESLURM_INVALID_TIME_LIMIT"),
        ("--deadline=now+30minutes --time-min=10", None),
        ("--signal=R:INT", "ESLURM_PREEMPTION_REQUIRED"),
        ("--acctg-freq=task=60", "ESLURMD_INVALID_ACCT_FREQ"),
        ("--tmp=1T", NO_NODES),
        ("--mem=1T --hold", None),
        ("-w c1 -x c1", "ESLURM_INVALID_NODE_NAME"),
        ("-m arbitrary -w c1,c2,c1", None),
        ("-m arbitrary -w c1,c2 -n3", "ESLURM_BAD_TASK_COUNT"),
        ("-C 'intel*1&ib'", "ESLURM_INVALID_FEATURE"),
        ("-C '[intel*1&amd*1]' -N2", None),
        ("--batch=intel", "ESLURM_BATCH_CONSTRAINT"),
        ("-a 1-3:0", "ESLURM_INVALID_ARRAY"),
        ("--wckey='*x'", "ESLURM_INVALID_WCKEY"),
        ("--requeue=expedite", "ESLURM_NOT_SUPPORTED"),
        ("--ntasks-per-socket 8 -c 8", NO_NODES),
        ("--mincpus 32 -c 6 -n 5", NO_NODES),
        ("--mem-per-cpu 16G --mincpus 32", None),
        ("--ntasks-per-node=4 -c 16 -O", NO_NODES),
        ("-G 8", None),
        ("-G 8 --ntasks-per-node=8", NO_NODES),
        ("-G 8 --ntasks-per-node=8 -c 2", None),
        ("-G 8 -N 1", None),
        ("--gres=gpu:1 --ntasks-per-node 8 -n 1", NO_NODES),
        ("--gpus-per-task 1 -N 1 --mincpus 8", NO_NODES),
        ("-G 2 --cpus-per-gpu=2 -n 8", None),
        ("-G 2 --cpus-per-gpu=2 -n 8 -N 2", NO_NODES),
    ],
)
def test_verdict_on_options(options, error):
    assert_verdict(Terminal({"slurm.conf": CONF})(f"sbatch {options} job.sh"), error)


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"tres_per_node": "gpu:1"}, "ESLURM_INVALID_TRES"),
        ({"tres_per_node": "gres:gpu:1"}, "ESLURM_INVALID_TRES"),
        ({"tres_per_node": "7"}, None),
        ({"mem_per_tres": "gres/gpu:1024"}, "ESLURM_INVALID_GRES"),
        ({"tres_bind": "gpu:closest"}, "ESLURM_INVALID_TRES"),
        ({"tres_freq": "high"}, "ESLURM_INVALID_TRES"),
        ({"work_dir": None}, "ESLURM_MISSING_WORK_DIR"),
        ({"prefer": "skylake"}, "ESLURM_INVALID_PREFER"),
        ({"min_nodes": 0}, "ESLURM_INVALID_NODE_COUNT"),
        ({"threads_per_core": 0}, NO_NODES),
        ({"max_cpus": 1, "num_tasks": 4, "min_cpus": 4}, NO_NODES),
        ({"max_cpus": 1, "min_nodes": 2, "min_cpus": 2}, None),
        ({"time_min": 500}, "ESLURM_INVALID_TIME_MIN_LIMIT"),
        ({"immediate": 1, "priority": 0}, "ESLURM_CAN_NOT_START_IMMEDIATELY"),
    ],
)
def test_verdict_on_written_fields(fields, error):
    assert_verdict(Terminal({"slurm.conf": CONF}, [FieldWriter(fields)])("sbatch job.sh"), error)


@pytest.mark.parametrize(
    ("setting", "options", "shown"),
    [
        ("", "-n 16 -c 6", "NumNodes=4-16 "),
        ("", "-N 2 --gpus-per-node 2 --mem-per-gpu 100G", "ReqTRES=cpu=2,mem=400G,node=2,"),
        ("", "--gres=gpu:1 --mem-per-gpu 8G", "MinMemoryTRES=8G "),
        ("", "-p debug,long -H", "TimeLimit=UNLIMITED "),
        ("MaxMemPerCPU=4000\n", "--mem=120G", "MinCPUsNode=31 "),
        ("MaxMemPerCPU=4000\n", "--mem=120G", "ReqTRES=cpu=1,mem=120G,"),
    ],
)
def test_record_of_a_waiting_job(setting, options, shown):
    terminal = Terminal({"slurm.conf": setting + CONF})
    terminal.ok(f"sbatch --begin=now+1hour {options} job.sh")
    assert shown in terminal.ok("scontrol show job 1")


@pytest.mark.parametrize(("options", "cpus"), [("--ntasks-per-node 4", 16), ("-N 2-4 -w 'c[1-2]'", 2)])
def test_test_only_plans_with_as_many_nodes_as_the_job_may_have(options, cpus):
    result = Terminal({"slurm.conf": CONF})(f"sbatch --test-only {options} job.sh")
    assert f" using {cpus} processors " in result.err


def test_tres_per_task_follows_a_written_cpu_count():
    terminal = Terminal({"slurm.conf": CONF}, [FieldWriter({"cpus_per_task": 1})])
    terminal.ok("sbatch -H -c 4 job.sh")
    assert "TresPerTask=cpu=1\n" in terminal.ok("scontrol show job 1")


@pytest.mark.parametrize(("options", "warns"), [("-n1", True), ("-n1 --mincpus=2", False), ("-n3", False)])
def test_one_task_with_more_tasks_per_node_may_never_start(options, warns):
    terminal = Terminal({"slurm.conf": CONF})
    terminal.ok(f"sbatch --ntasks-per-node=2 {options} job.sh")
    assert any("never start it" in problem.message for problem in terminal.problems) == warns
