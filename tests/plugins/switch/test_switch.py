"""switch/lua: setup, teardown, restarts, and the hooks in slurmstepd."""

import pytest

from tests.cluster.scenario_steps import (
    CRASH,
    RESTART,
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
from tests.plugins.switch.project import complete_hook, run_project, start_hook

SUBMIT, ONCE = run("sbatch --network=blue job.sh"), run("sbatch --network=blue --no-requeue job.sh")
SRUN = "srun --network=blue true"
DONE = until("COMPLETED")
DRAINED = node_is("drained Switch job complete failed")
HOLDS = "function slurm_switch_block_job_complete() return 0 end "
EDIT = copy("edit.lua", "switch.lua")


@pytest.mark.parametrize(
    ("body", "message", "teardowns"),
    [
        ("return 1, {}", "", 0),
        ('error("boom")', "LUA_ERRRUN", 0),
        ("", "error: switch/lua: slurm_switch_job_start(): non-numeric return code", 0),
        ("return 0, {print}", "slurm_switch_job_start(): failed to parse return", 1),
        (
            "local t = {} for i = 1, 32769 do t[i] = i end return 0, t",
            "jobinfo is too large or too deeply",
            1,
        ),
        ("os.exit(3)", "slurm_switch_job_start(): bad setup response for JobId=1, exit status 3", 1),
    ],
)
def test_a_failed_setup_is_logged_and_torn_down_if_needed(body, message, teardowns):
    ending = [until("CANCELLED"), sleep(1), shows("Reason=switch_setup_failed"), node_is("idle none")]
    run_project(
        start_hook(body), [ONCE, *ending, has(message or "T start;"), count("T complete nil;", teardowns)]
    )


@pytest.mark.parametrize(
    ("body", "message", "node"),
    [
        ("return -1", "slurm_switch_job_complete: reported failure (-1), Enforced", DRAINED),
        (
            'error("boom", 0)',
            "switch/lua: /etc/slurm/switch.lua: slurm_switch_job_complete failed: boom",
            DRAINED,
        ),
        ("sleep(500)", "switch completion did not report within", DRAINED),
        ("return 5", "slurm_switch_job_complete: reported failure (5), Not enforced", node_is("idle none")),
        (
            "return false",
            "slurm_switch_job_complete: non-numeric return code, assuming success",
            node_is("idle none"),
        ),
    ],
)
@pytest.mark.parametrize("mode", ["", HOLDS], ids=["free", "held"])
def test_a_failed_teardown_is_logged_and_can_drain_the_node(mode, body, message, node):
    run_project(mode + complete_hook(body), [SUBMIT, sleep(130), still("COMPLETED"), has(message), node])


@cases(
    case(
        "a failed setup requeues without limit, each time under a new sluid",
        start_hook(
            'local path = "/tmp/" .. job.sluid T((io.open(path))) io.open(path, "w"):close() return -1'
        ),
        SUBMIT,
        sleep(950),
        count("T nil;", 7),
        shows("Restarts=7", "Priority=1"),
    ),
    case(
        "every hook is optional",
        "",
        EDIT,
        run(SRUN),
        lacks("error"),
        files={"edit.lua": ""},
    ),
    case(
        "a broken edit fails the next setup, and the next start of slurmctld",
        "",
        EDIT,
        ONCE,
        until("CANCELLED"),
        RESTART,
        has("error: switch/lua: /etc/slurm/switch.lua: ", "fatal: Can't find plugin for switch/lua"),
        fails("squeue"),
        files={"edit.lua": "if"},
    ),
    case(
        "a free node starts the next job during the teardown",
        complete_hook("sleep(20) return -1"),
        run("sbatch -N 2 --exclusive --network=blue job.sh"),
        run("sbatch --wrap 'sleep 100'"),
        until("RUNNING", job=2, within=30),
        sleep(25),
        has("switch teardown failed for", "drained n[1-2] after a failed switch teardown"),
        node_is("draining Switch job complete failed"),
    ),
    case(
        "switch_drain_on_failure=no frees the nodes",
        HOLDS + complete_hook("return -1"),
        SUBMIT,
        DONE,
        has("switch teardown failed for"),
        lacks("drained"),
        node_is("idle none"),
        parameters="switch_drain_on_failure=no",
    ),
    case(
        "a job that ends during a setup that never reports is torn down at the deadline",
        start_hook("sleep(500)") + complete_hook("sleep(10) return 0"),
        SUBMIT,
        until("CONFIGURING"),
        run("scancel 1"),
        sleep(60),
        still("COMPLETING"),
        has("setup of JobId=1 was cut off", "T complete nil;"),
        until("CANCELLED", within=10),
    ),
    case(
        "a setup without a jobinfo frees the nodes of a job that has ended",
        start_hook("sleep(10) return 0"),
        SUBMIT,
        until("CONFIGURING"),
        run("scontrol requeue 1"),
        still("COMPLETING"),
        until("PENDING", within=11),
        lacks("T complete"),
        DONE,
    ),
    case(
        "a setup that reports after its deadline is undone",
        "",
        ONCE,
        sleep(110),
        shows("Reason=switch_setup_timed_out"),
        has("T complete nil;", "T complete 7;", "tore down the late setup of JobId=1"),
        conf="SwitchParameters=workbench_report_delay=100",
    ),
    case(
        "a crash while an ended job waits for its setup abandons the setup",
        start_hook("sleep(30) return 0, {vni = 7}"),
        SUBMIT,
        until("CONFIGURING"),
        run("scancel 1"),
        CRASH,
        until("CANCELLED", within=5),
        count("T start;", 1),
        has("T complete nil;"),
    ),
    case(
        "a restart forgets a teardown that holds no nodes",
        complete_hook("sleep(30) return -1"),
        SUBMIT,
        DONE,
        RESTART,
        sleep(100),
        count("T complete", 1),
        node_is("idle none"),
    ),
    case(
        "a restart resets the retry count",
        HOLDS + complete_hook("return slurm.EAGAIN"),
        SUBMIT,
        until("COMPLETING"),
        sleep(1),
        RESTART,
        DONE,
        count("T complete 7;", 3),
        DRAINED,
        parameters="switch_retries=1",
    ),
    case(
        "a teardown that cannot be repeated drains the nodes",
        HOLDS + complete_hook("sleep(30) return 0"),
        SUBMIT,
        until("COMPLETING"),
        copy("plain.conf", "slurm.conf"),
        RESTART,
        until("COMPLETED", within=5),
        has("had unresolved switch cleanup"),
        DRAINED,
        files={"plain.conf": "NodeName=n[1-2] CPUs=4\nPartitionName=main Nodes=n[1-2] Default=YES\n"},
    ),
    case(
        "log lines name the hook and the job",
        'T("top") function slurm_switch_setup_special_steps() T("load") end '
        + start_hook('print(job.network, job.nodes) slurm.log_user("hi") slurm.log_error("bad") return 0'),
        run(SRUN),
        has("switch/lua: T top;", "switch/lua: slurm_switch_setup_special_steps: T load;"),
        has(
            "slurm_switch_job_start JobId=1: blue\tn1",
            "JobId=1: user message: hi",
            "error: switch/lua: slurm_switch_job_start JobId=1: bad",
        ),
    ),
)
def test_hooks_in_slurmctld(script, steps, options):
    run_project(script, steps, **options)


STEP_FUNCTIONS = """for _, name in ipairs {"preinit", "init", "postfini"} do
    _G["slurm_switch_step_" .. name] = function(step, info)
        calls = (calls or 0) + 1
        T(name, calls, step.job_id, step.partition, info.vni)
        info.vni = 0
        if does and does[name] then return does[name]() end
        return 0
    end
end """
INTERCONNECT = "task 0 launch failed: Error configuring interconnect"


def step_hook(name, body):
    return STEP_FUNCTIONS + f"does = {{{name} = function() {body} end}} "


@cases(
    case(
        "one state for each step and node, with copies of a jobinfo that outlives a crash",
        STEP_FUNCTIONS,
        run("sbatch -N 2 --network=blue job.sh"),
        until("RUNNING"),
        CRASH,
        DONE,
        *(count(f"T {call} 1 main 7;", 2) for call in ("preinit 1", "init 2", "postfini 3")),
        count("T init", 2),
        job="sleep 5\nsrun true",
    ),
    case(
        "setup_special_steps adds only step_init to the batch step",
        STEP_FUNCTIONS + "function slurm_switch_setup_special_steps() return 0 end",
        SUBMIT,
        DONE,
        has("T init 1 1 nil 7;"),
        lacks("T preinit", "T postfini"),
    ),
    case(
        "a failed init of the batch step drains the node",
        step_hook("init", "return -1") + "function slurm_switch_setup_special_steps() return true end",
        ONCE,
        until("FAILED"),
        node_is("drained batch job complete failure"),
    ),
    case(
        "a failed preinit skips postfini",
        step_hook("preinit", "return -1"),
        run(SRUN, exit="any", stderr_has=[INTERCONNECT]),
        has("error: job_manager: exiting abnormally: Error configuring interconnect"),
        lacks("T init", "T postfini"),
    ),
    case(
        "a failed init does not skip postfini",
        step_hook("init", "return -2"),
        run(SRUN, exit="any", stderr_has=[INTERCONNECT]),
        sleep(1),
        has("slurm_switch_step_init: reported failure (-2), Enforced", "T postfini"),
        node_is("idle none"),
    ),
    case(
        "the step continues after a Lua error",
        step_hook("preinit", "error()"),
        run(SRUN),
        has("LUA_ERRRUN", "T init"),
    ),
    case(
        "EAGAIN from a step hook is an ordinary positive code",
        step_hook("init", "return slurm.EAGAIN"),
        run(SRUN),
        has("(11), Not enforced"),
    ),
    case(
        "a failed postfini drains the node",
        step_hook("postfini", "return -1"),
        run(SRUN),
        DONE,
        has("error: switch_g_job_postfini: "),
        node_is("drained switch_g_job_postfini failed"),
    ),
    case(
        "an edit during a step creates a new Lua state",
        STEP_FUNCTIONS,
        SUBMIT,
        sleep(8),
        EDIT,
        DONE,
        has("T init 2 ", "T postfini 1 "),
        files={"edit.lua": STEP_FUNCTIONS},
        job="srun sleep 20",
    ),
    case(
        "init sets variables, but not Slurm's own",
        step_hook("init", 'return 0, {A = "a", B = 2, C = true, D = false, E = {}, SLURM_JOB_ID = "x", "y"}'),
        run("srun --export=ALL,D=d --network=blue true"),
        has("T a 2 1 nil nil 1;"),
        has("ignoring non-string name of type number", "skipping E, unsupported value or type: table"),
        conf="TaskPlugin=task/lua",
        files={
            "task.lua": "function task_pre_launch(_, _, e) T(e.A, e.B, e.C, e.D, e.E, e.SLURM_JOB_ID) end"
        },
    ),
)
def test_hooks_in_slurmstepd(script, steps, options):
    run_project(script, steps, **options)


@cases(
    case(
        "job_test keeps the job pending",
        'function workbench_switch_job_test() return 1, "no vni" end',
        SUBMIT,
        sleep(5),
        run("squeue -h -o '%T %r'", stdout="PENDING no vni"),
    ),
    case(
        "the synchronous teardown replaces job_complete, and holds the nodes after EAGAIN",
        """function workbench_switch_job_complete_sync()
            tries = (tries or 0) + 1 T(tries) return tries < 2 and slurm.EAGAIN end""",
        SUBMIT,
        DONE,
        has("T 2;"),
        lacks("T complete"),
    ),
    case(
        "a stepinfo is built, attached to and completed",
        """function workbench_switch_stepinfo_build(_, info) return 0, {vni = info.vni + 1} end
        function workbench_switch_task_attach(_, info, task) T(info.vni) return -task.global_id end
        function workbench_switch_step_complete(_, info, nodes) T(info.vni, nodes) end""",
        fails("srun -N 2 --network=blue true", "task 1: Exited with exit code 1"),
        sleep(1),
        has("T 8;", "error: Unable to attach to interconnect: ", "T 8 n[1-2];"),
    ),
)
def test_hooks_that_only_the_workbench_has(script, steps, options):
    run_project(script, steps, **options)
