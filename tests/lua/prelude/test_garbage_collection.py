"""A script cannot tell when Lua's garbage collector runs."""

import pytest

from tests.lua.harness import VERSIONS, LuaHarness, hook, run_hook

# The size of the argument changes how often the collector runs, but not which lines do.
GARBAGE = 'local garbage = ("x"):rep(job) .. i'
WEAK_TABLES = {
    "values": 'local weak = setmetatable({}, {__mode = "v"})',
    "keys": 'local weak = debug.setmetatable({}, {__mode = "k"})',
    "mode set later": 'local weak = setmetatable({}, {}) getmetatable(weak).__mode = "kv"',
    "in another chunk": """local weak = load("return setmetatable({}, {__m" .. "ode = 'v'})")()""",
}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("function", ["function() end", "function() return seen, os end"])
def test_each_function_expression_creates_a_new_function(version, function):
    body = f"""local seen, count = {{}}, 0
    for i = 1, 500 do
        {GARBAGE}
        local created = {function}
        seen[created], seen[tostring(created)] = true, true
    end
    for _ in pairs(seen) do count = count + 1 end
    return count"""
    assert run_hook(body, version, 500) == 1000


def test_lua_5_3_functions_keep_their_upvalues_jumps_and_names():
    body = """local total, functions = 0, {}
    for i = 1, 3 do
        if i == 2 then goto continue end
        functions[#functions + 1] = i > 1 and function() total = total + i end or function() total = 10 end
        ::continue::
    end
    for _, add in ipairs(functions) do add() end
    local function count(n) return n == 0 and total or count(n - 1) end
    local _, message = pcall(function() local f = function() end missing(f, function() end) end)
    local function own() return debug.getinfo(1, "u").nups end
    return count(2), message, debug.getinfo(count).nups, own(), select("#", debug.getupvalue(count, 3))"""
    total, message, *upvalues = run_hook(body, "5.3")
    assert (total, upvalues) == (13, [2, 1, 0])
    assert message.endswith(":9: attempt to call a nil value (global 'missing')")


@pytest.mark.parametrize(("kind", "version"), list(zip(WEAK_TABLES, [*VERSIONS, "5.4"], strict=True)))
def test_a_weak_table_loses_its_entry_at_a_fixed_line(version, kind):
    body = f"""{WEAK_TABLES[kind]}
    local function fill() weak[{{}}] = {{}} end
    fill()
    for i = 1, 40000 do
        {GARBAGE}
        if i % 500 == 0 and not next(weak) then return i end
    end"""
    first, second = (run_hook(body, version, size) for size in (1, 100))
    assert 30_000 < first == second < 40_000


@pytest.mark.parametrize("version", VERSIONS)
def test_collectgarbage_clears_a_weak_table_at_once(version):
    body = f"""{WEAK_TABLES["values"]}
    local function fill() weak[1], weak[2] = {{}}, os end
    fill()
    for i = 1, 200 do {GARBAGE} end
    local before = weak[1] ~= nil
    collectgarbage()
    return before, weak[1] ~= nil, weak[2] ~= nil, getmetatable(weak).__mode"""
    assert run_hook(body, version, 50_000) == (True, False, True, "v")


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("statement", "code"),
    [(GARBAGE, 0), (f"{GARBAGE} weak[i] = {{garbage}}", 0), ('text = (text or "x"):rep(2)', 7406)],
    ids=["garbage", "a weak cache", "live data"],
)
def test_the_memory_limit_holds_with_weak_tables(version, statement, code):
    body = f"{WEAK_TABLES['values']} for i = 1, 300 do {statement} end"
    assert LuaHarness(hook(body), version, limits="memory_mb: 8").call(100_000).code == code
