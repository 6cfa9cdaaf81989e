"""A script that calls `os.exit` or makes Lua panic ends its process, with the consequences for jobs."""

import pytest

from tests.cli.support import workbench
from tests.cluster.scenario_steps import (
    RESTART,
    as_root,
    count,
    fails,
    has,
    lacks,
    node_is,
    run,
    run_steps,
    shows,
    sleep,
    still,
    until,
)
from tests.findings.scripts import hres, lint_hres, marked, places
from tests.plugins.hres.project import SUBMIT, resource, run_project
from tests.support import events_of
from workbench.plugins.proctrack.hooks import DECLARATION as PROCTRACK
from workbench.trace.events import CallEnded, CallStarted, DaemonChanged

CONTROLLER_IS_DOWN = run("scontrol ping", exit=1, stdout_has=["is DOWN"])
GUARD = 'setmetatable(_G, {__index = function(_, name) error("undeclared " .. name, 2) end})'
# As in strict.lua, which comes with Lua.
GUARD_THAT_ALLOWS_C = """setmetatable(_G, {__index = function(_, name)
    local caller = debug.getinfo(2, "S")
    if caller and caller.what ~= "C" then error("undeclared " .. name, 2) end
end})"""


def deaths(trace):
    """Check that each death has a finding at its line, and that no call is left running."""
    events = [event for event in events_of(trace, DaemonChanged) if event.failure]
    findings = {(problem.file, problem.line) for problem in trace.findings if problem.rule == "process-died"}
    assert findings == {(event.failure.place.file, event.failure.place.line) for event in events}
    assert sorted(call.call for call in events_of(trace, CallStarted)) == sorted(
        call.call for call in events_of(trace, CallEnded)
    )
    return [(event.daemon, event.state, event.failure.kind, event.failure.place.line) for event in events]


def exit_once(hook, status=1):
    """Return a hook that exits on line 2, the first time that it is called on a host."""
    return f"""function {hook}() if not io.open("/tmp/exited") then io.open("/tmp/exited", "w"):close()
        pcall(os.exit, {status}) end end"""


@pytest.mark.parametrize(
    "hook", ["controller_job_prerun", "controller_job_async_prerun", "controller_job_epilog"]
)
def test_slurmctld_stays_down_and_the_job_finishes_after_a_restart(hook):
    steps = [SUBMIT, sleep(60), CONTROLLER_IS_DOWN, RESTART, until("COMPLETED", within=300)]
    assert deaths(run_project(exit_once(f"hres_{hook}"), steps)) == [("slurmctld", "crashed", "exit", 2)]


@pytest.mark.parametrize("script", ["\nos.exit(0)", exit_once("hres_create_context")])
def test_an_exit_during_the_start_is_a_failed_start(script):
    assert deaths(run_project(script, [CONTROLLER_IS_DOWN])) == [("slurmctld", "refused", "exit", 2)]


def test_an_exit_during_a_reconfigure_ends_only_the_new_slurmctld():
    script = """function hres_create_context()
        if io.open("/tmp/started") then os.exit(1) end io.open("/tmp/started", "w"):close() end"""
    trace = run_project(
        script, [run("scontrol reconfigure", user="root", exit=1), SUBMIT, until("COMPLETED")]
    )
    assert deaths(trace) == [("slurmctld", "refused", "exit", 2)]
    (finding,) = trace.findings
    assert finding.message.endswith("The reconfigure fails, and the old slurmctld continues.")


def test_an_exit_during_the_shutdown_does_not_prevent_the_restart():
    trace = run_project(exit_once("hres_destroy_context"), [RESTART, SUBMIT, until("COMPLETED")])
    assert deaths(trace) == [("slurmctld", "crashed", "exit", 2)]


@pytest.mark.parametrize("lua", ["5.1", "5.3", "5.4"])
def test_a_guard_on_the_globals_aborts_slurmctld_unless_it_allows_calls_from_c(lua):
    steps = [
        SUBMIT,
        sleep(5),
        CONTROLLER_IS_DOWN,
        has("PANIC: unprotected error in call to Lua API (undeclared hres_"),
    ]
    trace = run_project(f"function hres_validate_args() end\n{GUARD}", steps, lua=lua)
    assert deaths(trace) == [("slurmctld", "crashed", "panic", 2)]
    assert not deaths(run_project(GUARD_THAT_ALLOWS_C, [SUBMIT, until("COMPLETED")], lua=lua))


def test_a_panic_while_layers_are_read_back_ends_the_maintenance_call():
    script = """function hres_maintenance(_, layers)
        setmetatable(layers[1], {__index = function() error("no") end}) end"""
    trace = run_project(script, [sleep(1), CONTROLLER_IS_DOWN], resource(cycle=5))
    assert deaths(trace) == [("slurmctld", "crashed", "panic", 2)]


def test_a_node_without_slurmd_is_set_down_after_slurmd_timeout():
    steps = [
        run("sbatch -w n1 -L qpu job.sh"),
        sleep(55),
        still("RUNNING"),
        node_is("mixed none"),
        fails("srun --jobid 1 true", "failed on node n1: Communication connection failure"),
        sleep(10),
        still("PENDING"),
        node_is("down* Not responding"),
        as_root("scontrol update NodeName=n1 State=RESUME"),
        until("COMPLETED"),
    ]
    trace = run_project(exit_once("hres_node_job_prolog"), steps, conf="SlurmdTimeout=60\n")
    assert deaths(trace) == [("slurmd", "crashed", "exit", 2)]


def set_node_state(state):
    return as_root(f"scontrol update NodeName=n1 State={state}")


def slurmd_states(hook, steps):
    """Run a job whose hook ends slurmd on n1, then the steps, and return the states of that slurmd."""
    steps = [run("sbatch -w n1 -L qpu job.sh"), sleep(10), *steps]
    trace = run_project(exit_once(hook), steps, conf="SlurmdTimeout=60\n")
    return [event.state for event in events_of(trace, DaemonChanged) if event.daemon == "slurmd"]


def test_only_the_first_resume_after_a_crash_records_that_slurmd_runs_again():
    steps = [sleep(60), set_node_state("RESUME"), {"fail_node": "n1"}, set_node_state("RESUME")]
    assert slurmd_states("hres_node_job_prolog", steps) == ["crashed", "running"]


def test_undraining_a_node_does_not_restart_its_slurmd():
    steps = [
        set_node_state("DRAIN Reason=test"),
        set_node_state("RESUME"),
        fails("srun --jobid 1 true", "Communication connection failure"),
        sleep(60),
        node_is("down* Not responding"),
    ]
    assert slurmd_states("hres_node_job_prolog", steps) == ["crashed"]


def test_a_node_that_is_resumed_before_slurmd_timeout_stays_up():
    steps = [
        set_node_state("DOWN Reason=test"),
        sleep(5),
        set_node_state("RESUME"),
        sleep(70),
        node_is("idle none"),
    ]
    assert slurmd_states("hres_node_job_epilog", steps) == ["crashed", "running"]


def test_srun_fails_at_once_if_slurmd_dies_in_the_prolog():
    steps = [fails("srun -L qpu true", "failed on node n1: Zero Bytes were transmitted or received")]
    assert deaths(run_project(exit_once("hres_node_job_prolog"), steps)) == [("slurmd", "crashed", "exit", 2)]


def test_a_job_stays_completing_if_slurmd_dies_in_the_epilog():
    steps = [
        SUBMIT,
        sleep(300),
        still("COMPLETING"),
        until("COMPLETED", within=30),
        node_is("down* Not responding"),
    ]
    assert deaths(run_project(exit_once("hres_node_job_epilog"), steps)) == [("slurmd", "crashed", "exit", 2)]


def test_with_run_in_job_the_prolog_ends_only_its_slurmstepd():
    steps = [SUBMIT, until("PENDING", "JobHeldUser"), node_is("drained Prolog error")]
    trace = run_project(exit_once("hres_node_job_prolog"), steps, conf="PrologFlags=RunInJob\n")
    assert deaths(trace) == [("slurmstepd", "crashed", "exit", 2)]


@pytest.mark.parametrize("hook", ["hres_node_task_prolog", "hres_node_user_task_prolog"])
@pytest.mark.parametrize(("status", "state"), [(0, "COMPLETED"), (3, "FAILED")])
def test_a_task_ends_with_the_exit_status_of_its_prolog(hook, status, state):
    script = f"function hres_node_task_epilog() T('epilog') end {exit_once(hook, status)}"
    steps = [SUBMIT, until(state, within=10), shows(f"ExitCode={status}:0"), has("T epilog")]
    assert deaths(run_project(script, steps)) == [("task", "crashed", "exit", 2)]


def test_a_batch_job_runs_again_if_its_slurmstepd_dies():
    steps = [
        run("sbatch -w n1 -L qpu job.sh"),
        sleep(1000),
        still("RUNNING"),
        until("COMPLETED", within=1500),
        shows("Restarts=1"),
        count("Batch JobId=1 missing from batch node n1", 1),
    ]
    trace = run_project(exit_once("hres_node_task_epilog"), steps)
    assert deaths(trace) == [("slurmstepd", "crashed", "exit", 2)]


def test_a_job_without_its_slurmstepd_can_be_cancelled():
    steps = [SUBMIT, sleep(60), run("scancel 1"), until("CANCELLED", within=5), sleep(3000), lacks("missing")]
    assert deaths(run_project(exit_once("hres_node_task_epilog"), steps))


def test_srun_keeps_waiting_if_a_switch_hook_ends_its_slurmstepd():
    script = f"function slurm_switch_job_start() return 0, {{}} end {exit_once('slurm_switch_step_init')}"
    steps = [
        run("sbatch -t 10 --network=x --wrap 'srun true'"),
        sleep(590),
        still("RUNNING"),
        until("TIMEOUT"),
    ]
    trace = run_steps({"switch.lua": script}, steps, "SwitchType=switch/lua\n")
    assert deaths(trace) == [("slurmstepd", "crashed", "exit", 2)]


def test_a_guard_does_not_see_the_hooks_that_only_the_workbench_has():
    names = [
        "block_job_complete",
        "setup_special_steps",
        "job_complete",
        "step_preinit",
        "step_init",
        "step_postfini",
    ]
    script = "function slurm_switch_job_start() return 0, {} end "
    script += "".join(f"function slurm_switch_{name}() return 0 end " for name in names) + GUARD
    steps = [run("srun --network=x true"), until("COMPLETED")]
    assert not deaths(run_steps({"switch.lua": script}, steps, "SwitchType=switch/lua\n"))


def test_a_switch_hook_that_is_not_a_function_is_called():
    steps = [
        run("sbatch --network=x job.sh"),
        sleep(5),
        has("slurm_switch_job_start failed: attempt to call a boolean"),
    ]
    run_steps({"switch.lua": "slurm_switch_job_start = false"}, steps, "SwitchType=switch/lua\n")


@pytest.mark.parametrize("hook", [hook.name for hook in PROCTRACK.hooks])
def test_any_proctrack_hook_can_end_its_slurmstepd(hook):
    script = "".join(f"function {other.name}() return 0 end " for other in PROCTRACK.hooks)
    script += f"function proctrack_g_create() return 7 end\nfunction {hook}() os.exit(1) end"
    steps = [
        run("sbatch job.sh"),
        sleep(5),
        run("scontrol listpids", exit="any"),
        run("scontrol pidinfo 1", exit="any"),
        run("scancel 1"),
        until("CANCELLED"),
    ]
    trace = run_steps({"proctrack.lua": script}, steps, "ProctrackType=proctrack/lua\n")
    was_called = any(call.hook == hook for call in events_of(trace, CallStarted))
    assert deaths(trace) == [("slurmstepd", "crashed", "exit", 2)] * was_called


def test_slurmd_does_not_start_if_the_top_level_exits():
    trace = run_steps(
        {"proctrack.lua": "os.exit(0)"}, [node_is("down* Not responding")], "ProctrackType=proctrack/lua\n"
    )
    assert deaths(trace) == [("slurmd", "refused", "exit", 1)] * 2


@pytest.mark.parametrize(
    "source",
    [
        hres(prolog="os.exit(1) --! process-died"),
        hres("local function die() os.exit(1) end --! process-died", prerun="die()"),
        hres("if not io.open('/etc/site') then os.exit(1) end --! process-died"),
        hres("if not slurm then os.exit(1) end"),
        hres() + f"{GUARD} --! process-died",
        hres(validate="", async_prerun="") + GUARD,
        hres() + GUARD_THAT_ALLOWS_C,
        hres(maintenance="setmetatable(layers[1], {__index = function() error('no') end}) --! process-died"),
        hres("function hres_destroy_context() os.execute('release-all') end --! unreliable-hook"),
        hres("function hres_destroy_context() slurm.log_info('stopping') end"),
        hres() + "setmetatable(_G, {__newindex = function(_, name) error(name) end})",
        hres()
        + """local optional = {hres_validate_args = true, ["hres_controller_job_async_prerun"] = true}
        setmetatable(_G, {__index = function(_, name) if not optional[name] then error(name) end end})""",
    ],
)
def test_lint_warns_in_advance(source):
    assert places(lint_hres(source)) == marked(source)


def test_a_script_that_exits_while_slurmctld_starts_cannot_be_run(tmp_path):
    (script := tmp_path / "hres.lua").write_text(hres("os.exit(0)"))
    done = workbench("run", script)
    assert done.returncode == 2
    assert "hres.lua:1: The slurmctld process on head exited" in done.stderr
