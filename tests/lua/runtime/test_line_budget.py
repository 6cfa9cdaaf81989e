"""Tests step counting, deadlines, infinite loops and killed calls."""

import pytest

from tests.lua.harness import HOOK, PATH, VERSIONS, LuaHarness, hook
from workbench.host.process_death import ProcessDied
from workbench.sim import MILLISECOND, SECOND
from workbench.trace.events import CallEnded, CallStarted, Observed, Place, StateClosed, Timeout

pytestmark = pytest.mark.parametrize("version", VERSIONS)
FEW_LINES = "lines: 20000"


def last_call_end(harness):
    return harness.events(CallEnded)[-1]


def test_only_the_scripts_lines_are_steps(version):
    def steps(line):
        harness = LuaHarness(hook(f"\n{line}\n{line}\nreturn 0"), version)
        harness.call({"id": 1, "account": "a"})
        return last_call_end(harness).step - harness.events(CallStarted)[0].step

    busy = 'slurm.log_info("%s %s", slurm.to_json(job), tostring(job)) table.sort({3, 1}) next(job) os.time()'
    assert steps(busy) == steps("local x = 1") == 3 + 1  # One more step lets the call's time pass.


def test_the_alarm_callback_runs_once_at_each_step(version):
    body = "for i = 1, 300 do\nos.time()\nend\ncoroutine.wrap(function()\nos.execute('sleep 1')\nend)()"
    harness, visited = LuaHarness(hook(body + " error('x')"), version), []
    harness.sim.between_threads = harness.sim.on_alarm = lambda: visited.append(harness.sim.step)
    harness.sim.alarm_step = 0
    harness.call(timeout_s=9)
    assert visited == list(range(1, harness.sim.step + 1))
    for step in (40, 300, 555):
        second, alarm_steps = LuaHarness(hook(body + " error('x')"), version), []

        def on_alarm(sim=second.sim, alarm_steps=alarm_steps):
            if sim.step >= sim.alarm_step:
                alarm_steps.append(sim.step)
                sim.alarm_step += 10_000

        second.sim.alarm_step, second.sim.on_alarm = step, on_alarm
        second.call(timeout_s=9)
        assert (alarm_steps, second.sim.events) == ([step], harness.sim.events)


@pytest.mark.parametrize(
    ("body", "outcome", "overrun", "seconds"),
    [
        ("while true do end", "timeout", "raised", 10),
        ("coroutine.wrap(function() while true do end end)()", "timeout", "raised", 10),
        ("pcall(function() while true do end end) return 0", "timeout", "caught", 10),
        ('os.execute("sleep 30") return 0', "ok", "outlived", 30),
        ('os.execute("sleep 30") for i = 1, 950 do end', "ok", "outlived", 30),
        ('os.execute("sleep 30") for i = 1, 1050 do end', "timeout", "raised", 30),
        ("local t = os.time() + 5 while os.time() < t do end", "ok", "", 5),
        (
            "local t = os.time() + 3 repeat until os.time() >= t for i = 1, 30 do slurm.log(0, i) end",
            "ok",
            "",
            3,
        ),
        ("local t = os.time() + 50 while os.time() < t do end", "timeout", "raised", 10),
        ("for i = 1, 15000 do end", "ok", "", 0),
    ],
)
def test_a_deadline_decides_the_outcome_and_duration_of_a_call(version, body, outcome, overrun, seconds):
    harness = LuaHarness(hook(body), version, limits=FEW_LINES)
    harness.call(timeout_s=10)
    assert (last_call_end(harness).outcome, last_call_end(harness).overrun) == (outcome, overrun)
    assert seconds <= last_call_end(harness).time_us / SECOND < seconds + (1 if overrun else 0.01)


@pytest.mark.parametrize(
    "body",
    [
        pytest.param("local sum = 0\nfor i = 1, 1100000 do\nsum = sum + i\nend", id="sums"),
        pytest.param("for i = 1, 25000 do os.time() end", id="reads-the-clock"),
    ],
)
def test_long_but_finite_work_is_not_treated_as_an_infinite_loop(version, body):
    harness = LuaHarness(hook(body), version)
    assert harness.call().code == 0
    assert last_call_end(harness).time_us < SECOND / 4


@pytest.mark.parametrize(
    "body",
    [
        'for line in io.lines("/etc/slurm/users.txt") do end',
        'for i = 1, 1000 do os.getenv("HOME") end',
        'for i = 1, 1000 do slurm.log(0, "again") end',
    ],
)
def test_a_loop_that_does_not_poll_does_not_skip_time(version, body):
    harness = LuaHarness(hook(body), version, files={"users.txt": "alice\n" * 1000}, limits=FEW_LINES)
    harness.call()
    assert last_call_end(harness).time_us < 2 * MILLISECOND


def test_a_script_can_time_its_own_work(version):
    body = "local began = os.clock() for i = 1, 100000 do end return os.clock() - began"
    assert LuaHarness(hook(body), version).call().results[0].number == pytest.approx(0.01, rel=0.01)


def test_only_the_first_of_many_spinning_calls_runs_to_the_limit(version):
    harness = LuaHarness(hook("while true do end"), version, limits="lines: 400000")

    def spin():
        with harness.script.fresh_state() as state:
            state.call(HOOK, [], timeout_s=5).finish(0)

    for node in range(9):
        harness.sim.spawn(f"n{node}", "head", spin)
    harness.run_on_thread(spin)
    assert [event.time_us // SECOND for event in harness.events(CallEnded)] == [5] * 10
    assert harness.sim.step < 600_000


def test_a_polling_loop_does_not_reduce_the_limit_for_other_work(version):
    body = "local t = os.time() + 2 while os.time() < t do end for i = 1, 15000 do end"
    assert LuaHarness(hook(body), version, limits=FEW_LINES).call().code == 0


def test_a_caught_timeout_records_the_line_of_its_loop(version):
    harness = LuaHarness(
        hook("pcall(function()\nwhile true do end\nend)\nreturn 0"), version, limits=FEW_LINES
    )
    harness.call(timeout_s=1)
    assert last_call_end(harness).timeout == Timeout(
        Place("site.lua", 2), "it ran 20,000 lines", line_limit=True
    )


def test_a_timeout_names_the_callers_line(version):
    source = "local function spin()\nwhile true do end\nend\nfunction hook()\nspin()\nend"
    harness = LuaHarness(source, version, limits=FEW_LINES)
    assert harness.call(timeout_s=1).message == f"{PATH}:5: timed out"
    assert last_call_end(harness).failure.place == Place("site.lua", 2)


@pytest.mark.parametrize(
    "loop",
    [
        "while true do end",
        "while true do pcall(error) end",
        'while true do slurm.log(0, "again") end',
        'while true do os.execute("sleep 1000") end',
        'while not io.open("/tmp/never") do for i = 1, 2000 do end end',
    ],
)
def test_an_endless_call_without_a_deadline_hangs(version, loop):
    harness = LuaHarness(hook(f"\n{loop}"), version, limits=FEW_LINES)
    assert harness.call() is None
    assert [(event.what, event.call, event.place) for event in harness.events(Observed)] == [
        ("hang", 1, Place("site.lua", 2))
    ]
    assert not harness.thread.done
    harness.sim.close()
    assert last_call_end(harness).outcome == "killed"


def test_a_loop_that_catches_every_timeout_is_a_hang(version):
    body = "local function spin() while true do end end\nwhile true do pcall(spin) end"
    harness = LuaHarness(hook(body), version, limits=FEW_LINES)
    assert harness.call(timeout_s=1) is None
    assert "catches every timeout" in harness.events(Observed)[0].detail
    harness.sim.close()


def test_polling_ends_when_another_thread_makes_the_file(version):
    harness = LuaHarness(hook('while not io.open("/tmp/ready") do end return 0'), version, limits=FEW_LINES)
    harness.sim.spawn(
        "other", "head", lambda: harness.machines.files("head").write("/tmp/ready", b""), None, 20 * SECOND
    )
    assert harness.call().code == 0
    assert 20 <= last_call_end(harness).time_us / SECOND <= 21.1


CATCHES_EVERYTHING = """
keep = newproxy and newproxy(true) or setmetatable({}, {__gc = true})
getmetatable(keep).__gc = function() slurm.log(0, "finalized") end
function hook(job)
  while true do
    xpcall(function() coroutine.wrap(function() if job then os.execute("sleep 100") end end)() end,
      function() slurm.log(0, "handled") end)
    if job then slurm.log(0, "went on") else while true do end end
  end
end"""


def call_in_fresh_state(harness, argument):
    with harness.script.fresh_state() as state:
        state.call(HOOK, [argument]).finish(0)


def test_a_killed_call_runs_no_handler_or_finalizer(version):
    harness = LuaHarness(CATCHES_EVERYTHING, version)
    harness.sim.spawn("killer", "head", lambda: harness.sim.kill(harness.thread), None, SECOND)
    harness.run_on_thread(lambda: call_in_fresh_state(harness, True))
    assert (last_call_end(harness).outcome, harness.log, harness.thread.done) == ("killed", [], True)
    assert len(harness.events(StateClosed)) == 1


@pytest.mark.parametrize(("sleeps", "line"), [(True, 6), (False, 8)])
def test_a_child_is_killed_when_its_time_is_up(version, sleeps, line):
    harness = LuaHarness(CATCHES_EVERYTHING, version, limits=FEW_LINES)
    child = harness.sim.spawn("child", "head", lambda: call_in_fresh_state(harness, sleeps))
    assert harness.run_on_thread(lambda: harness.lua.children.supervise(child, 7)) is True
    end = last_call_end(harness)
    assert (end.outcome, end.overrun, end.time_us, end.place.line) == ("timeout", "killed", 7 * SECOND, line)
    assert harness.events(CallStarted)[0].deadline_us == 7 * SECOND
    assert not any(event.what == "hang" for event in harness.events(Observed))


def test_a_child_that_ends_in_time_is_not_killed(version):
    harness = LuaHarness(hook('os.execute("sleep 2")'), version)
    child = harness.sim.spawn("child", "head", lambda: call_in_fresh_state(harness, None))
    assert harness.run_on_thread(
        lambda: (harness.lua.children.supervise(child, 7), harness.sim.now_us // SECOND)
    ) == (
        False,
        2,
    )


def test_os_exit_ends_the_process(version):
    harness = LuaHarness(
        "calls = 0 " + hook("calls = calls + 1 if job then pcall(os.exit, 3) end return calls"), version
    )
    with pytest.raises(ProcessDied) as raised:
        harness.call_now(True)
    assert raised.value.exit_code == 3
    assert harness.call(False).results[0].integer == 1


def test_two_threads_never_share_a_state_at_once(version):
    harness = LuaHarness(hook('os.execute("sleep 2")'), version)
    harness.sim.spawn("other", "head", harness.call_now)
    harness.call()
    assert [event.time_us // SECOND for event in harness.events(CallEnded)] == [2, 4]


def test_a_call_that_needs_its_own_state_hangs(version):
    harness = LuaHarness(hook("\nslurm.submit()"), version, extras={"submit": lambda: harness.call_now()})
    assert harness.call() is None
    assert [(event.what, event.place.line) for event in harness.events(Observed)] == [("hang", 2)]
    harness.sim.close()


def test_closing_a_state_during_a_call_waits_for_the_call_to_end(version):
    harness = LuaHarness(hook('os.execute("sleep 2") return 0, {}'), version)
    harness.sim.spawn("other", "head", harness.script.close, None, SECOND)
    harness.call()
    assert [type(event) for event in harness.sim.events[-2:]] == [CallEnded, StateClosed]
