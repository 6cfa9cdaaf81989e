"""Steps, deadlines, loops that never end, and death."""

import pytest

from tests.lua.harness import HOOK, PATH, VERSIONS, LuaHarness, hook
from workbench.sim import MILLISECOND, SECOND
from workbench.trace.events import CallEnded, CallStarted, Observed, Place, StateClosed, Timeout

pytestmark = pytest.mark.parametrize("version", VERSIONS)
FEW_LINES = "lines: 20000"


def ended(bench):
    return bench.events(CallEnded)[-1]


def test_only_the_scripts_lines_are_steps(version):
    def steps(line):
        bench = LuaHarness(hook(f"\n{line}\n{line}\nreturn 0"), version)
        bench.call({"id": 1, "account": "a"})
        return ended(bench).step - bench.events(CallStarted)[0].step

    busy = 'slurm.log_info("%s %s", slurm.to_json(job), tostring(job)) table.sort({3, 1}) next(job) os.time()'
    assert steps(busy) == steps("local x = 1") == 3 + 1  # Its time passes in one more.


def test_the_alarm_rings_once_at_each_step(version):
    body = "for i = 1, 300 do\nos.time()\nend\ncoroutine.wrap(function()\nos.execute('sleep 1')\nend)()"
    bench, visited = LuaHarness(hook(body + " error('x')"), version), []
    bench.sim.between_threads = bench.sim.on_alarm = lambda: visited.append(bench.sim.step)
    bench.sim.alarm_step = 0
    bench.call(timeout_s=9)
    assert visited == list(range(1, bench.sim.step + 1))
    for step in (40, 300, 555):
        again, rung = LuaHarness(hook(body + " error('x')"), version), []

        def ring(sim=again.sim, rung=rung):
            if sim.step >= sim.alarm_step:
                rung.append(sim.step)
                sim.alarm_step += 10_000

        again.sim.alarm_step, again.sim.on_alarm = step, ring
        again.call(timeout_s=9)
        assert (rung, again.sim.events) == ([step], bench.sim.events)


@pytest.mark.parametrize(
    ("body", "outcome", "overrun", "seconds"),
    [
        ("while true do end", "timeout", "raised", 10),
        ("coroutine.wrap(function() while true do end end)()", "timeout", "raised", 10),
        ("pcall(function() while true do end end) return 0", "timeout", "caught", 10),
        ('os.execute("sleep 30") return 0', "ok", "outlived", 30),
        ('os.execute("sleep 30") for i = 1, 300 do end', "timeout", "raised", 30),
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
def test_deadlines(version, body, outcome, overrun, seconds):
    bench = LuaHarness(hook(body), version, limits=FEW_LINES)
    bench.call(timeout_s=10)
    assert (ended(bench).outcome, ended(bench).overrun) == (outcome, overrun)
    assert seconds <= ended(bench).time_us / SECOND < seconds + (1 if overrun else 0.01)


@pytest.mark.parametrize(
    "body",
    [
        pytest.param("local sum = 0\nfor i = 1, 1100000 do\nsum = sum + i\nend", id="sums"),
        pytest.param("for i = 1, 25000 do os.time() end", id="reads-the-clock"),
    ],
)
def test_long_work_that_ends_is_no_loop_by_default(version, body):
    bench = LuaHarness(hook(body), version)
    assert bench.call().code == 0
    assert ended(bench).time_us < SECOND / 4


@pytest.mark.parametrize(
    "body",
    [
        'for line in io.lines("/etc/slurm/users.txt") do end',
        'for i = 1, 1000 do os.getenv("HOME") end',
        'for i = 1, 1000 do slurm.log(0, "again") end',
    ],
)
def test_what_time_cannot_change_is_not_waited_for(version, body):
    bench = LuaHarness(hook(body), version, files={"users.txt": "alice\n" * 1000}, limits=FEW_LINES)
    bench.call()
    assert ended(bench).time_us < 2 * MILLISECOND


def test_a_script_can_time_its_own_work(version):
    body = "local began = os.clock() for i = 1, 100000 do end return os.clock() - began"
    assert LuaHarness(hook(body), version).call().results[0].number == pytest.approx(0.01, rel=0.01)


def test_only_the_first_of_many_spinning_calls_runs_to_the_limit(version):
    bench = LuaHarness(hook("while true do end"), version, limits="lines: 400000")

    def spin():
        with bench.script.fresh_state() as state:
            state.call(HOOK, [], timeout_s=5).finish(0)

    for node in range(9):
        bench.sim.spawn(f"n{node}", "head", spin)
    bench.play(spin)
    assert [event.time_us // SECOND for event in bench.events(CallEnded)] == [5] * 10
    assert bench.sim.step < 600_000


def test_a_wait_loop_leaves_the_limit_on_other_work_as_it_is(version):
    body = "local t = os.time() + 2 while os.time() < t do end for i = 1, 15000 do end"
    assert LuaHarness(hook(body), version, limits=FEW_LINES).call().code == 0


def test_a_swallowed_timeout_keeps_the_line_of_its_loop(version):
    bench = LuaHarness(hook("pcall(function()\nwhile true do end\nend)\nreturn 0"), version, limits=FEW_LINES)
    bench.call(timeout_s=1)
    assert ended(bench).timeout == Timeout(Place("site.lua", 2), "it ran 20,000 lines", line_limit=True)


def test_a_timeout_names_the_callers_line(version):
    source = "local function spin()\nwhile true do end\nend\nfunction hook()\nspin()\nend"
    bench = LuaHarness(source, version, limits=FEW_LINES)
    assert bench.call(timeout_s=1).message == f"{PATH}:5: timed out"
    assert ended(bench).failure.place == Place("site.lua", 2)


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
    bench = LuaHarness(hook(f"\n{loop}"), version, limits=FEW_LINES)
    assert bench.call() is None
    assert [(event.what, event.call, event.place) for event in bench.events(Observed)] == [
        ("hang", 1, Place("site.lua", 2))
    ]
    assert not bench.thread.done
    bench.sim.close()
    assert ended(bench).outcome == "killed"


def test_a_loop_that_swallows_its_timeouts_ends_or_hangs(version):
    body = "local function spin() while true do end end\nwhile true do pcall(spin) end"
    bench = LuaHarness(hook(body), version, limits=FEW_LINES)
    assert bench.call(timeout_s=1) is None
    assert "catches every timeout" in bench.events(Observed)[0].detail
    bench.sim.close()


def test_polling_ends_when_another_thread_makes_the_file(version):
    bench = LuaHarness(hook('while not io.open("/tmp/ready") do end return 0'), version, limits=FEW_LINES)
    bench.sim.spawn(
        "other", "head", lambda: bench.machines.files("head").write("/tmp/ready", b""), None, 20 * SECOND
    )
    assert bench.call().code == 0
    assert 20 <= ended(bench).time_us / SECOND <= 21.1


STUBBORN = """
keep = newproxy and newproxy(true) or setmetatable({}, {__gc = true})
getmetatable(keep).__gc = function() slurm.log(0, "finalized") end
function hook(job)
  while true do
    xpcall(function() coroutine.wrap(function() if job then os.execute("sleep 100") end end)() end,
      function() slurm.log(0, "handled") end)
    if job then slurm.log(0, "went on") else while true do end end
  end
end"""


def call_in_fresh_state(bench, argument):
    with bench.script.fresh_state() as state:
        state.call(HOOK, [argument]).finish(0)


def test_a_killed_call_does_nothing_more(version):
    bench = LuaHarness(STUBBORN, version)
    bench.sim.spawn("killer", "head", lambda: bench.sim.kill(bench.thread), None, SECOND)
    bench.play(lambda: call_in_fresh_state(bench, True))
    assert (ended(bench).outcome, bench.log, bench.thread.done) == ("killed", [], True)
    assert len(bench.events(StateClosed)) == 1


@pytest.mark.parametrize(("sleeps", "line"), [(True, 6), (False, 8)])
def test_a_child_is_killed_when_its_time_is_up(version, sleeps, line):
    bench = LuaHarness(STUBBORN, version, limits=FEW_LINES)
    child = bench.sim.spawn("child", "head", lambda: call_in_fresh_state(bench, sleeps))
    assert bench.play(lambda: bench.lua.children.supervise(child, 7)) is True
    end = ended(bench)
    assert (end.outcome, end.overrun, end.time_us, end.place.line) == ("timeout", "killed", 7 * SECOND, line)
    assert bench.events(CallStarted)[0].deadline_us == 7 * SECOND
    assert not any(event.what == "hang" for event in bench.events(Observed))


def test_a_child_that_ends_in_time_is_left_alone(version):
    bench = LuaHarness(hook('os.execute("sleep 2")'), version)
    child = bench.sim.spawn("child", "head", lambda: call_in_fresh_state(bench, None))
    assert bench.play(lambda: (bench.lua.children.supervise(child, 7), bench.sim.now_us // SECOND)) == (
        False,
        2,
    )


def test_os_exit_ends_the_process(version):
    bench = LuaHarness(
        "calls = 0 " + hook("calls = calls + 1 if job then pcall(os.exit, 3) end return calls"), version
    )
    assert bench.call(True).exit_status == 3
    assert bench.call(False).results[0].integer == 1


def test_two_threads_never_share_a_state_at_once(version):
    bench = LuaHarness(hook('os.execute("sleep 2")'), version)
    bench.sim.spawn("other", "head", bench.call_now)
    bench.call()
    assert [event.time_us // SECOND for event in bench.events(CallEnded)] == [2, 4]


def test_a_call_that_needs_its_own_state_hangs(version):
    bench = LuaHarness(hook("\nslurm.submit()"), version, extras={"submit": lambda: bench.call_now()})
    assert bench.call() is None
    assert [(event.what, event.place.line) for event in bench.events(Observed)] == [("hang", 2)]
    bench.sim.close()


def test_a_state_that_is_closed_in_mid_call_closes_after_it(version):
    bench = LuaHarness(hook('os.execute("sleep 2") return 0, {}'), version)
    bench.sim.spawn("other", "head", bench.script.close, None, SECOND)
    bench.call()
    assert [type(event) for event in bench.sim.events[-2:]] == [CallEnded, StateClosed]
