"""proctrack/lua inside a current slurmstepd."""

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
    sleep,
    still,
    until,
)
from tests.plugins.proctrack.project import hook_body, run_project

SUBMIT, DONE = run("sbatch job.sh"), until("COMPLETED")


@pytest.mark.parametrize(
    ("ending", "line"),
    [
        ("if", "error: lua: /etc/slurm/proctrack.lua: "),
        ('error("boom", 0)', "error: proctrack/lua: /etc/slurm/proctrack.lua: boom"),
        ("proctrack_g_find = nil", "proctrack.lua: missing required function proctrack_g_find"),
        ("return 1", "slurmd initialization failed"),
    ],
)
def test_a_script_that_does_not_load_keeps_slurmd_from_starting(ending, line):
    run_project(ending, [SUBMIT, sleep(5), has(line), still("PENDING")])


def test_a_node_whose_slurmd_cannot_start_gets_no_job_after_resume():
    resume = {"run": "scontrol update NodeName=n1 State=RESUME", "user": "root"}

    def state_is(text):
        return {"run": "scontrol show node n1", "stdout_has": [f"State={text} "]}

    steps = [SUBMIT, resume, sleep(100), state_is("IDLE+NOT_RESPONDING"), still("PENDING")]
    run_project("return 1", [*steps, sleep(210), state_is("DOWN+NOT_RESPONDING")])


@cases(
    case(
        "all of a step's hooks run in one Lua state",
        hook_body("create", "mine = 9 return 5") + hook_body("destroy", "T(mine)"),
        run("srun -n 2 true"),
        has(
            "proctrack.lua: T create;",
            "job->cont_id = 5 (5)",
            "T add;",
            "T add;",
            "T get_pids;",
            "T signal 9;",
        ),
        has("T signal 9;", "T wait;", "T destroy 5;", "T 9;"),
        count("T signal", 1),
        lacks("T find", "T has_pid"),
    ),
    case(
        "hooks receive the job table",
        hook_body(
            "add",
            """T(("%d %d %d %d %d %d %d %d %d"):format(job.jobid, job.stepid, job.nodeid, job.nnodes,
                job.ntasks, job.node_tasks, job.cpus_per_task, job.uid, job.mem),
                job.JobCPUs, job.StepCPUs, job.cwd, job.pgid == pid)""",
        ),
        run("sbatch -N 2 -n 2 -c 2 --mem=300 job.sh"),
        DONE,
        has("T 1 4294967291 0 ", "T 1 0 1 2 2 1 2 1000 300 0-1 0-1 /etc/slurm true;"),
        job="srun true",
    ),
    case(
        "the slurm table has only a few names",
        hook_body(
            "create",
            "T(slurm.log_debug3, slurm.to_json, slurm.NO_VAL) slurm.log(9, 'x') return 5",
        ),
        run("srun true"),
        has("T nil nil nil;", "debug3: proctrack.lua: x"),
        conf="SlurmdDebug=debug3",
    ),
    case(
        "false from create is the id 0, for which wait is not called",
        hook_body("create", "return false"),
        run("srun true"),
        has("T add;", "T destroy 0;"),
        lacks("T signal", "T wait"),
    ),
    case(
        "slurm.ERROR from create is an id",
        hook_body("create", "return slurm.ERROR"),
        run("srun true"),
        has("T wait;"),
    ),
    case(
        "a Lua error in create fails only the srun step",
        hook_body("create", 'if job.stepid == 0 then error("boom", 0) end return 5'),
        SUBMIT,
        DONE,
        has(
            "error: proctrack/lua: /etc/slurm/proctrack.lua: proctrack_p_create: boom",
            "error: proctrack_g_create: ",
        ),
        has("exiting abnormally: Slurmd could not set up environment for batch job", "T destroy 0;"),
        node_is("idle none"),
        job="srun true\ntrue",
    ),
    case(
        "a Lua error in add aborts the step after five calls, and the container is emptied",
        hook_body("add", 'error("boom", 0)'),
        run("srun true", exit="any", stderr_has=["error: task 0 launch failed: Slurmd could not execve job"]),
        count("error: running lua function 'proctrack_p_add': boom", 5),
        has("error: proctrack_g_add: ", "T signal 9;", "T wait;", "T destroy 5;"),
    ),
    case(
        "get_pids must return a table",
        hook_body("get_pids", "return 0"),
        run("srun true"),
        has("error: proctrack/lua: proctrack_p_get_pids: function should return a table", "T signal 9;"),
    ),
    case(
        "a cancel signals each step",
        "",
        SUBMIT,
        sleep(5),
        run("scancel 1"),
        until("CANCELLED"),
        has("T signal 18;", "T signal 15;", "T get_pids;", "T signal 9;"),
        count("T signal 15;", 2),
        job="srun sleep 20",
    ),
    case(
        "a signal to the batch script bypasses the plugin",
        "",
        SUBMIT,
        sleep(5),
        run("scancel --batch --signal=USR1 1"),
        sleep(1),
        lacks("T signal 10;"),
    ),
    case(
        "a signal to a step reaches the plugin",
        "",
        SUBMIT,
        sleep(5),
        run("scancel --signal=USR1 1.0"),
        sleep(1),
        count("T signal 10;", 1),
        job="srun sleep 20",
    ),
    case(
        "a wait hook that takes too long drains the node",
        hook_body("wait", "sleep(100)"),
        SUBMIT,
        sleep(40),
        node_is("drained Kill task failed (JobId=1 StepId=batch)"),
        conf="UnkillableStepTimeout=10",
    ),
    case(
        "a step never reloads, and the next one loads the edit",
        "",
        SUBMIT,
        sleep(5),
        copy("edit.lua", "proctrack.lua"),
        DONE,
        has("fatal: Couldn't load all plugins", "T destroy 5;"),
        files={"edit.lua": "if"},
        job="sleep 5\nsrun true\ntrue",
    ),
    case(
        "the extern step adopts a login only if add finally returns 0",
        hook_body("add", "return job.stepid == 4294967292 and 1") + hook_body("get_pids", "return {77}"),
        SUBMIT,
        sleep(5),
        fails("pam_slurm_adopt n1"),
        run("scontrol listpids 1.extern", stdout_has=["77 "]),
        DONE,
        count("T destroy 5;", 2),
        conf="PrologFlags=Contain",
    ),
    case(
        "0 from has_pid counts as true",
        hook_body("has_pid", "return 0"),
        SUBMIT,
        sleep(5),
        run("scontrol pidinfo 1", stdout_has=["JobId=1 "]),
    ),
)
def test_container_hooks_are_called_and_their_results_applied(script, steps, options):
    run_project(script, steps, **options)
