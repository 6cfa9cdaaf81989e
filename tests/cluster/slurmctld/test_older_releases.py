"""What slurmctld does differently in older releases, beyond the recorded cases."""

import json

import pytest

from tests.support import failures, simulate_project

CONF = """\
EnforcePartLimits=ALL
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
NodeName=n[1-4] CPUs=4
PartitionName=main Nodes=ALL Default=YES MaxNodes=2
"""
GPU_CONF = "GresTypes=gpu\n" + CONF.replace("CPUs=4", "CPUs=4 Gres=gpu:2")
REJECT_ALL = "function slurm_job_submit() return slurm.ERROR end function slurm_job_modify() return 0 end"


def check(release, *steps, **files):
    files = {"slurm.conf": CONF, "a.scenario.yaml": json.dumps({"steps": steps}), **files}
    assert failures(simulate_project(files, slurm=release)) == []


def test_a_reconfigure_in_place_keeps_jobs_and_applies_the_new_file():
    check(
        "23.02",
        {"run": "sbatch --wrap 'sleep 20'"},
        {"until": {"job": 1, "state": "RUNNING", "within": 10}},
        {"copy": {"from": "new.conf", "to": "slurm.conf"}},
        {"run": "scontrol reconfigure", "user": "root"},
        {"run": "sinfo -h -o %R", "stdout": "main\nextra"},
        {"run": "sbatch --wrap true", "exit": 1},
        {"until": {"job": 1, "state": "COMPLETED", "within": 30}},
        {"log_count": {"Running as primary controller": 1}},
        **{
            "new.conf": f"{CONF}PartitionName=extra Nodes=n1\nJobSubmitPlugins=lua\n",
            "job_submit.lua": REJECT_ALL,
        },
    )


def test_basic_priorities_count_down_and_follow_the_nice_value():
    check(
        "23.02",
        {"run": "sbatch --begin=now+1hour --wrap true"},
        {"run": "sbatch --begin=now+1hour --nice=10 --wrap true"},
        {"run": "squeue -h -S i -o %Q", "stdout": "4294901759\n4294901748"},
        {"run": "scontrol update JobId=1 Nice=5"},
        {"run": "squeue -h -j 1 -o %Q", "stdout": "4294901754"},
    )


@pytest.mark.parametrize(("release", "status"), [("25.11", 0), ("26.05", 1)])
def test_the_task_count_limits_the_nodes_only_in_newer_releases(release, status):
    check(release, {"run": "sbatch --ntasks=4 --wrap true", "exit": status})


@pytest.mark.parametrize(
    ("release", "has", "lacks"),
    [
        ("22.05", ["   TRES=cpu=1", "OverSubscribe=OK Contiguous", "Power=\n"], ["ReqTRES", "SubmitLine"]),
        ("25.05", ["ReqTRES=", "LicensesAlloc=", "StdErr=/etc/slurm/slurm-1.out"], ["Power", "Exclusive"]),
        ("26.05", ["OverSubscribe=NO Exclusive=NO", "SubmitLine=", "StdErr=\n"], ["Power"]),
    ],
)
def test_show_job_has_the_format_of_the_release(release, has, lacks):
    show = {"run": "scontrol show job 1", "stdout_has": has, "stdout_lacks": lacks}
    check(release, {"run": "sbatch -H --wrap true"}, show)


@pytest.mark.parametrize(("release", "status"), [("23.11", 0), ("24.05", 255)])
def test_an_option_exists_only_in_its_releases(release, status):
    check(release, {"run": "sbatch --power=level --wrap true", "exit": status})


@pytest.mark.parametrize(("release", "status"), [("25.11", 1), ("26.05", 0)])
def test_tasks_on_zero_nodes_are_accepted_only_in_newer_releases(release, status):
    check(release, {"run": "sbatch --nodes=0 --ntasks=2 --wrap true", "exit": status})


@pytest.mark.parametrize(
    ("command", "status_by_release"),
    [
        ("sbatch --cpus-per-task=5 --time=8-0 --wrap true", {"24.05": 0, "24.11": 1}),
        ("sbatch --nodes=8 --wrap true", {"24.05": 0, "24.11": 1, "25.05": 1, "25.11": 0}),
        ("sbatch --dependency=afterok:99 --wrap true", {"22.05": 0, "23.02": 1}),
        ("sbatch --signal=R:INT --wrap true", {"24.05": 0, "24.11": 1}),
        ("sbatch --gpus=1 --cpus-per-gpu=2 --cpus-per-task=2 --wrap true", {"23.02": 1}),
        ("sbatch --tres-per-task=cpu=2 --wrap true", {"23.02": 1, "23.11": 0}),
        ("srun --nodes=2 --ntasks=4 --ntasks-per-node=1 true", {"23.11": 0, "24.05": 1}),
    ],
)
def test_the_verdict_without_enforced_partition_limits(command, status_by_release):
    conf = GPU_CONF.replace("EnforcePartLimits=ALL\n", "").replace("MaxNodes=2", "MaxTime=7-0")
    for release, status in status_by_release.items():
        check(release, {"run": command, "exit": status}, **{"slurm.conf": conf})


@pytest.mark.parametrize(("release", "status"), [("22.05", 1), ("23.02", 0)])
def test_tasks_per_gpu_from_a_script_need_a_task_count_only_in_the_oldest_release(release, status):
    files = {
        "slurm.conf": f"JobSubmitPlugins=lua\n{GPU_CONF}",
        "job_submit.lua": f"{REJECT_ALL} function slurm_job_submit(job) job.ntasks_per_tres = 2 return 0 end",
    }
    check(release, {"run": "sbatch --wrap true", "exit": status}, **files)


@pytest.mark.parametrize(("release", "status"), [("24.05", 0), ("24.11", 1)])
def test_the_memory_limit_of_an_exclusive_job_counts_the_first_or_the_largest_node(release, status):
    nodes = "NodeName=n1 CPUs=4 RealMemory=9000\nNodeName=n2 CPUs=8 RealMemory=9000\nMaxMemPerNode=6000"
    step = {"run": "sbatch --exclusive --mem-per-cpu=1000 --wrap true", "exit": status}
    check(release, step, **{"slurm.conf": CONF.replace("NodeName=n[1-4] CPUs=4", nodes)})


@pytest.mark.parametrize(("release", "shown"), [("24.05", "MinMemoryNode="), ("24.11", "MinMemoryTRES=1M")])
def test_memory_per_gpu_is_shown_only_from_24_11(release, shown):
    check(
        release,
        {"run": "sbatch -H -G1 --mem-per-gpu=1 --wrap true"},
        {"run": "scontrol show job 1", "stdout_has": [shown]},
        **{"slurm.conf": GPU_CONF},
    )


@pytest.mark.parametrize(
    ("release", "hook", "accounts", "warning"),
    [
        ("24.05", "", [], ""),
        ("24.11", "", [], "at random"),
        ("25.11", 'desc.account = "chem"', [], "at random"),
        ("26.05", "", [], "at random"),
        ("26.05", "", ["chem"], ""),
        ("26.11", "", [], ""),
        ("22.05", 'io.open("/etc/slurm/none")', [], "file operation"),
        ("26.11", 'io.open("/etc/slurm/none")', [], "file operation"),
        ("26.11", 'io.open("/etc/slurm/none")', ["chem"], ""),
    ],
)
def test_an_update_without_an_association_warns_that_slurm_may_reject_it(release, hook, accounts, warning):
    """Without accounting, real builds of all releases failed only in the cases that have a warning."""
    change = "Comment=new" if "account" in hook else "Account=chem"
    steps = [{"run": "sbatch -H --wrap true"}, {"run": f"scontrol update JobId=1 {change}"}]
    scenario = {"steps": steps, "users": {"alice": {"uid": 1000, "accounts": accounts}}}
    files = {
        "slurm.conf": f"{CONF}JobSubmitPlugins=lua\n",
        "job_submit.lua": f"function slurm_job_submit() return 0 end\n"
        f"function slurm_job_modify(desc) {hook} return 0 end",
        "a.scenario.yaml": json.dumps(scenario),
    }
    trace = simulate_project(files, slurm=release)
    warnings = [finding.message for finding in trace.findings if "Slurm may reject" in finding.message]
    assert failures(trace) == []
    assert [warning in message for message in warnings] == [True] * bool(warning)
