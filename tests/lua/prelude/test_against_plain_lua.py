"""The functions that the prelude replaces give the same results and errors as in plain Lua."""

import pytest

from tests.lua.harness import PATH, VERSIONS, run_hook, run_in_plain_lua

# Each line is the body of a function. If it fails in plain Lua, it must fail the same way here.
SNIPPETS = r"""
return string.format("%d", "x")
return ("%d"):format({})
local s = ("%d"):format(1.5) return s
return string.format("%y", 1)
return string.format("%s")
return string.format()
return pcall(string.format, "%d", "x")
local format = string.format return format("%d", nil)
local f = string.format local s = f("%d", nil) return s
return string.format("%5.2f|%-5s|%x|%q|%u|0x%x", 1.5, "a", 255, "a\n", 3, 17)
return string.format("%s", setmetatable({}, {__tostring = function() return "0x me" end}))
return string.format("%s", setmetatable({}, {__tostring = function() error("no") end}))
return string.format("%s %s %s", nil, true, 1e3)
return ("x"):rep(3, "-"), ("x"):rep(-1), #("ab"):rep(500)
return string.rep()
return ("x"):rep({})
return ("x"):rep(1.5)
return string.dump(print)
return tostring()
return tostring(nil), tostring(1.0), tostring(true), tostring("a")
return tostring(setmetatable({}, {__tostring = function() return 1 end}))
return tostring(setmetatable({}, {__tostring = function() return {} end})) == nil
return tostring(setmetatable({}, {__name = "Mine"})):match("^%a+: 0x%x+$") ~= nil, tostring(print):match("^%a+: ")
for k in pairs(nil) do end
for k in pairs(5) do end
for k in pairs() do end
for k in next, "x" do end
return next(nil)
return next({}, "absent")
return next({}), next({7})
return pcall(next, 1)
local t = {1, 2, 3, a = 1, b = 2} for k in pairs(t) do t[k] = nil end return next(t)
local t, n = {1, 2, a = 1, b = 2}, 0 for k in next, t do t[k] = nil n = n + 1 end return n, next(t)
local t, n = {a = 1, b = 2, c = 3}, 0 for _ in next, t do for _ in next, t do n = n + 1 end end return n
local t, n = {m = 1}, 0 next(t) t.a, t.z = 1, 1 for _ in next, t do n = n + 1 end return n
local t, n = {a = 1, b = 1}, 0 next(t) t.a = nil next(t) t.a = 1 for _ in next, t do n = n + 1 end return n
local f, t = pairs({a = 1}) return f(t), f(t), f(t, "a")
local n = 0 for _ in pairs({[true] = 1, [false] = 1, [1.5] = 1, [print] = 1, 1, x = 1}) do n = n + 1 end return n
local t = setmetatable({}, {__pairs = function() return ipairs({5}) end}) for _, v in pairs(t) do return v end
local t = setmetatable({a = 1, b = 1}, {__index = error}) for _ in pairs(t) do t.a, t.b = nil end return 1
return setmetatable(1, {})
return setmetatable({}, 1)
return setmetatable({})
return setmetatable(setmetatable({}, {__metatable = 1}), {})
return getmetatable(setmetatable({}, {__metatable = "x"})), getmetatable(1), getmetatable("").__index == string
return getmetatable()
return getmetatable(_G), rawget(_G, "absent"), rawget(_G, "pairs") == pairs, _G._G == _G
x = 1 local a = rawget(_G, "x") rawset(_G, "x", 2) return a, x
x = 1 for k in pairs(_G) do if k == "x" then return k end end
x = 1 setmetatable(_G, {__index = function(_, k) error("no " .. k, 2) end}) return x, math.pi, absent
return _G[nil], _G[0/0], slurm and slurm[nil], _G[1]
return debug.getlocal(pairs, 1)
local step = pairs({a = 1}) return step({b = 2})
_G[nil] = 1
print = nil return print, rawget(_G, "print")
return rawget(1, 2)
return rawget({})
return rawset({}, nil, 1)
return rawset({}, 1)
return absent.field
return absent()
local t = {} return t.a.b
error("plain")
error("up", 2)
local function f() error("up", 2) end f()
error(12)
assert(false)
assert(nil, "why")
local function f() return 1 + f() end return (select(2, pcall(f)):gsub("^.-(stack overflow).*", "%1"))
table.sort({1, "a", 2})
table.sort({{}, {}})
table.sort(nil)
table.sort({1, 2}, 3)
table.sort({3, 1, 2}, function(a, b) return a.x < b.x end)
table.sort({1, 1, 1, 1, 1, 1, 1}, function(a, b) return true end)
local t = {} for i = 1, 200 do t[i] = i end table.sort(t, function(a, b) return a ~= nil and b ~= nil end)
local t = {} for i = 1, 300 do t[i] = i * 77 % 301 end table.sort(t, function(a, b) return a > b end) return table.concat(t)
local t = {} for i = 1, 200 do t[i] = {} end table.sort(t)
local t = {} for i = 1, 60 do t[i] = i end table.sort(t, function(a, b) return a % 7 < b % 7 end) return table.concat(t, " ")
return math.random(0, -1)
return math.random("x")
return math.random(1, 2, 3)
local n = math.random(3, 3) return n, math.random() < 1, math.type and math.type(n)
return math.randomseed("x")
return coroutine.create(1)
return coroutine.resume(1)
return coroutine.resume(coroutine.create(function(a) error("in " .. a) end), "x")
local x = coroutine.wrap(function() error("in") end)() return x
local f = coroutine.wrap(function() end) f() local x = f() return x
local f = coroutine.wrap(function(a) return coroutine.yield(a, nil) end) return select("#", f(1)), f(2)
return coroutine.yield()
return load("return 1 +")
return (loadstring or load)("return ...")(4)
return (loadstring or load)("error('x')", "=name")()
y = 3 return (loadstring or load)("return y")()
return load("return y", "n", "t", {y = 5})()
return load("return 1", "n", "b")
local parts = {"return ", "7"} return load(function() return table.remove(parts, 1) end)()
return load(1 == 1)
return collectgarbage("nonsense")
return collectgarbage(), type(collectgarbage("count"))
local n = 0 setmetatable({}, {__gc = function() n = n + 1 end}) collectgarbage() return n
local n = 0 local kept = setmetatable({}, {__gc = function() n = n + 1 end}) collectgarbage() return n
local n = 0 getmetatable(newproxy(true)).__gc = function() n = n + 1 end collectgarbage() return n
local info = debug.getinfo(1) return info.short_src, info.currentline, info.what, info.source
local function f() local i = debug.getinfo(2, "l") return i.currentline, debug.getinfo(1, "n").name end local a, b = f() return a, b
return debug.getinfo(pairs).what, debug.getinfo(pairs).short_src, debug.getinfo(100)
return debug.getinfo(1, "?")
local a, b = 1, 2 debug.setlocal(1, 4, 5) return b, debug.getlocal(1, 3)
return debug.getlocal(50, 1)
local a = 1 local function f() return a end debug.setupvalue(f, 1, 2) return a, debug.getupvalue(f, 1)
local function f() local s = debug.traceback("m") return s end local s = f() return s:match("^(.-\n.-\n.-)\n")
return select(2, xpcall(function() error("x") end, debug.traceback)):match("^(.-\n.-\n.-)\n")
return debug.traceback(true), debug.gethook() == nil
debug.setmetatable(1, {__index = {twice = 2}}) return (5).twice
local function f() return v end setfenv(f, {v = 3}) return f(), getfenv(1) == _G, getfenv(print) == _G
local get = getfenv setfenv(1, {v = 4}) return v, get(1).v
local n = 0 table.foreach({a = 1, b = 2}, function(_, v) n = n + v end) return n
local x <close> = setmetatable({}, {__close = function() error("closing") end}) return 1
local function f(n) if n == 0 then return tostring(n) end return f(n - 1) end return f(30000)
""".strip().splitlines()  # noqa: E501


@pytest.mark.parametrize("version", VERSIONS)
def test_the_prelude_gives_the_same_results_and_errors_as_plain_lua(version):
    expected = {snippet: run_in_plain_lua(snippet, version) for snippet in SNIPPETS}
    compiled = {snippet: value for snippet, value in expected.items() if value != "does not compile"}
    found = {snippet: run_hook(f"\n{snippet}", version) for snippet in compiled}
    assert len(compiled) >= len(SNIPPETS) - 1
    assert {snippet: None if value == () else value for snippet, value in found.items()} == compiled


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("math.pow(2, 10)", 1024.0),
        ("ipairs(setmetatable({}, {__ipairs = function() return 1, 2, 3 end}))", (1, 2, 3)),
        ("math.log10(1000)", 3.0),
        ("math.frexp(12)", (0.75, 4)),
        ("math.ldexp(0.75, 4)", 12.0),
        ("math.cosh(0), math.sinh(1000)", (1.0, float("inf"))),
        ("bit32.band(12, 10), bit32.bor(12, 10), bit32.bxor(12, 10), bit32.bnot(0)", (8, 14, 6, 2**32 - 1)),
        ("bit32.lshift(3, 31), bit32.rshift(-1, 28), bit32.arshift(-16, 2)", (2**31, 15, 2**32 - 4)),
        ("bit32.lrotate(0x80000001, 1), bit32.rrotate(3, 1), bit32.btest(1, 2)", (3, 0x80000001, False)),
        ("bit32.extract(0xF0, 4, 4), bit32.replace(0, 5, 4, 4)", (15, 0x50)),
        ("bit32.extract(1, 30, 4)", f"{PATH}:1: trying to access non-existent bits"),
    ],
)
def test_lua_5_3_has_the_deprecated_functions_that_distributions_include(expression, expected):
    assert run_hook(f"return {expression}", "5.3") == expected


def test_an_error_in_a_tail_call_of_the_library_names_the_line_of_that_call():
    body = 'local function size()\nreturn {}\nend\nreturn string.format("%d", size())'
    for version in VERSIONS:
        assert run_hook(body, version).startswith(f"{PATH}:4: bad argument #2 to 'format'")
