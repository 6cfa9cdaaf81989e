"""A script's own tail calls use no stack, and an error in a tail call of a library names the calling line."""

import pytest

from tests.lua.harness import PATH, VERSIONS, run_hook, run_in_plain_lua
from workbench.lua.compilation.compiler import compile_script, strip_file_header

pytestmark = pytest.mark.parametrize("version", VERSIONS)

# Counts the frames on the stack. Lua 5.1 also lists the frames that tail calls have replaced.
DEPTH = """
local function depth()
  local frames = 0
  for level = 1, 100 do
    local info = debug.getinfo(level, "S")
    frames = frames + (info and info.what == "Lua" and 1 or 0)
  end
  return frames
end
"""
BODY = "\nif n == 0 then return (depth()) end\nreturn {}(n - 1)\nend\n"
RECURSIONS = {
    "local function": ("local function format(n)" + BODY, "format"),
    "global function": ("function print(n)" + BODY, "print"),
    "assigned global": ("load = function(n)" + BODY, "load"),
    "declared first": ("local next\nnext = function(n)" + BODY, "next"),
    "replaced alias": ("local format = string.format\nfunction format(n)" + BODY, "format"),
    "added to a library": ("function math.gcd(n)" + BODY, "math.gcd"),
    "table with a library's name": ("local os = {{}}\nfunction os.walk(n)" + BODY, "os.walk"),
    "method": ("local o = {{}}\nfunction o:read(n)" + BODY, "o:read"),
    "method in a constructor": ("local o\no = {{ write = function(_, n)" + BODY + "}}\n", "o:write"),
}


@pytest.mark.parametrize("name", ["format", "next", "print", "load"])
def test_a_function_with_a_library_name_recurses_without_a_stack_overflow(version, name):
    body = f"local function {name}(n)\nif n == 0 then return 'done' end\nreturn {name}(n - 1)\nend\n"
    assert run_hook(f"{body}return ({name}(1100000))", version, limits="lines: 10000000") == "done"


@pytest.mark.parametrize(("definition", "callee"), RECURSIONS.values(), ids=RECURSIONS)
def test_the_scripts_own_tail_calls_add_no_frames(version, definition, callee):
    assert run_hook(f"{DEPTH}{definition.format(callee)}return {callee}(9) - {callee}(0)", version) == 0


@pytest.mark.parametrize(
    "statement",
    [
        "return next(n - 1, next)",
        "local format = next\nreturn format(n - 1, next)",
        'return next(tonumber(("%d"):format(n - 1)), next)',
        "return rawget({ next }, 1)(n - 1, next)",
        "if n < 0 then return tostring(n) end return next(n - 1, next)",
    ],
)
def test_a_parameter_with_a_library_name_is_not_treated_as_the_library(version, statement):
    walk = f"local function walk(n, next)\nif n == 0 then return (depth()) end\n{statement}\nend\n"
    assert run_hook(f"{DEPTH}{walk}return walk(9, walk) - walk(0, walk)", version) == 0


@pytest.mark.parametrize(
    "body",
    [
        'local format = string.format\nreturn format("%d", {})',
        'format = string.format\nreturn format("%d", {})',
        "local tostring = tostring\nreturn tostring()",
        "tostring = tostring or print\nreturn tostring()",
        "local function other(next) end\nreturn next(1)",
        "do local function next() end end\nreturn next(1)",
        "do local next\nnext = function() end end\nreturn next(1)",
        "if job then return hook() end return next(1)",
        "return -- the first key\nnext(1)",
        'local s = "é\xff" global = 1\r\rreturn next(1)',
        'local o = {}\nfunction o:rep() end\nreturn ("x"):rep({})',
        "local o = { seek = next }\nlocal f = assert(io.tmpfile())\nf:close()\nreturn f:seek()",
        'local ok, math = pcall(require, "math")\nreturn math.random("x")',
    ],
)
def test_an_error_in_a_tail_call_of_a_library_is_the_same_as_in_plain_lua(version, body):
    expected = run_in_plain_lua(body, version)
    assert expected.startswith(f"{PATH}:")
    assert run_hook(f"\n{body}", version) == expected


def test_a_tail_call_of_a_library_returns_all_results(version):
    assert run_hook("return next({ 7 })", version) == (1, 7)


@pytest.mark.parametrize("source", [b"return { alice = 1 }", b"local users = { alice = 1 }\nreturn users\n"])
def test_a_data_file_is_not_parsed_for_tail_calls(version, source, monkeypatch):
    parser = "workbench.lua.compilation.compiler.parenthesize_library_tail_calls"
    monkeypatch.setattr(parser, lambda _: pytest.fail("The data file was parsed."))
    assert compile_script.__wrapped__(version, source, b"@users.lua").bytecode


def test_a_file_header_is_removed_as_lua_does_it(version):
    assert strip_file_header(b"#!/usr/bin/lua\nx = 1", version) == b"\nx = 1"
    source = b"\xef\xbb\xbf#!/usr/bin/lua\nx = 1"
    assert strip_file_header(source, version) == (source if version == "5.1" else b"\nx = 1")
