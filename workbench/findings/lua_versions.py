"""Asks each Lua version which code it can compile and which library names it has."""

import codecs
from functools import cache
from typing import Any, get_args

from workbench.findings.syntax_slips import slip_fix
from workbench.lua.compilation.compiler import lupa_module, strip_file_header
from workbench.trace.model import LuaVersion

LUA_VERSIONS: tuple[LuaVersion, ...] = get_args(LuaVersion)
CODE_LOADERS = ("load", "loadstring")  # These run a text, which can define any global.
LIBRARIES = ("coroutine", "debug", "io", "math", "os", "package", "string", "table", "utf8")
# Distributions build Lua 5.3 and 5.4 with or without these.
_OLD_MATH = ("atan2", "cosh", "frexp", "ldexp", "log10", "pow", "sinh", "tanh")
BUILD_DEPENDENT_NAMES = frozenset({"bit32", *(f"math.{name}" for name in _OLD_MATH)})

_COMPILE = b"local _, message = (loadstring or load)(..., '=script'); return message"
_LIST_NAMES = b"""
local names = {}
for name, value in pairs(_G) do
    names[#names + 1] = name
    for inner in pairs(type(value) == "table" and value ~= _G and value or {}) do
        names[#names + 1] = name .. "." .. inner
    end
end
return table.concat(names, " ")
"""


def _runtime(lua: LuaVersion) -> Any:
    return lupa_module(lua).LuaRuntime(encoding=None)


@cache
def library_names(lua: LuaVersion) -> frozenset[str]:
    """Return the names in the standard library, such as "pairs", "string" and "string.format"."""
    names = _runtime(lua).execute(_LIST_NAMES).decode().split()
    return frozenset(name for name in names if not name.startswith("python"))


def is_in_any_library(name: str) -> bool:
    return any(name in library_names(lua) for lua in LUA_VERSIONS)


def syntax_error(source: bytes, lua: LuaVersion) -> str:
    """Compile the source without running it. Return Lua's error as `script:LINE: TEXT`, or "" if none."""
    source = strip_file_header(source, lua)
    if source.startswith(b"\x1b"):
        return "the file is precompiled, and the workbench reads only source code"
    message: bytes | None = _runtime(lua).execute(_COMPILE, source)
    return message.decode("utf-8", "replace") if message else ""


def syntax_slip_fix(source: bytes, lua: LuaVersion) -> str:
    """Return the fix if the source does not compile because of a common slip, or else an empty string."""
    return slip_fix(source, syntax_error(source, lua))


def syntax_fix(source: bytes, lua: LuaVersion) -> str:
    if lua == "5.1" and source.startswith(codecs.BOM_UTF8):
        return "Save the file without a byte order mark, which Lua 5.1 does not skip."
    others = [other for other in LUA_VERSIONS if not syntax_error(source, other)]
    if not others:
        return syntax_slip_fix(source, lua) or "Correct the syntax at or just before this line."
    return (
        f"This syntax is valid in Lua {' and '.join(others)}. Rewrite it, "
        "or select the Lua version that your Slurm uses."
    )
