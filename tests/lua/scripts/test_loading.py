"""Tests the loading, reloading and closing of scripts."""

import gc

import pytest

from tests.lua.harness import HOOK, PATH, VERSIONS, LuaHarness, hook
from workbench.trace.events import CallEnded, LoadFailed, Place, StateClosed, StateOpened

COUNTER = "calls = 0 function hook() calls = calls + 1 return calls end"
LOG_PREFIX = f"error: site/lua: {PATH}: "


@pytest.mark.parametrize(
    ("source", "stage", "line", "log"),
    [
        ("\nx = = 1", "syntax", 2, [f"{LOG_PREFIX}{PATH}:2: unexpected symbol near '='"]),
        (
            '\nerror("no")',
            "top level",
            2,
            [
                "error: slurm_lua_loadscript: lua_pcall(0x55d000001008, 0, 1, 0)="
                f"LUA_ERRRUN(Runtime error)={PATH}:2: no",
                f"{LOG_PREFIX}{PATH}:2: no",
            ],
        ),
        ('return "7.9"', "result", 1, [f"{LOG_PREFIX}returned 7 on load"]),
        (
            "hook = 1 function b() end return false",
            "required",
            None,
            [
                f"{LOG_PREFIX}missing required function hook",
                f"{LOG_PREFIX}missing required function a",
                f"{LOG_PREFIX}required function(s) not present",
            ],
        ),
    ],
)
def test_a_failed_load_is_logged_with_its_stage_and_line(source, stage, line, log):
    harness = LuaHarness(source, required=["hook", "b", "a"])
    assert harness.run_on_thread(harness.script.load) is None
    assert (harness.log, harness.script.failed_stage) == (log, stage)
    assert harness.events(LoadFailed)[0].failure.place == (line and Place("site.lua", line))
    assert len(harness.events(StateOpened)) == len(harness.events(StateClosed)) == 1


def test_a_missing_script_file_is_logged():
    harness = LuaHarness("")
    harness.machines.files("head").remove(PATH)
    assert harness.run_on_thread(harness.script.load) is None
    assert harness.log == [f"error: site/lua: Unable to stat {PATH}: No such file or directory"]


def test_a_plugin_can_turn_off_the_logging_of_failed_loads():
    harness = LuaHarness("error('no', 0)", logs_failures=False)
    harness.run_on_thread(harness.script.load)
    assert (harness.log, harness.script.failure.message) == ([], "no")


def test_a_state_is_kept_until_a_newer_file_loads_successfully():
    harness = LuaHarness(COUNTER)
    counts = [harness.call().results[0].integer for _ in range(2)]
    harness.machines.replace_project_file("site.lua", b"slurm.log(0, 'tried') return 1")
    counts += [harness.call().results[0].integer for _ in range(2)]
    harness.machines.replace_project_file("site.lua", COUNTER.encode())
    counts += [harness.call().results[0].integer]
    assert counts == [1, 2, 3, 4, 1]
    assert harness.log == ["lua: tried", f"{LOG_PREFIX}returned 1 on load, using previous script"] * 2
    assert list(harness.lua.states) == [4]


def test_an_edit_within_the_same_second_goes_unnoticed():
    harness = LuaHarness(COUNTER)
    harness.run_on_thread(lambda: harness.machines.files("head").write(PATH, COUNTER.encode()))
    harness.call()
    harness.run_on_thread(lambda: harness.machines.files("head").write(PATH, b"broken"))
    assert harness.call().results[0].integer == 2


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_line_numbers_are_right_with_any_line_ending_latin_1_and_a_shebang(version, ending):
    source = b"#!/usr/bin/lua\n" + b"-- caf\xe9\nfunction hook()\n\treturn ('%d'):format({})\nend".replace(
        b"\n", ending
    )
    assert LuaHarness(source, version).call().message.startswith(f"{PATH}:4: bad argument #1 to 'format'")


@pytest.mark.parametrize(("version", "loads"), [("5.1", False), ("5.3", True), ("5.4", True)])
def test_a_byte_order_mark_is_accepted_except_in_lua_5_1(version, loads):
    harness = LuaHarness(b"\xef\xbb\xbf" + COUNTER.encode(), version)
    assert bool(harness.run_on_thread(harness.script.load)) is loads


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(("killed", "log"), [(False, ["lua: second", "lua: first"]), (True, [])])
def test_finalizers_run_when_the_state_closes(version, killed, log):
    source = """
    for _, name in ipairs({"first", "second"}) do
      local object = newproxy and newproxy(true) or setmetatable({}, {__gc = true})
      getmetatable(object).__gc = function() slurm.log(0, name) error("ignored") end
    end
    for i = 1, 20000 do local garbage = {} end"""
    harness = LuaHarness(source, version)
    harness.run_on_thread(harness.script.load)
    assert harness.log == []
    harness.run_on_thread(lambda: harness.script.close(killed))
    assert harness.log == log


@pytest.mark.parametrize("version", VERSIONS)
def test_a_failure_in_a_module_has_its_frames_and_locals(version):
    files = {"util.lua": "return function(name)\nlocal size = #name\nreturn name.x.y\nend"}
    body = 'local check = dofile("/etc/slurm/util.lua")\ncheck("abc")'
    harness = LuaHarness(hook(body), version, files=files)
    harness.call(7)
    inner, outer = harness.events(CallEnded)[0].failure.frames
    assert (inner.function, inner.place) == ("check", Place("util.lua", 3))
    assert [(value.name, value.text) for value in inner.locals] == [("name", '"abc"'), ("size", "3")]
    assert (outer.function, outer.place) == ("hook", Place("site.lua", 2))
    assert [value.text for value in outer.locals] == ["7", "nil", "function <util.lua:1>"]


def test_the_last_line_of_a_call_may_be_in_a_module():
    files = {"util.lua": "return function()\n\nreturn false\nend"}
    harness = LuaHarness(
        'local f = dofile("/etc/slurm/util.lua") function hook() return f() end', files=files
    )
    harness.call()
    assert harness.events(CallEnded)[0].place == Place("util.lua", 3)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_state_that_is_never_closed_runs_nothing_when_python_frees_it(version):
    source = """
    keep = newproxy and newproxy(true) or setmetatable({}, {__gc = true})
    getmetatable(keep).__gc = function() slurm.log(0, "finalized") while true do end end
    file = io.open("/tmp/left-open", "w")"""
    harness = LuaHarness(source, version)
    harness.run_on_thread(harness.script.load)
    events, count = harness.sim.events, len(harness.sim.events)
    del harness
    gc.collect()
    assert len(events) == count


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("mark", "probe"),
    [
        ("left = 1", "left"),
        ("string.left = 1", '("").left'),
        (
            "table.left, math.left, os.left, slurm.left = 1, 1, 1, 1",
            "table.left or math.left or os.left or slurm.left",
        ),
        ("(utf8 or {}).left = 1", "utf8 and utf8.left"),
        ("package.loaded.left = 1", "package.loaded.left"),
        ('getmetatable("").__call = tostring', 'pcall("") or nil'),
        ("debug.setmetatable(1, {__call = tostring})", "pcall(1) or nil"),
        ("if setfenv then setfenv(0, {left = 1}) end", '(loadstring or load)("return left")()'),
        ("setmetatable(_G, {__index = {left = 1}})", "left"),
        ("io.left = io.output('/tmp/out')", "io.left or io.output() ~= io.stdout or nil"),
    ],
)
def test_a_new_state_inherits_nothing_from_an_earlier_one(version, mark, probe):
    harness = LuaHarness(hook(f"local found = {probe}; {mark}; return found, tostring({{}})"), version)

    def call_fresh():
        with harness.script.fresh_state() as state:
            return [result.raw for result in state.call(HOOK, [], results=2).results]

    (first, address), (second, other_address) = (
        harness.run_on_thread(call_fresh),
        harness.run_on_thread(call_fresh),
    )
    assert (first, second) == (None, None)
    assert address != other_address


@pytest.mark.parametrize("version", VERSIONS)
def test_a_file_left_open_by_a_killed_state_is_not_flushed_by_the_next_state(version):
    body = """local file = io.open("/tmp/log", "a") file:write(job)
    for _ = 1, 20000 do local garbage = {} end
    return 0"""
    harness = LuaHarness(hook(body), version)

    def call_fresh(text, killed):
        with harness.script.fresh_state() as state:
            assert not state.call(HOOK, [text]).code
            state.close(killed)
        return list(harness.lua.idle_runtimes)

    runtimes = harness.run_on_thread(lambda: call_fresh("lost", True))
    assert harness.run_on_thread(lambda: call_fresh("kept", False)) == runtimes != []
    assert harness.machines.files("head").read("/tmp/log") == b"kept"
