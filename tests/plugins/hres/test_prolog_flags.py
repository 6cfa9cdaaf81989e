"""PrologFlags decide where the job prolog runs, and who waits for it."""

import pytest

from tests.cluster.scenario_steps import (
    as_root,
    case,
    cases,
    count,
    fails,
    has,
    lacks,
    run,
    shows,
    sleep,
    still,
    until,
)
from tests.plugins.hres.project import run_project

SLOW_ON_N2 = """
function hres_node_job_prolog()
    local node = output("hostname")
    sleep(node == "n2" and 10 or 1)
    T("prolog", node)
end
function hres_node_task_prolog() T("task") end"""
FAILS = "function hres_node_job_prolog() sleep(1) return slurm.ERROR end"
ON_BOTH = run("sbatch -N 2 -L qpu job.sh")


@pytest.mark.parametrize("flag", ["Alloc", "Contain", "DeferBatch", "NoHold", "ForceRequeueOnFail"])
def test_a_flag_that_implies_alloc_reaches_nodes_without_a_step(flag):
    steps = [ON_BOTH, until("COMPLETED"), count("T prolog n2", 1), count("T task", 1)]
    run_project(SLOW_ON_N2, steps, conf=f"PrologFlags={flag}")


@cases(
    case(
        "DeferBatch keeps the script until the last prolog has ended",
        SLOW_ON_N2,
        ON_BOTH,
        until("RUNNING", "Prolog"),
        run("scontrol hold 1"),
        until("COMPLETED"),
        has("T prolog n1", "T prolog n2", "T task"),
        conf="PrologFlags=DeferBatch",
    ),
    case(
        "a deferred script does not start after a cancel",
        SLOW_ON_N2,
        ON_BOTH,
        until("RUNNING", "Prolog"),
        sleep(5),
        as_root("scancel 1"),
        until("CANCELLED"),
        lacks("T task"),
        conf="PrologFlags=DeferBatch",
    ),
    case(
        "salloc waits for all prologs",
        SLOW_ON_N2,
        run(
            "salloc -N 2 -L qpu squeue -h -o %r", stdout="None", stderr_has=["Nodes n[1-2] are ready for job"]
        ),
        has("T prolog n2"),
        conf="PrologFlags=Alloc",
    ),
    case(
        "srun waits for all prologs",
        SLOW_ON_N2,
        run("srun -N 2 -L qpu true"),
        has("T prolog n2", "T task", "T task"),
        conf="PrologFlags=Alloc",
    ),
    case(
        "with NoHold salloc does not wait",
        SLOW_ON_N2,
        run("salloc -N 2 -L qpu --no-shell"),
        lacks("T prolog"),
        still("RUNNING", "None"),
        conf="PrologFlags=NoHold",
    ),
    case(
        "a failure revokes the allocation that salloc waits for",
        FAILS,
        fails("salloc -L qpu true", "error: Job allocation 1 has been revoked"),
        until("CANCELLED"),
        conf="PrologFlags=Alloc",
    ),
    case(
        "without a flag srun says that the prolog failed",
        FAILS,
        fails("srun -L qpu true", "error: Task launch for StepId=1.0 failed on node n1: Job prolog failed"),
    ),
    case(
        "ForceRequeueOnFail overrides --no-requeue, but not for srun",
        FAILS,
        run("sbatch --no-requeue -L qpu job.sh"),
        until("PENDING", "JobHeldUser"),
        shows("Restarts=1"),
        fails("srun -L qpu true"),
        until("CANCELLED", job=2),
        conf="PrologFlags=ForceRequeueOnFail",
    ),
)
def test_the_flags_decide_who_waits_for_the_prolog_and_what_a_failure_does(script, steps, options):
    run_project(script, steps, **options)
