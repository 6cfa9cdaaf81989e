"""With five plugin kinds in one job, no sequence of commands leaves a job stuck or a resource allocated."""

from collections import Counter

from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.cluster.scenario_steps import CRASH, RESTART, as_root, run, run_steps, sleep
from tests.plugins.burst_buffer.project import LOGGING_HOOKS as BUFFER_HOOKS
from tests.plugins.hres.project import QUIET_HOOKS, TREE, resource
from tests.plugins.proctrack.project import LOGGING_HOOKS as CONTAINER_HOOKS
from tests.support import events_of
from workbench.trace import events as ev

CONF = """BurstBufferType=burst_buffer/lua
SwitchType=switch/lua
ProctrackType=proctrack/lua
TaskPlugin=task/lua
SlurmctldParameters=switch_timeout=20,switch_retries=1
SchedulerParameters=requeue_delay=10
"""
# A job's `--network` and `fail` argument name the hook that fails for it. Controller hooks take no
# time, because a crash in the middle of one loses or repeats it on a real cluster too.
FILES = {
    "resources.yaml": resource("one", cycle=20) + resource("tree", mode=3, layers=TREE),
    "hres.lua": QUIET_HOOKS
    + """local function code(prep, hook) return prep.plugin_args.fail == hook and -1 or 0 end
        function hres_controller_job_prerun(_, job, prep)
            if prep.plugin_args.fail == "remote" and prep.name == "tree" then return 7500 end
            if code(prep, "prerun") == 0 then T("open", prep.name, job.sluid) end
            return code(prep, "prerun")
        end
        function hres_controller_job_revoke(_, job, prep) T("close", prep.name, job.sluid) end
        hres_controller_job_epilog = hres_controller_job_revoke
        function hres_controller_job_async_prerun(_, _, prep) sleep(4) return code(prep, "async") end
        function hres_node_job_prolog(prep) sleep(1) return code(prep, "prolog") end
        function hres_node_task_prolog(prep) return code(prep, "task") end
        function hres_node_job_epilog(prep) sleep(1) return code(prep, "epilog") end
        function hres_maintenance(_, layers) layers[1].down = layers[1].total == 3 end""",
    "burst_buffer.conf": "Flags=TeardownFailure",
    "burst_buffer.lua": BUFFER_HOOKS
    + """for _, name in ipairs {"data_in", "pre_run", "data_out"} do
            does[name] = function(_, _, _, _, info) sleep(2) return info.network == name and 1 or 0 end
        end""",
    "switch.lua": """function slurm_switch_block_job_complete() return true end
        function slurm_switch_job_start(job)
            sleep(job.network == "slow" and 99 or 3) return job.network == "start" and 1 or 0, {}
        end
        function slurm_switch_job_complete(job) sleep(2) return job.network == "again" and 11 or 0 end""",
    "proctrack.lua": CONTAINER_HOOKS + "does.wait = function() sleep(1) end does.signal = does.wait",
    "task.lua": "function task_pre_setuid() sleep(1) end",
}

FAILURES = "prerun remote async prolog task epilog data_in pre_run data_out slow start again".split()  # noqa: SIM905


def submission(options="", fail="none", wants=("one", "tree")):
    request = ",".join(f"{name}:2[fail={fail}]" for name in wants)
    return run(f"sbatch {options} --network={fail} -L {request} job.sh", exit="any")


submissions = st.builds(
    submission,
    st.sampled_from(["", "-N 2", "--no-requeue", "-a 1-2"]),
    st.just("none") | st.sampled_from(FAILURES),
    st.sampled_from([("one",), ("tree",), ("one", "tree")]),
)
VERBS = [
    "scancel",
    "scancel --hurry",
    *map("scontrol {}".format, ("requeue", "hold", "release", "suspend", "resume")),
]
BY_ADMIN = [
    "scontrol reconfigure",
    "scontrol update NodeName=n1 State=DOWN Reason=test",
    "scontrol update NodeName=n[1-2] State=RESUME",
    "scontrol update HRESName=one LayerName=all Count=3",
    "scontrol update HRESName=tree LayerName=left DisableLayer=true",
]
commands = st.builds("{} {}".format, st.sampled_from(VERBS), st.integers(1, 3)) | st.sampled_from(BY_ADMIN)
events = st.one_of(
    submissions,
    commands.map(lambda line: as_root(line, exit="any")),
    st.sampled_from([RESTART, CRASH, {"fail_node": "n2"}]),
)
moments = st.tuples(st.sampled_from([0, 0.5, 2, 3.5, 5, 7, 9, 12, 16, 30]).map(sleep), events)


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(
    st.lists(submissions, min_size=1, max_size=3),
    st.lists(moments, min_size=2, max_size=8),
    st.sampled_from(["", "PrologFlags=Contain"]),
    st.integers(0, 9),
)
@example([submission()], [(sleep(7), CRASH)], "", 0)  # In the async prerun, pre_run and the setup at once.
def test_all_resources_are_released(first, then, flags, seed):
    ending = [sleep(40), as_root("scancel -u alice"), sleep(150), run("squeue -h", stdout="")]
    steps = [*first, *(step for moment in then for step in moment), *ending, {"until_idle": True}]
    trace = run_steps(FILES, steps, CONF + flags, "#BB_LUA pool=fast capacity=4K\nsrun sleep 4", seed=seed)

    still_open = Counter()
    for line in events_of(trace, ev.Logged):
        verb, _, key = line.text.removeprefix("lua: T ").partition(" ")
        if verb in ("open", "close"):
            still_open[key] += 1 if verb == "open" else -1
            assert still_open[key] in (0, 1), line
    assert not +still_open
    used = {(event.resource, event.layer): event.used for event in events_of(trace, ev.LayerChanged)}
    assert set(used.values()) == {0}
    assert len(events_of(trace, ev.CallStarted)) == len(events_of(trace, ev.CallEnded))


def test_a_job_runs_again_after_a_crash_interrupts_three_plugins():
    steps = [submission(), sleep(7), CRASH, {"until": {"job": 1, "state": "COMPLETED", "within": 100}}]
    run_steps(FILES, steps, CONF, "#BB_LUA\nsleep 1")
