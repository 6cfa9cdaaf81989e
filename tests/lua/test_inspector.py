"""Tests what the debugger can read and change while a script is paused."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.lua.harness import VERSIONS, LuaHarness, hook
from workbench.lua.compilation.compiler import lua_release, runnable_lines
from workbench.lua.inspector import LuaInspector
from workbench.lua.runtime.values import Proxy
from workbench.lua.scripts.user_function import UserFunction, UserFunctionError
from workbench.sim import NEVER, SECOND
from workbench.trace.events import CallEnded, Place

every_version = pytest.mark.parametrize("version", VERSIONS)

SCRIPT = """\
local total = 10
local function add(amount)
  total = total + amount
  return total
end
local function forward(amount)
  return add(amount)
end
function hook(job, env)
  local ring = {name = "ring"}
  ring.self = ring
  local step = coroutine.wrap(function(first)
    local inside = add(first)
    coroutine.yield(inside)
    return inside
  end)
  step(1)
  forward(2)
  step()
  slurm.log_info("%s %d %d", tostring(ring), total, math.random(1000))
  return total
end
"""


def run_to(line, inspect, version, source=SCRIPT, file="site.lua", files=None, **options):
    """Calls `inspect(inspector, thread)` the first time that the line is reached in a call."""
    harness, seen = LuaHarness(source, version, files=files), []
    inspector = LuaInspector(harness.lua)

    def on_alarm():
        if not seen and inspector.pause(harness.thread).call:
            seen.append(inspect(inspector, harness.thread))

    harness.sim.on_alarm = on_alarm
    harness.lua.breakpoints.replace({file: {line}})
    call = harness.call({"id": 3}, Proxy.read_only({"HOME": "/root"}), **options)
    return seen[0], call, harness


def texts_by_name(variables):
    return {variable.name: variable.text for variable in variables}


@every_version
def test_the_call_stack_includes_all_running_coroutines(version):
    def inspect(inspector, thread):
        scopes = [(0, "locals"), (0, "upvalues"), (1, "locals"), (2, "locals")]
        return inspector.frames(thread), [
            texts_by_name(inspector.variables(thread, *scope)) for scope in scopes
        ]

    (frames, scopes), _, _ = run_to(3, inspect, version)
    assert [(frame.function, frame.place.line) for frame in frames] == [("add", 3), ("?", 13), ("hook", 17)]
    assert scopes[:3] == [{"amount": "1"}, {"total": "10"}, {"first": "1"}]
    assert list(scopes[3]) == ["job", "env", "ring", "step"]


@every_version
def test_a_breakpoint_stops_only_in_its_own_file(version):
    source = hook("\nlocal x = 1\ndofile('/etc/slurm/util.lua')")
    files = {"util.lua": "local a = 1\nlocal b = 2"}
    place, _, _ = run_to(2, LuaInspector.place, version, source, "util.lua", files)
    assert place == Place("util.lua", 2)


@every_version
def test_cyclic_tables_and_proxies_open_lazily(version):
    def inspect(inspector, thread):
        tables = {variable.name: variable.table for variable in inspector.variables(thread, 0, "locals")}
        ring = tables["ring"]
        for _ in range(30):
            ring = ring.page()[0][1].table
        huge = inspector.execute(1, "local t = {} for i = 1, 20000 do t[i] = i end return t").values[0]
        page, total = huge.table.page(15000, 2)
        own = inspector.globals(1).page()[0]
        return [
            texts_by_name(page) for page in (ring.page(0, 1)[0], tables["env"].page()[0], page, own)
        ], total

    (pages, total), _, _ = run_to(17, inspect, version)
    assert pages == [
        {"name": '"ring"'},
        {"HOME": '"/root"'},
        {"[15001]": "15001", "[15002]": "15002"},
        {"hook": "function <site.lua:9>"},
    ]
    assert total == 20000


@every_version
@pytest.mark.parametrize(
    ("line", "motion", "reached"),
    [(17, "over", 18), (13, "over", 14), (14, "over", 18), (3, "out", 14), (13, "out", 18), (7, "over", 19)],
)
def test_step_over_and_step_out_stop_at_the_right_line(version, line, motion, reached):
    harness, lines = LuaHarness(SCRIPT, version), []
    inspector, sim, starts = LuaInspector(harness.lua), harness.sim, []

    def on_alarm():
        position = inspector.position(harness.thread)
        if not starts:
            starts.append(position)
            sim.alarm_step = 0
        elif not lines and position.ends_step(starts[0], motion):
            lines.append(inspector.place(harness.thread).line)
            sim.alarm_step = NEVER

    sim.on_alarm = on_alarm
    harness.lua.breakpoints.replace({"site.lua": {line}})
    harness.call()
    assert lines == [reached]


@every_version
def test_evaluate_pure_rejects_expressions_that_may_have_side_effects(version):
    plain = [
        "job.id == 3",
        "env.HOME:upper()",
        "total + #ring.name",
        "slurm.ERROR < 0",
        "absent",
        "job.x.y",
        "1 +",
    ]
    others = [
        "add(1)",
        "tostring(ring)",
        "math.random()",
        "os.execute('true')",
        "pcall(add, 1)",
        "rawset(ring, 1, 1)",
    ]
    found, _, _ = run_to(
        17, lambda inspector, _: [inspector.evaluate_pure(1, text) for text in plain + others], version
    )
    assert [result.values[0].text for result in found[:5]] == ["true", '"/ROOT"', "14", "true", "nil"]
    assert found[5].error.startswith("attempt to index")
    assert "near" in found[6].error
    assert found[7:] == [None] * len(others)


@every_version
@pytest.mark.parametrize(
    ("line", "frame", "statement", "result"),
    [(3, 0, "amount = 5", 17), (3, 2, "total = 0", 3), (18, 0, "add(100)", 113)],
)
def test_the_prompt_changes_variables_and_takes_no_steps(version, line, frame, statement, result):
    evaluation, call, harness = run_to(
        line, lambda inspector, _: inspector.execute(1, statement, frame), version
    )
    assert (evaluation.error, call.results[0].integer) == ("", result)
    assert harness.sim.step == run_to(line, LuaInspector.place, version)[2].sim.step


@every_version
def test_the_prompt_sets_a_local_of_the_main_thread(version):
    _, call, _ = run_to(
        2, lambda inspector, _: inspector.execute(1, "x = x + 1"), version, hook("local x = 1\nreturn x")
    )
    assert call.results[0].integer == 2


@every_version
@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("while true do pcall(function() while true do end end) end", "it runs for too long"),
        ("coroutine.wrap(function() while true do end end)()", "it runs for too long"),
        ("os.exit(1)", "os.exit(1)"),
        ("error({1})", "{1}"),
    ],
)
def test_an_error_at_the_prompt_does_not_affect_the_paused_call(version, statement, error):
    evaluation, call, _ = run_to(17, lambda inspector, _: inspector.execute(1, statement), version)
    assert error in evaluation.error
    assert call.results[0].integer == 13


@every_version
def test_an_error_pauses_with_its_locals_alive_and_a_result_can_be_forced(version):
    harness, seen = LuaHarness(hook("local size = 4\npcall(error)\nreturn size.x"), version), []
    inspector = LuaInspector(harness.lua)

    def on_alarm():
        if (pause := inspector.pause(harness.thread)).kind == "error":
            seen.append(
                (inspector.place(harness.thread).line, inspector.evaluate_pure(1, "size").values[0].text)
            )
            assert "near" in inspector.force_result(pause.call, "1 +")
            assert inspector.force_result(pause.call, 'size + 1, "x"') == ""

    harness.sim.alarm_step, harness.sim.on_alarm = 0, on_alarm
    assert [result.raw for result in harness.call().results] == [5, b"x"]
    assert seen == [(3, "4")]


@pytest.mark.parametrize(("seconds", "outcome"), [(3, "failed"), (30, "timeout")])
def test_a_slowed_call_times_out_only_if_it_exceeds_its_deadline(seconds, outcome):
    _, _, harness = run_to(
        17, lambda inspector, _: inspector.slow_call(1, seconds * SECOND), "5.4", timeout_s=10
    )
    (ended,) = harness.events(CallEnded)
    assert (ended.outcome, ended.time_us // SECOND) == (outcome, seconds)


@every_version
def test_a_waiting_thread_can_be_inspected(version):
    harness, seen = LuaHarness(hook('local wait = 5\nos.execute("sleep " .. wait)\nreturn wait'), version), []
    inspector = LuaInspector(harness.lua)

    def inspect():
        seen.append(
            (inspector.place(harness.thread).line, inspector.evaluate_pure(1, "wait * 2").values[0].text)
        )
        seen.append(inspector.execute(1, "os.execute('sleep 1')").error)

    harness.sim.spawn("other", "head", inspect, None, SECOND)
    assert harness.call().results[0].integer == 5
    assert seen == [(2, "10"), "this would change the run"]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sampled_from(VERSIONS), st.sets(st.integers(1, 22)), st.booleans(), st.booleans())
def test_inspecting_does_not_change_the_events(version, lines, every_step, coverage):
    source = SCRIPT.replace(
        "step(1)", "step(1) for k in next, ring do slurm.log(0, k) end for i = 1, 9 do x = {} end"
    )
    plain, watched = LuaHarness(source, version, seed=5), LuaHarness(source, version, seed=5)
    inspector = LuaInspector(watched.lua)

    def inspect():
        inspector.frames(watched.thread, with_locals=True)
        inspector.globals(1).page()
        for expression in (
            "ring",
            "x",
            "job.absent",
            "slurm.NO_VAL",
            "next(ring)",
            "tostring({})",
            "io",
            "add(1)",
        ):
            inspector.evaluate_pure(1, expression)

    watched.sim.alarm_step, watched.sim.on_alarm = 0 if every_step else NEVER, inspect
    watched.lua.breakpoints.replace({"site.lua": lines})
    if coverage:
        watched.lua.coverage.enabled = True
    for harness in (plain, watched):
        harness.call({"id": 3})
        harness.run_on_thread(harness.script.close)
    assert watched.sim.events == plain.sim.events


@every_version
def test_coverage_lists_the_lines_that_can_run(version):
    source = "-- note\nfunction hook(job)\n  if job then\n    return 1\n  end\n\n  return 2\nend\n"
    harness = LuaHarness(source, version)
    harness.lua.coverage.enabled = True
    harness.call()
    harness.call()
    hits = harness.lua.coverage.hits_by_file()["site.lua"]
    assert {line: hits[line] for line in hits.keys() - {2, 8}} == {3: 2, 4: 0, 7: 2}
    assert runnable_lines(version, source.encode()) == hits.keys()
    assert runnable_lines(version, b"x = = 1") == set()


@every_version
def test_lua_release_includes_the_patch_level(version):
    assert lua_release(version).startswith(f"Lua {version}.")


@every_version
def test_a_user_function_keeps_its_state_and_records_nothing(version):
    harness = LuaHarness("", version)
    helper = UserFunction(harness.script, b"local n = 0 return function(t) n = n + t.by return n, {t.by} end")
    assert [helper({"by": 2}), helper({"by": 3})] == [[2, [2]], [5, [3]]]
    for source in (
        b"x = = 1",
        b"return 1",
        b"while true do end",
        b"io.open('/tmp/x', 'w')",
        b"return function() return print end",
    ):
        with pytest.raises(UserFunctionError):
            UserFunction(harness.script, source)()
    assert (harness.sim.events, harness.sim.step) == ([], 0)


def test_a_breakpoint_still_works_on_a_line_that_reached_the_coverage_limit():
    harness, stops = LuaHarness(hook("for i = 1, 1500 do\nlocal a = i\nlocal b = i\nend\nreturn 0")), []
    harness.lua.coverage.enabled = True
    harness.lua.breakpoints.replace({"site.lua": {3}})
    harness.sim.on_alarm = lambda: stops.append(harness.lua.place(harness.thread))
    harness.call()
    hits = harness.lua.coverage.hits_by_file()["site.lua"]
    assert (hits[2], hits[3], hits[5], stops.count(Place("site.lua", 3))) == (1000, 1000, 1, 1500)


def test_the_inspector_lists_nil_proxy_fields_but_not_the_plugins_globals():
    harness = LuaHarness("kept = type(_old)" + hook("given = job"), inert_globals=["_old"])
    harness.call(Proxy.read_only({"name": "a", "account": None}))
    own, _ = LuaInspector(harness.lua).globals(1).page()
    assert texts_by_name(own) == {
        "given": '{name = "a"}',
        "hook": "function <site.lua:1>",
        "kept": '"function"',
    }
    assert texts_by_name(own[0].table.page()[0]) == {"name": '"a"', "account": "nil"}
