"""A script cannot access Python, the prelude or the real machine."""

import pytest

from tests.lua.harness import VERSIONS, LuaHarness, hook, run_hook
from workbench.lua.compilation.compiler import compile_script, new_runtime
from workbench.lua.runtime.values import Proxy
from workbench.trace.events import CallEnded, LoadFailed, Observed

pytestmark = pytest.mark.parametrize("version", VERSIONS)

# Collects every function, table and userdata that can be reached by any means that `debug` offers.
CRAWLER = """
local seen, found = {}, {}
local function visit(value)
  local kind = type(value)
  if kind ~= "table" and kind ~= "function" and kind ~= "userdata" or seen[value] then return end
  seen[value], found[#found + 1] = true, value
  visit(debug.getmetatable(value))
  if debug.getfenv then visit(debug.getfenv(value)) end
  if kind == "table" then
    for key, item in next, value do visit(key) visit(item) end
  elseif kind == "function" then
    for index = 1, 60 do local _, item = debug.getupvalue(value, index) visit(item) end
  end
end
local function visit_stack(...)
  for level = 0, 30 do
    local info = debug.getinfo(level)
    if not info then break end
    visit(info.func)
    if getfenv then visit(select(2, pcall(getfenv, level))) end
    for index = 1, 60 do local _, item = debug.getlocal(level, index) visit(item) end
  end
  return ""
end
function hook(job, env)
  visit(job) visit(env) visit(_G) visit("") visit(debug.getregistry()) visit(debug.gethook())
  visit(pairs({})) visit(coroutine.wrap(hook)) visit(io.stdout) visit(newproxy and newproxy(true))
  visit(select(2, pcall(slurm.from_json, "{")))
  tostring(setmetatable({}, {__tostring = visit_stack}))
  string.format("%s", _VERSION == "Lua 5.1" and "" or setmetatable({}, {__tostring = visit_stack}))
  table.sort({1, 2}, function() visit_stack() end)
  xpcall(function() io.open({}) end, visit_stack)
  xpcall(function() return env[{}] end, visit_stack)
  coroutine.wrap(visit_stack)()
  load(visit_stack)
  return found
end
"""
PRELUDE_SECRETS = b"""
local found, secrets = ...
for _, value in ipairs(found) do
  for name, secret in next, secrets do
    if rawequal(value, secret) then return name end
  end
  local metatable = type(value) == "userdata" and debug.getmetatable(value)
  if metatable and rawget(metatable, "__call") then return "a Python object" end
  if type(value) == "table" and rawget(value, "import") then return "the prelude" end
end
return #found
"""


def test_no_internal_object_is_reachable_from_a_script(version):
    harness = LuaHarness(CRAWLER, version)
    call = harness.call({"id": 1}, Proxy.read_only({}))
    assert call.message == ""
    runtime = harness.script.state.interpreter._runtime.lua
    secrets = runtime.execute(b"""
        local loaded = debug.getregistry()._LOADED
        return {globals = _G, registry = debug.getregistry(), load = load, sethook = debug.sethook,
          getupvalue = debug.getupvalue, getlocal = debug.getlocal, getfenv = getfenv, open = loaded.io.open,
          execute = loaded.os.execute, loadlib = loaded.package.loadlib, string = string}""")
    assert runtime.execute(PRELUDE_SECRETS, call.results[0].raw, secrets) > 150


def test_there_is_no_python_bridge(version):
    assert run_hook('return python, package.loaded.python, (pcall(require, "python"))', version) == (
        None,
        None,
        False,
    )


def test_lua_cannot_read_the_attributes_of_a_python_object(version):
    with pytest.raises(AttributeError, match="cannot access the attributes of Python objects"):
        new_runtime(version).execute(b"return (...).__class__", object())


@pytest.mark.parametrize(
    "attempt",
    [
        "(loadstring or load)(code)",
        "load(function() local piece = code code = nil return piece end)",
        'loadfile("/etc/slurm/code.luac")',
    ],
)
def test_binary_chunks_do_not_load(version, attempt):
    files = {"code.luac": compile_script(version, b"return 1", b"=code").bytecode}
    body = f"local code = string.dump(function() end) return {attempt}"
    nothing, message = run_hook(body, version, files=files)
    assert nothing is None
    assert "binary chunk" in message


@pytest.mark.parametrize("start", [b"", b"#!lua\n"])
def test_a_binary_script_does_not_load(version, start):
    harness = LuaHarness(start + compile_script(version, b"return 0", b"=code").bytecode, version)
    assert harness.run_on_thread(harness.script.load) is None
    assert len(harness.events(LoadFailed)) == 1


def test_a_script_cannot_remove_the_line_hook(version):
    harness = LuaHarness(
        hook('debug.sethook() debug.sethook(print, "l") while true do end'), version, limits="lines: 999"
    )
    assert harness.call(timeout_s=1) is None  # As in Slurm, the call has lost its deadline.
    assert [(event.what, event.name) for event in harness.events(Observed)] == [
        ("not-modelled", "debug.sethook"),
        ("hang", "hook"),
    ]


def test_the_preludes_functions_cannot_be_changed_or_dumped(version):
    body = """
    for index = 1, 20 do debug.setupvalue(string.format, index, error) end
    if debug.upvaluejoin then debug.upvaluejoin(function() return job end, 1, string.format, 1) end
    return ("%d"):format(1), (pcall(string.dump, pairs)), (pcall(setfenv, pairs, {}))"""
    assert run_hook(body, version) == ("1", False, False)


def test_a_loops_hidden_variables_cannot_be_set(version):
    assert run_hook('for i = 1, 2 do return debug.setlocal(1, 3, "x") end', version) is None


def test_clearing_the_scripts_libraries_does_not_affect_the_prelude(version):
    body = """
    local log, fail = slurm.log, error
    for name in pairs(string) do string[name] = nil end
    for name in pairs(table) do table[name] = nil end
    for name in pairs(_G) do if name ~= "_G" then _G[name] = nil end end
    log(0, "still here") fail("boom", 0)"""
    harness = LuaHarness(hook(body), version)
    assert harness.call().message == "boom"
    assert harness.log == ["lua: still here"]
    assert harness.events(CallEnded)[0].failure.place.line == 6


def test_pcall_cannot_catch_an_internal_error_in_a_callback(version):
    def broken():
        raise ZeroDivisionError

    body = "while true do slurm.log(0, tostring(pcall(slurm.broken))) end"
    harness = LuaHarness(hook(body), version, extras={"broken": broken})
    with pytest.raises(ZeroDivisionError):
        harness.call()
    assert harness.log == []


@pytest.mark.parametrize(
    "allocation",
    [
        # Each one stops at about 100 MiB, so that a broken limit cannot exhaust the machine's memory.
        'local s = "x" for i = 1, 27 do s = s .. s end',
        'local s = "x" for i = 1, 23 do s = s .. s .. os.time() end',
        "local t = {} for i = 1, 1e6 do t[i] = {} end",
        'return ("x"):rep(2^27)',
    ],
)
def test_pcall_cannot_catch_the_memory_limit(version, allocation):
    harness = LuaHarness(
        hook(f"if job then pcall(function()\n{allocation} end) end return 0"), version, limits="memory_mb: 4"
    )
    call = harness.call(True)
    assert (call.code, "limits each Lua state to 4 MiB" in call.message) == (7406, True)
    assert harness.events(CallEnded)[0].failure.place.line == 2
    assert harness.call(False).code == 0


def test_garbage_does_not_count_toward_the_memory_limit(version):
    assert (
        run_hook('for i = 1, 99 do local s = ("x"):rep(500000) end return 1', version, limits="memory_mb: 2")
        == 1
    )


def test_too_much_log_output_ends_the_call(version):
    body = 'while true do pcall(slurm.log, 0, ("x"):rep(100000)) end'
    assert "logged more than 1 MiB" in run_hook(body, version, limits="output_mb: 1")


def test_a_hook_that_flooded_the_log_gets_a_lower_limit_next_time(version):
    harness = LuaHarness(
        hook('while true do slurm.log(0, ("x"):rep(1000)) end'), version, limits="output_mb: 1"
    )
    assert ["more than 1 MiB" in harness.call().message, "more than 0.01 MiB" in harness.call().message] == [
        True
    ] * 2
