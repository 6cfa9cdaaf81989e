"""A buffer's states under failures, cancels and restarts."""

from tests.cluster.scenario_steps import (
    CRASH,
    RESTART,
    as_root,
    case,
    cases,
    count,
    has,
    lacks,
    node_is,
    run,
    shows,
    sleep,
    still,
    until,
)
from tests.plugins.burst_buffer.project import SUBMIT, buffer_is, burst_has, run_project

DONE = until("COMPLETED", within=400)
CANCEL, HURRY = run("scancel 1"), run("scancel --hurry 1")
EMPTY = burst_has("UsedSpace=0\n  Flags")


def slow(function, seconds=30):
    return f'does.{function} = function() sleep({seconds}) T("{function} ends") end '


def failing(function, results='1, "why"'):
    return f"does.{function} = function() return {results} end "


@cases(
    case("the code 256 from a child process counts as success", failing("setup", 256), SUBMIT, DONE),
    case(
        "a child's output comes before its response",
        'does.data_in = function() io.write("a") io.stderr:write("b") return 257, 5 end',
        SUBMIT,
        until("PENDING", "BurstBufferOperation"),
        has("slurmscriptd: error: _run_script: JobId=1 slurm_bb_data_in exit status 1:0"),
        has("error: slurm_bb_data_in for JobId=1 failed, status=1, response=ab5."),
        shows(
            "Reason=burst_buffer/lua:_JobHeldAdmin:_slurm_bb_data_in_failed:_ab5",
            " burst_buffer/lua: slurm_bb_data_in: ab5",
        ),
        CANCEL,
        sleep(1),
        has("T job_teardown 1 true;"),
        EMPTY,
    ),
    case(
        "a Lua error gives no response",
        'does.setup = function() error("boom", 0) end',
        SUBMIT,
        sleep(5),
        has(
            "error: /etc/slurm/burst_buffer.lua: boom",
            "slurm_bb_setup for JobId=1 failed, status=255, response=.",
        ),
    ),
    case(
        "BUSY counts only as the whole response of a test hook",
        failing("data_in", '0, "BUSY"') + 'does.test_data_in = function() print("x") return 0, "BUSY" end',
        SUBMIT,
        until("RUNNING", within=10),
    ),
    case(
        "a timeout of 0 means no limit",
        slow("setup", 400),
        SUBMIT,
        until("RUNNING", within=410),
        settings="OtherTimeout=0",
    ),
    case(
        "a failed paths hook holds the job and keeps the buffer, even after a restart",
        failing("paths"),
        SUBMIT,
        until("PENDING", "JobHeldAdmin"),
        has(
            "error: paths for JobId=1 failed", "error: bb_g_job_begin(JobId=1): Burst Buffer request invalid"
        ),
        shows("Reason=JobHeldAdmin "),
        RESTART,
        sleep(1),
        buffer_is("pre-run"),
        lacks("T job_teardown", "why"),
        CANCEL,
        sleep(1),
        has("T job_teardown 1 true;"),
    ),
    case(
        "pre_run requeues even with --no-requeue, each update retries it, and its fourth failure holds",
        failing("pre_run"),
        run("sbatch --no-requeue job.sh"),
        *[sleep(200), run("scontrol update JobId=1 Comment=again")] * 3,
        sleep(200),
        count("T pre_run 1;", 4),
        count("T job_teardown 1 true;", 4),
        shows("JobState=PENDING", "Priority=0", "Restarts=0", " burst_buffer/lua: pre_run: why"),
    ),
    case(
        "TeardownFailure ends a failed stage-out",
        failing("data_out"),
        SUBMIT,
        DONE,
        sleep(1),
        has("slurm_bb_data_out for JobId=1 failed, status=1, response=why.", "T job_teardown 1 false;"),
        shows(
            "Priority=0",
            "ExitCode=0:0",
            "Reason=burst_buffer/lua:_JobHeldAdmin:_slurm_bb_data_out_failed:_why",
        ),
        buffer_is("complete"),
        EMPTY,
        settings="Flags=TeardownFailure",
    ),
    case(
        "the node is free during the stage-out, and a dependent waits for the teardown",
        slow("post_run") + slow("job_teardown"),
        SUBMIT,
        run("sbatch -d afterburstbuffer:1 --wrap 'sleep 100'"),
        until("STAGE_OUT"),
        node_is("idle none"),
        run("squeue -h -j 1 -o %r", stdout="burst_buffer/lua: Stage-out in progress"),
        buffer_is("post-run"),
        DONE,
        buffer_is("teardown"),
        sleep(25),
        still("PENDING", "Dependency", 2),
        until("RUNNING", job=2, within=10),
    ),
    case(
        "a requeued job stages out and in again",
        slow("data_out"),
        SUBMIT,
        until("RUNNING"),
        run("scontrol requeue 1"),
        until("STAGE_OUT", within=5),
        buffer_is("staging-out"),
        DONE,
        has("T post_run 1;", "T job_teardown 1 false;", "T setup 1;", "T post_run 1;"),
        count("T job_process", 1),
    ),
)
def test_failures_and_endings(script, steps, options):
    run_project(script, steps, **options)


@cases(
    case(
        "staged in",
        "",
        run("sbatch -N 2 --exclusive --wrap 'sleep 100'"),
        SUBMIT,
        sleep(10),
        run("scancel 2"),
        sleep(1),
        has("T job_teardown 2 true;"),
        buffer_is("complete", 2),
        lacks("terminated by slurmctld"),
    ),
    case(
        "in pre_run",
        slow("pre_run"),
        SUBMIT,
        until("CONFIGURING"),
        CANCEL,
        sleep(40),
        has("slurm_bb_pre_run for JobId=1 terminated by slurmctld", "T job_teardown 1 true;"),
        lacks("T pre_run ends", "T post_run"),
        still("CANCELLED"),
        node_is("idle none"),
    ),
    case(
        "in the stage-out, without and with hurry",
        slow("data_out"),
        SUBMIT,
        until("STAGE_OUT"),
        run("scancel 1", exit="any"),
        sleep(1),
        still("STAGE_OUT"),
        HURRY,
        until("COMPLETED", within=1),
        sleep(40),
        has("T job_teardown 1 true;", "T data_out ends;", "T test_data_out 1;", "T job_teardown 1 false;"),
        EMPTY,
    ),
    case(
        "in the teardown of an ended job",
        slow("job_teardown"),
        SUBMIT,
        DONE,
        run("scancel --hurry 1", exit="any"),
        sleep(40),
        count("T job_teardown 1 ", 1),
        has("T job_teardown ends;"),
    ),
    case(
        "in the teardown of a pending job",
        failing("setup") + slow("job_teardown"),
        SUBMIT,
        sleep(10),
        CANCEL,
        sleep(40),
        has("slurm_bb_job_teardown for JobId=1 terminated by slurmctld"),
        EMPTY,
        settings="Flags=TeardownFailure",
    ),
)
def test_a_cancel_in_each_buffer_state(script, steps, options):
    run_project(script, steps, **options)


@cases(
    case(
        "pre-run",
        slow("pre_run"),
        lacks("Recovered"),
        SUBMIT,
        until("CONFIGURING"),
        RESTART,
        still("CONFIGURING"),
        DONE,
        has(
            "Recovered JobId=1 Assoc=0",
            "Recovered buffer Name:1 User:1000 Pool:fast Size:4096",
            "Recovered state of 1 burst",
        ),
        has("Recovered state of 1", "T paths 1;", "T pre_run 1;"),
        count("T pre_run ends;", 1),
    ),
    case(
        "a failed stage-out",
        failing("test_data_out"),
        SUBMIT,
        until("STAGE_OUT"),
        sleep(40),
        CRASH,
        sleep(1),
        count("T post_run 1;", 2),
    ),
    case(
        "a hurried teardown",
        slow("job_teardown"),
        SUBMIT,
        until("RUNNING"),
        HURRY,
        sleep(1),
        RESTART,
        sleep(40),
        has("T job_teardown 1 true;", "T job_teardown 1 false;"),
        EMPTY,
    ),
    case(
        "a failed stage-in",
        "does.setup = function() return os.time() % 3600 < 10 and 1 or 0 end",
        SUBMIT,
        sleep(10),
        as_root("scontrol release 1"),
        RESTART,
        until("PENDING", "BeginTime", within=5),
        DONE,
        has("T job_teardown 1 true;", "T setup 1;"),
    ),
)
def test_a_restart_in_each_buffer_state(script, steps, options):
    run_project(script, steps, **options)


def test_afterburstbuffer_does_not_wait_for_an_array_task_that_was_cancelled_before_it_had_a_buffer():
    steps = [
        run("sbatch --hold -a 1-2 job.sh"),
        run("sbatch -d afterburstbuffer:1_1 --wrap 'sleep 100'"),
        run("scancel 1_1"),
        until("RUNNING", job=2),
    ]
    run_project("", steps)
