import pytest

from tests.engine.projects import FEW_LINES, ONE_JOB, SUBMIT, hres_setup, line_of
from tests.support import events_of, log_of
from workbench.engine.simulation import simulate
from workbench.trace import events as ev
from workbench.trace import journal
from workbench.trace.journal import RunCommand
from workbench.worker import protocol
from workbench.worker.protocol import Breakpoint

SCRIPT = """\
local ledger = {}
ledger.self = ledger
local function name_for(id)
  local name = "r-" .. id
  return name
end
function bump() counter = (counter or 0) + 1; return {n = counter, inner = {7}} end
function hres_controller_job_prerun(_, job)
  local numbers = coroutine.wrap(function()
    coroutine.yield(1) -- first
    coroutine.yield(2)
  end)
  local first = numbers()
  local device = name_for(job.job_id)
  ledger[device] = first
  slurm.log_info("reserved %s", device)
  return slurm.SUCCESS, device
end
function hres_node_job_prolog(prep, job)
  slurm.log_info("prolog with %s", prep.payload)
  return 0 -- prolog
end
"""
ASYNC = """\
function hres_controller_job_async_prerun(_, job)
  os.execute("sleep 3")
  slurm.log_info("async done %d", job.job_id)
  return 0, "late"
end
"""
TWO_JOBS = SUBMIT + "  - run: sbatch -L qpu:1 job.sh\n"
PRERUN = "hres_controller_job_prerun"


def breakpoint_at(text, script=SCRIPT, **options):
    return Breakpoint(file="hres.lua", line=line_of(script, text), **options)


def text_at(pause, script=SCRIPT):
    return script.split("\n")[pause.place.line - 1].strip()


def console_output(trace):
    console_commands = {
        event.command for event in events_of(trace, ev.CommandStarted) if event.origin == "console"
    }
    return [
        event.stdout + event.stderr
        for event in events_of(trace, ev.CommandEnded)
        if event.command in console_commands
    ]


def last_state(trace, job):
    return [event.state for event in events_of(trace, ev.JobChanged) if event.job == job][-1]


def test_next_hook_visits_the_first_line_of_every_call(engine):
    pause, visited = engine.start(hres_setup(SCRIPT), step_mode="hook"), []
    while isinstance(pause, protocol.Paused):
        visited.append((pause.call, pause.step))
        pause = engine.go("hook")
    assert visited == [(event.call, event.step + 1) for event in events_of(engine.trace, ev.CallStarted)]
    assert len(visited) > 5


@pytest.mark.parametrize("lua", ["5.1", "5.3", "5.4"])
@pytest.mark.parametrize(
    ("start", "step_modes", "expected"),
    [
        ("local device", ["over"], "ledger[device] = first"),
        ("local device", ["into"], 'local name = "r-" .. id'),
        ("local device", ["into", "out"], "ledger[device] = first"),
        ("local first", ["over"], "local device = name_for(job.job_id)"),
        ("local first", ["into"], "coroutine.yield(1) -- first"),
        ("local first", ["into", "over"], "local device = name_for(job.job_id)"),
    ],
)
def test_a_step_command_pauses_at_the_expected_line(engine, lua, start, step_modes, expected):
    pause = engine.start(hres_setup(SCRIPT, lua=lua), breakpoint_at(start))
    for step_mode in step_modes:
        pause = engine.go(step_mode)
    assert (pause.reason, text_at(pause)) == ("step", expected)


def test_stepping_off_a_hook_shows_its_result_and_then_the_next_call(engine):
    call = engine.start(hres_setup(SCRIPT), breakpoint_at("return slurm.SUCCESS, device")).call
    ended = engine.go("over")
    assert (ended.call, ended.frames, engine.trace.events[-1].payload) == (call, (), b"r-1")
    assert engine.go("over").call == call + 1


def test_stepping_over_a_wait_stays_in_its_thread(engine):
    first = engine.start(
        hres_setup(ASYNC, TWO_JOBS), breakpoint_at("os.execute", ASYNC, condition="job.job_id == 1")
    )
    second = engine.go("over")
    assert (second.thread, second.place.line) == (first.thread, 3)
    assert second.time_us >= first.time_us + 3_000_000
    assert engine.go_to(second.previous_line_step).step == first.step


def test_going_back_rewinds_the_events_and_the_variables(engine):
    engine.start(hres_setup(SCRIPT), breakpoint_at("return slurm.SUCCESS, device"))
    assert "lua: reserved r-1" in log_of(engine.trace)
    lines = [text_at(engine.go_to(engine.halt.previous_line_step)) for _ in range(3)]
    assert lines == ['slurm.log_info("reserved %s", device)', "ledger[device] = first", "return name"]
    assert (engine.halt.reason, engine.halt.in_past) == ("history", True)
    assert "lua: reserved r-1" not in log_of(engine.trace)
    assert engine.evaluate("ledger['r-1']", 1) == "nil"


def test_an_action_at_an_earlier_step_discards_later_actions_but_continuing_keeps_them(engine):
    early = engine.start(hres_setup(SCRIPT), breakpoint_at("local first"), breakpoint_at("-- prolog")).step
    engine.go()
    engine.act(RunCommand("scancel 1"))
    engine.go_to(early)
    assert last_state(engine.finish(), 1) == "CANCELLED"
    engine.go_to(early)
    engine.act(RunCommand("sinfo"))
    assert last_state(engine.finish(), 1) == "COMPLETED"
    assert [entry.action.line for entry in engine.trace.journal()] == ["sinfo"]


def test_a_condition_selects_a_job_and_a_log_point_does_not_pause(engine):
    log_point = breakpoint_at("ledger[device]", log="{device} for {job.job_id}, {nothing.here}")
    pause = engine.start(
        hres_setup(SCRIPT, TWO_JOBS), breakpoint_at("return slurm.S", condition="job.job_id == 2"), log_point
    )
    assert (pause.reason, engine.evaluate("device")) == ("breakpoint", '"r-2"')
    assert [output.text.partition(" <")[0] for output in engine.all(protocol.LogPointOutput)] == [
        "r-1 for 1,",
        "r-2 for 2,",
    ]


@pytest.mark.parametrize("lua", ["5.1", "5.3", "5.4"])
def test_a_multiline_statement_hits_its_breakpoint_once_for_each_execution(engine, lua):
    script = """\
local function twice(n) return 2 * n end
function hres_create_context()
  for i = 1, 2 do
    local text = string.format("%d %d", i,
      twice(i))
    pcall(function()
      for j = 1, 2 do
        text = j + i
      end
    end)
  end
end"""
    points = breakpoint_at("local text", script, log="{i}"), breakpoint_at("text = j", script, log="{i}.{j}")
    engine.start(hres_setup(script, "steps: []", lua=lua), *points)
    assert [output.text for output in engine.all(protocol.LogPointOutput)] == [
        "1",
        "1.1",
        "1.2",
        "2",
        "2.1",
        "2.2",
    ]


def test_an_invalid_condition_pauses_and_reports_its_error(engine):
    assert (
        engine.start(hres_setup(SCRIPT), breakpoint_at("local first", condition="jbo.job_id == 1")).reason
        == "breakpoint"
    )
    (note,) = engine.all(protocol.LogPointOutput)
    assert note.error
    assert "jbo" in note.text


@pytest.mark.parametrize(
    ("body", "breakpoint", "reason", "line", "message"),
    [
        ("local x = 7\nreturn x.y.z", Breakpoint("error"), "error", 3, "attempt to index"),
        ("local x = 7\nwhile true do end", Breakpoint("timeout"), "timeout", 3, "timed out"),
        ("local x = 7\nreturn 0", Breakpoint("hook", hook="hres_node_job_prolog"), "breakpoint", 2, ""),
        ("local x = 7\nreturn -1", Breakpoint("failure", condition="job.job_id == 1"), "failure", 3, ""),
        ("os.execute('sleep 11')\nreturn 0", Breakpoint("timeout"), "timeout", 3, ""),
    ],
)
def test_breakpoints_pause_on_calls_errors_timeouts_and_failures(
    engine, body, breakpoint, reason, line, message
):
    script = f"function hres_node_job_prolog(prep, job)\n{body}\nend"
    pause = engine.start(hres_setup(script, FEW_LINES + ONE_JOB), breakpoint)
    assert (pause.reason, pause.place) == (reason, ev.Place("hres.lua", line))
    assert message in pause.message
    assert not engine.all(protocol.LogPointOutput)
    if message:
        assert engine.values(pause.frames[0].locals)["x"].text == "7"


def test_a_breakpoint_on_a_missing_line_or_hook_is_unbound(engine):
    unbound = Breakpoint(file="hres.lua", line=900), Breakpoint("hook", hook="hres_prerun")
    engine.start(hres_setup(SCRIPT), breakpoint_at("local first"), *unbound)
    assert engine.all(protocol.BreakpointsVerified) == [protocol.BreakpointsVerified(unbound)]


def test_variables_are_expanded_on_demand_and_their_handles_expire(engine):
    pause = engine.start(hres_setup(SCRIPT), breakpoint_at("return name"))
    inner, outer = pause.frames
    assert engine.values(inner.locals)["name"].text == '"r-1"'
    assert engine.values(engine.values(outer.locals)["job"].handle)["job_id"].text == "1"
    ledger = engine.values(outer.upvalues)["ledger"]
    assert list(engine.values(engine.values(ledger.handle)["self"].handle)) == ["self"]
    assert "bump" in engine.values(pause.states[0].globals)
    assert engine.evaluate("first", 1) == "1"
    engine.go("over")
    assert isinstance(engine.ask(protocol.Inspect, inner.locals), protocol.RequestFailed)


def test_watches_change_nothing(engine):
    setup = hres_setup(SCRIPT)
    engine.start(setup, breakpoint_at("local first"))
    assert [engine.evaluate("bump().n") for _ in range(2)] == ["1", "1"]
    inner = engine.values(engine.ask(protocol.Evaluate, "bump()").value.handle)["inner"]
    assert engine.values(inner.handle)["[1]"].text == "7"
    assert engine.evaluate("numbers()") == "1"
    assert "too long" in engine.evaluate("(function() while true do end end)()")
    assert "would change the run" in engine.evaluate("os.remove('/etc/slurm/hres.lua')")
    assert engine.finish().events == simulate(setup).events


def test_a_lua_statement_changes_the_run(engine):
    before = engine.start(hres_setup(SCRIPT), breakpoint_at("return slurm.SUCCESS, device"))
    assert engine.act(journal.RunLua("device .. '!', 2")).text == '"r-1!"\t2'
    assert engine.act(journal.RunLua("error('no')")).error
    engine.act(journal.RunLua("os.execute('sleep 2'); device = 'mine'"))
    assert (engine.halt.place, engine.halt.previous_line_step) == (before.place, before.previous_line_step)
    assert "lua: prolog with mine" in log_of(engine.finish())


def test_a_command_runs_during_a_pause_unless_it_needs_a_held_lock(engine):
    locked = engine.start(hres_setup(SCRIPT), breakpoint_at("local first"), breakpoint_at("-- prolog"))
    engine.act(RunCommand("scontrol hold 1"))
    assert (engine.halt.place, console_output(engine.trace)) == (locked.place, [])
    assert locked.thread in [thread.blocked_by for thread in engine.halt.threads]
    free = engine.go()
    engine.act(RunCommand("squeue -h -o %i"))
    assert (engine.halt.place, console_output(engine.trace)[-1]) == (free.place, "1\n")


def test_holding_a_thread_reproduces_a_race(engine):
    pause = engine.start(
        hres_setup(ASYNC, TWO_JOBS), breakpoint_at("async done", ASYNC, condition="job.job_id == 1")
    )
    engine.act(journal.HoldThread(pause.thread))
    stuck = engine.go()
    assert (stuck.reason, last_state(engine.trace, 1), last_state(engine.trace, 2)) == (
        "stuck",
        "CONFIGURING",
        "COMPLETED",
    )
    assert engine.evaluate("job.job_id", 0, pause.thread) == "1"
    engine.act(RunCommand("scancel 1"))
    engine.act(journal.HoldThread(pause.thread, held=False))
    trace = engine.finish()
    assert last_state(trace, 1) == "CANCELLED"
    assert [event.call for event in events_of(trace, ev.CallDropped)] == [pause.call]


def test_a_thread_stays_held_while_a_command_hits_a_breakpoint(engine):
    epilog = Breakpoint("hook", hook="hres_controller_job_epilog")
    pause = engine.start(hres_setup(ASYNC, SUBMIT), breakpoint_at("async done", ASYNC), epilog)
    engine.act(journal.HoldThread(pause.thread))
    engine.act(RunCommand("scancel 1"))
    assert (engine.halt.reason, engine.halt.call) == ("breakpoint", pause.call + 1)
    assert [thread.name for thread in engine.halt.threads if thread.held] == [pause.thread]
    engine.act(journal.HoldThread(pause.thread, held=False))
    assert "lua: async done 1" in log_of(engine.finish())


def test_a_held_thread_keeps_its_lock(engine):
    pause = engine.start(hres_setup(SCRIPT), breakpoint_at("local first"))
    engine.act(journal.HoldThread(pause.thread))
    engine.act(RunCommand("scancel 1"))
    assert engine.go().reason == "stuck"
    assert last_state(engine.trace, 1) == "PENDING"


@pytest.mark.parametrize(
    ("what_if", "outcome"),
    [
        (lambda call: journal.ForceResult(call, "slurm.ERROR"), "failed"),
        (lambda call: journal.SlowCall(call, 11_000_000), "timeout"),
        (lambda call: journal.FailNode("n1"), "killed"),
        (lambda call: journal.RestartController(crash=True), "ok"),
    ],
)
def test_a_what_if_decides_the_outcome_of_a_node_hook(engine, what_if, outcome):
    call = engine.start(hres_setup(SCRIPT), breakpoint_at("prolog with")).call
    assert isinstance(engine.act(what_if(call)), protocol.ActionResult)
    assert isinstance(engine.halt, protocol.Paused)
    assert (
        next(event.outcome for event in events_of(engine.finish(), ev.CallEnded) if event.call == call)
        == outcome
    )


@pytest.mark.parametrize(
    "action",
    [
        RunCommand("squeue 'open"),
        RunCommand("squeue", user="mallory"),
        journal.FailNode("n9"),
        journal.HoldThread("nobody"),
        journal.ForceResult(99, "0"),
        journal.SaveFile("../passwd", b""),
    ],
)
def test_an_impossible_action_is_rejected_and_not_journaled(engine, action):
    engine.start(hres_setup(SCRIPT), breakpoint_at("local first"))
    assert isinstance(engine.act(action), protocol.RequestFailed)
    assert engine.finish().journal() == []


def test_a_save_reloads_the_script(engine):
    setup = hres_setup(SCRIPT)
    engine.start(setup, breakpoint_at("local first"))
    engine.act(journal.SaveFile("hres.lua", setup.files["hres.lua"].replace(b"prolog with", b"edited")))
    assert "lua: edited r-1" in log_of(engine.finish())


def test_the_console_works_after_the_end(engine):
    assert engine.start(hres_setup(SCRIPT)).alive
    assert engine.all(protocol.CoverageUpdate)[0].hits["hres.lua"][line_of(SCRIPT, "yield(2)")] == 0
    engine.act(RunCommand("sbatch -L qpu:1 job.sh"))
    assert isinstance(engine.halt, protocol.Finished)
    assert (last_state(engine.trace, 2), engine.trace.events[-1].reason) == ("COMPLETED", "idle")


def test_a_speed_limited_run_accepts_commands_and_pauses_between_events(engine):
    engine.launch(hres_setup(scenario="steps:\n  - sleep: 2000\n"), speed=2)
    while engine.wait_for(protocol.Running).time_us < 200_000:
        pass
    engine.ask(protocol.PerformAction, RunCommand("sinfo"))
    engine.send(protocol.PauseRun())
    assert 200_000 <= engine.trace.journal()[0].time_us <= engine.halted().time_us < 2000_000_000
    engine.send(protocol.SetSpeed(0))
    trace = engine.finish()
    assert trace.events == simulate(trace.header.setup, trace.journal()).events


def test_a_spinning_hook_can_be_paused_at_its_line(engine):
    scenario = "machine: {limits: {lines: 2000000000}}\n" + ONE_JOB
    engine.start(
        hres_setup(f"function {PRERUN}()\nwhile true do end\nend", scenario), Breakpoint("hook", hook=PRERUN)
    )
    engine.send(protocol.ResumeRun())
    engine.send(protocol.PauseRun())
    assert engine.halted().place == ev.Place("hres.lua", 2)


STUCK = (
    f"function {PRERUN}()\nslurm.log_info('before')\nstring.find(('a'):rep(99), ('a*'):rep(30) .. 'b')\nend"
)


def test_stop_ends_even_a_run_that_is_stuck_inside_lua(engine):
    engine.start(hres_setup(STUCK), breakpoint_at("string.find", STUCK))
    engine.send(protocol.ResumeRun())
    engine.wait_for(protocol.Running)
    engine.send(protocol.StopRun())
    assert not engine.halted().alive
    assert engine.trace.events[-1].reason == "stopped"
    assert engine.go_to(events_of(engine.trace, ev.CallStarted)[-1].step + 1).place.line == 2


def test_a_hang_inside_lua_ends_the_run_with_a_finding_and_the_server_survives(engine):
    pause = engine.start(hres_setup(STUCK, "machine: {limits: {real_seconds: 1}}\n" + ONE_JOB))
    assert [(finding.rule, finding.line) for finding in engine.trace.findings] == [("hang", 3)]
    assert log_of(engine.trace)[-1] == "lua: before"
    assert engine.go_to(pause.previous_line_step).place.line == 3


def test_bad_input_is_rejected_with_its_line(engine, tmp_path):
    (tmp_path / "a.scenario.yaml").write_text("steps:\n  - slep: 1\n")
    problem = engine.ask(protocol.OpenProject, str(tmp_path)).problem
    assert (problem.file, problem.line) == ("a.scenario.yaml", 2)
