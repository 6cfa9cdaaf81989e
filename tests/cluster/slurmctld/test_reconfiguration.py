"""After a failed reconfigure, the old slurmctld continues with its configuration and its Lua states."""

import pytest

from tests.cluster.scenario_steps import NODES, as_root, copy, count, fails, has, run, run_steps, sleep, until
from tests.plugins.hres.project import SUBMIT, resource, run_project
from workbench.plugins.burst_buffer.hooks import DECLARATION as BURST_BUFFER

FAILED_RECONFIGURE = fails("scontrol reconfigure", "slurm_reconfigure error:Unspecified error", user="root")
RESUMED = has("fatal: ", "Resuming operation, reconfigure failed.", "Running as primary controller")
HOOKS = """
function hres_create_context(ctx) if ctx.config.fail then return -1 end mark = "old" end
function hres_destroy_context() T("destroy") end
function hres_controller_job_epilog() T("epilog", mark) end"""
FAILING_CREATE = resource().replace("config: [", "config: [{name: fail, value: now}, ")


@pytest.mark.parametrize(
    ("file", "content", "destroy_calls"),
    [
        ("resources.yaml", "- resource: [", 0),
        ("slurm.conf", "NodeName=n1\nPartitionName=main Nodes=unknown", 0),
        ("hres.lua", "x = = 1", 0),
        ("resources.yaml", FAILING_CREATE, 1),
    ],
)
def test_jobs_charges_and_changes_by_scontrol_survive(file, content, destroy_calls):
    steps = [
        SUBMIT,
        until("RUNNING"),
        as_root("scontrol update HRESName=qpu LayerName=all Count=9"),
        as_root("scontrol update PartitionName=main MaxTime=77"),
        copy("new", file),
        FAILED_RECONFIGURE,
        RESUMED,
        run("scontrol show license qpu", stdout_has=["Total=9 Used=1 "]),
        run("sinfo -h -o %l", stdout="1:17:00"),
        until("COMPLETED"),
        has("T epilog old;"),
        count("T destroy;", destroy_calls),
        run("scontrol show license qpu", stdout_has=["Total=9 Used=0 "]),
    ]
    run_project(HOOKS, steps, files={"new": content})


def test_the_nodes_and_plugins_of_the_rejected_configuration_are_not_used():
    steps = [
        copy("new.conf", "slurm.conf"),
        FAILED_RECONFIGURE,
        run("sinfo -h -o %N", stdout="n[1-2]"),
        run("sbatch -N2 -L qpu job.sh"),
        until("COMPLETED"),
        copy("good.conf", "slurm.conf"),
        as_root("scontrol reconfigure"),
        run("sinfo -h -o %N", stdout="n[1-3]"),
    ]
    good = NODES.replace("1-2", "1-3")
    run_project("", steps, files={"new.conf": good + "JobSubmitPlugins=lua", "good.conf": good})


def test_the_maintenance_thread_and_its_lua_state_continue():
    script = 'function hres_maintenance() calls = (calls or 0) + 1 T("call", calls) end'
    steps = [sleep(1), copy("new", "resources.yaml"), FAILED_RECONFIGURE, sleep(6), has("T call 3;")]
    run_project(script, steps, resource(cycle=5), files={"new": "- resource: ["})


def test_job_submit_keeps_its_globals():
    script = """function slurm_job_submit() n = (n or 0) + 1 T("n", n) return 0 end
        function slurm_job_modify() return 0 end"""
    steps = [run("sbatch job.sh"), copy("new", "job_submit.lua"), FAILED_RECONFIGURE, run("sbatch job.sh")]
    files = {"job_submit.lua": script, "new": "x = = 1"}
    run_steps(files, [*steps, has("using previous script", "T n 2;")], conf="JobSubmitPlugins=lua")


def test_a_broken_burst_buffer_script_also_ends_the_old_slurmctld():
    script = "".join(f"function {hook.name}() return 0 end " for hook in BURST_BUFFER.hooks)
    steps = [
        copy("new", "burst_buffer.lua"),
        FAILED_RECONFIGURE,
        has("fatal: failed to initialize burst_buffer", "Resuming operation", "fatal: failed to initialize"),
        run("scontrol ping", exit=1, stdout_has=["is DOWN"]),
    ]
    run_steps({"burst_buffer.lua": script, "new": "x = = 1"}, steps, conf="BurstBufferType=burst_buffer/lua")
