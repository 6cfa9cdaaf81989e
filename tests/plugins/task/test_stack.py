"""The stack of Lua task plugins."""

import re

import pytest

from tests.cluster.scenario_steps import (
    case,
    cases,
    copy,
    count,
    fails,
    has,
    lacks,
    node_is,
    run,
    shows,
    sleep,
    still,
    until,
)
from tests.plugins.hres.project import QUIET_HOOKS, resource
from tests.plugins.task.project import hook_body, run_project
from tests.support import events_of
from workbench.trace.events import Printed

SUBMIT, DONE = run("sbatch job.sh"), until("COMPLETED")


@cases(
    case(
        "scripts are called in reverse alphabetical order, in the closing hooks too",
        "",
        run("srun true"),
        has("T pin pre_setuid", "T audit pre_setuid", "T pin post_step", "T audit post_step"),
        plugins="lua:audit,task/affinity,task/lua:pin",
    ),
    case(
        "listing task/none disables all task plugins",
        "",
        run("srun true"),
        lacks("T "),
        plugins="task/lua,task/none",
    ),
    case(
        "the first failure skips the later scripts, but each gets post_step",
        hook_body("pre_setuid", "return 1"),
        run("srun true", exit="any", stderr_has=["error: task 0 launch failed: Slurmd could not execve job"]),
        has(
            "error: task_g_pre_setuid: task/lua:pin: Operation not permitted",
            "one of task_p_pre_setuid functions",
        ),
        has("T audit post_step"),
        lacks("T audit pre_setuid", "post_term"),
        plugins="task/lua:audit,task/lua:pin",
    ),
    case(
        "a script that does not load keeps slurmd from starting",
        "if",
        SUBMIT,
        sleep(5),
        has("error: cannot create task context for task/lua"),
        still("PENDING"),
    ),
    case(
        "a later load failure aborts the batch step, which drains and requeues",
        "",
        copy("edit.lua", "task.lua"),
        SUBMIT,
        sleep(5),
        has("error: slurmd error running JobId=1"),
        node_is("drained batch job complete failure"),
        shows("JobState=PENDING", "Restarts=1", "Priority=1"),
        files={"edit.lua": "if"},
    ),
    case(
        "after a Lua error in pre_launch_priv no task starts",
        hook_body("pre_launch_priv", 'if task.local_id == 1 then error("boom", 0) end'),
        run("srun -n 2 true", exit="any", stderr_has=["task 0 launch failed", "task 1 launch failed"]),
        has("error: task/lua: task_pre_launch_priv: boom", "error: task_g_set_affinity: ", "post_step"),
        lacks("pre_launch normal", "post_term", "task_g_pre_launch_priv"),
    ),
    case(
        "hooks receive the step and task tables",
        hook_body("pre_launch", 'T(output("id -u"), env.SLURM_PROCID, seen) seen = 1')
        + hook_body(
            "post_term",
            "T(step.step_id, step.user_name, step.node_name, step.node_id, step.num_nodes, step.num_tasks,"
            " step.node_tasks, step.job_mem, step.step_mem, step.cpu_bind, task.local_id, task.global_id,"
            " task.exit_code, task.signal)",
        ),
        run("srun -N 2 -n 6 --mem=300 --cpu-bind=cores false", exit=1),
        has("T 1000 5 nil;", "T 0 alice n2 1 2 6 2 300 300 cores 1 5 1 0;"),
    ),
    case(
        "post_term sees the signal",
        hook_body("post_term", "T(task.exit_code, task.signal)"),
        SUBMIT,
        sleep(5),
        run("scancel 1"),
        until("CANCELLED"),
        has("T 0 15;"),
    ),
    case(
        "step_mem is the memory that the step requested",
        hook_body("post_step", "T(step.job_mem, step.step_mem)"),
        run("salloc --mem=300 srun --mem=100 true"),
        has("T 300 100;"),
    ),
    case(
        "ENOMEM from post_term marks the step as out of memory",
        hook_body("post_term", "return slurm.ENOMEM"),
        SUBMIT,
        until("OUT_OF_MEMORY"),
    ),
    case(
        "srun reports a task that ran out of memory once, and exits with 1",
        hook_body("post_term", "return slurm.ENOMEM"),
        run(
            "srun -N2 true",
            exit=1,
            stderr_has="srun: error: n1: task 0: Out Of Memory",
            stderr_lacks=["n2", "signal"],
        ),
        until("OUT_OF_MEMORY"),
    ),
    case(
        "running out of memory takes precedence over the exit status of another task",
        hook_body("post_term", "return task.local_id == 0 and slurm.ENOMEM or 768"),
        run("srun -n2 true", exit=1, stderr_has=["task 0: Out Of Memory", "task 1: Exited with exit code 3"]),
        until("OUT_OF_MEMORY"),
    ),
    case(
        "another code from post_term replaces a wait status of 0",
        hook_body("post_term", "return 768"),
        run("srun true", exit=3),
        run("srun false", exit=1),
    ),
    case(
        "the extern step calls task hooks",
        hook_body("add_pid", "return 1"),
        SUBMIT,
        sleep(5),
        fails("pam_slurm_adopt n1"),
        DONE,
        has("pre_setuid extern;", "add_pid", "post_term extern;", "post_step extern;"),
        lacks("request extern", "pre_launch extern", "pre_launch_priv extern"),
        conf="PrologFlags=Contain",
    ),
    case(
        "a script can reject a lower memory limit",
        hook_body("update_mem_limit", "T(task, env) return -1") + hook_body("post_step", "T(step.job_mem)"),
        run("sbatch --mem=300 job.sh"),
        sleep(5),
        run("scontrol update JobId=1 MinMemoryNode=200"),
        DONE,
        has("T 200 200;", "error: task_g_update_mem_limit: task/lua: Unspecified error", "T 300;"),
        conf="PrologFlags=Contain",
    ),
)
def test_task_hooks_are_called_and_their_results_applied(script, steps, options):
    run_project(script, steps, **options)


@pytest.mark.parametrize(
    ("flags", "order"),
    [("", ["batch_request", "T prolog"]), ("PrologFlags=Alloc", ["T prolog", "batch_request"])],
)
def test_the_job_prolog_follows_the_request_unless_it_runs_at_allocation(flags, order):
    prolog = 'function hres_node_job_prolog() sleep(1) T("prolog") end'
    files = {"resources.yaml": resource(), "hres.lua": QUIET_HOOKS + prolog}
    run_project(
        "", [run("sbatch -L qpu job.sh"), DONE, has(*order), count("T prolog", 1)], conf=flags, files=files
    )


@pytest.mark.parametrize(
    ("option", "results", "line"),
    [
        ("verbose,cores", '0, "0x0C"', "cpu-bind-cores=MASK - n1, task  0  0 [PID]: mask 0xc set"),
        ("verbose,cores", '-1, "c"', "cpu-bind-cores=MASK - n1, task  0  0 [PID]: mask 0xc set FAILED"),
        ("verbose", "0", "cpu-bind=NULL - n1, task  0  0 [PID]: mask 0xf"),
        ("verbose,none", "0", "cpu-bind=NONE - n1, task  0  0 [PID]: mask 0xf"),
        ("verbose,map_cpu:1", "0", "cpu-bind=MAP  - n1, task  0  0 [PID]: mask 0xf set"),
    ],
)
def test_verbose_cpu_bind_prints_the_mask(option, results, line):
    trace = run_project(
        hook_body("pre_launch_priv", f"return {results}"), [run(f"srun --cpu-bind={option} true", exit="any")]
    )
    assert [re.sub(r"\[\d+\]", "[PID]", event.text) for event in events_of(trace, Printed)] == [f"{line}\n"]
