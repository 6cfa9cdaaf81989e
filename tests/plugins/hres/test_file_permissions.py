"""The three users that hres hooks run as, and their access to files."""

from tests.cluster.scenario_steps import run, sleep
from tests.plugins.hres.project import SUBMIT, calls, run_project
from tests.support import log_of
from workbench.engine.loading.plan import analyse_trace
from workbench.project.conf.slurm_conf import read_slurm_conf

SLURM_CONF = "SlurmUser=slurm\nNodeName=n[1-2] CPUs=2\nPartitionName=main Nodes=n[1-2] Default=YES\n"


def refusals(trace):
    return [problem for problem in analyse_trace(trace) if problem.rule == "permission-denied"]


def test_slurm_user_may_write_only_to_its_own_folders():
    hooks = """
        function hres_controller_job_prerun()
          assert(io.open("/var/spool/slurmctld/qpu", "w")):close()
          assert(io.open("/var/log/slurm/qpu.log", "a")):close()
          assert(not io.open("/run/qpu", "w"))
        end
        function hres_node_job_prolog() assert(io.open("/run/qpu", "w")):close() end
    """
    trace = run_project(hooks, [SUBMIT, sleep(5)], files={"slurm.conf": SLURM_CONF})
    [problem] = analyse_trace(trace)
    assert (problem.rule, problem.line, problem.subject) == ("permission-denied", 5, "/run/qpu")


def test_the_refusals_of_many_jobs_at_one_line_are_one_finding():
    hooks = 'function hres_node_user_task_prolog() io.open("/run/" .. math.random(1e9), "w") end'
    [problem] = refusals(run_project(hooks, [SUBMIT, run("sbatch -L qpu -w n2 job.sh"), sleep(5)]))
    assert problem.count == 2


def test_the_state_folder_belongs_to_slurm_user_and_is_not_listed_as_ignored():
    files = {"slurm.conf": f"{SLURM_CONF}StateSaveLocation=/srv/state\n"}
    hooks = 'function hres_controller_job_prerun() assert(io.open("/srv/state/qpu", "w")):close() end'
    trace = run_project(hooks, [SUBMIT, sleep(5)], files=files)
    assert not analyse_trace(trace)
    assert read_slurm_conf(trace.header.setup.files).ignored_keys == ()


def test_the_user_task_prolog_loads_the_script_as_the_owner_of_the_job():
    hooks = 'function hres_node_job_prolog() os.execute("chmod 600 /etc/slurm/hres.lua") end'
    trace = run_project(hooks, [SUBMIT, sleep(5)])
    assert any("cannot open /etc/slurm/hres.lua: Permission denied" in line for line in log_of(trace))
    assert "node_task_prolog qpu n1" in calls(trace)
    assert "node_user_task_prolog qpu n1" not in calls(trace)
    assert [problem.subject for problem in refusals(trace)] == ["/etc/slurm/hres.lua"]
    [load_error] = [problem for problem in analyse_trace(trace) if problem.rule == "lua-error"]
    assert "readable for every user" in load_error.fix
