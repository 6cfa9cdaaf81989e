"""When one plugin vetoes the start of a job, the plugins before it undo what they have prepared."""

from tests.cluster.scenario_steps import count, lacks, run, shows, sleep, still, until
from tests.plugins.burst_buffer.project import buffer_is
from tests.plugins.burst_buffer.project import run_project as run_buffer
from tests.plugins.hres.project import QUIET_HOOKS, resource
from tests.plugins.hres.project import run_project as run_hres
from tests.support import events_of
from workbench.trace.events import CallDropped, JobRequeued

SUBMIT = run("sbatch -L qpu --network=blue job.sh")
# slurmctld asks the switch plugin after the hres plugin.
SWITCH_SCRIPT = "function workbench_switch_job_test() n = (n or 0) + 1 return n == 1 and 1 or 0 end"
SWITCH_VETOES_ONCE = {"conf": "SwitchType=switch/lua", "files": {"switch.lua": SWITCH_SCRIPT}}


def test_a_switch_veto_revokes_the_hres_prerun():
    hooks = """function hres_controller_job_prerun() return 0, "ticket" end
        function hres_controller_job_revoke(_, _, prep) T("revoke", prep.payload) end"""
    steps = [
        SUBMIT,
        sleep(5),
        still("PENDING", "Resources"),
        count("T revoke ticket;", 1),
        until("COMPLETED"),
        count("T revoke", 1),
    ]
    run_hres(hooks, steps, **SWITCH_VETOES_ONCE)


def test_an_hres_veto_leaves_the_burst_buffer_staged_in():
    files = {
        "resources.yaml": resource(),
        "hres.lua": QUIET_HOOKS + "function hres_controller_job_prerun() return slurm.ERROR end",
    }
    steps = [run("sbatch -L qpu job.sh"), sleep(10), count("T paths 1;", 1), buffer_is("staged-in")]
    run_buffer("", steps, files=files)


def test_the_async_result_of_a_revoked_prerun_is_dropped():
    hooks = """function hres_controller_job_prerun() n = (n or 0) + 1 return 0, "attempt " .. n end
        function hres_controller_job_async_prerun(_, _, prep)
            sleep(5)
            return prep.payload == "attempt 1" and slurm.ERROR or 0
        end"""
    steps = [SUBMIT, until("COMPLETED"), shows("Restarts=0"), lacks("async pre-run failed")]
    trace = run_hres(hooks, steps, **SWITCH_VETOES_ONCE)
    [dropped] = events_of(trace, CallDropped)
    assert "revoked" in dropped.reason
    assert not events_of(trace, JobRequeued)
