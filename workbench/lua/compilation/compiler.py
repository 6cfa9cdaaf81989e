"""Creates Lua runtimes and compiles Lua source. Bytecode is cached, so a new state only has to load it."""

import codecs
import re
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

from workbench.lua.compilation import bytecode
from workbench.lua.compilation.closure_cache import without_closure_cache
from workbench.lua.compilation.tail_calls import parenthesize_library_tail_calls
from workbench.trace.model import LuaVersion

_LUA_FOLDER = Path(__file__).parents[1]
_DUMP = b"""
local load, dump = loadstring or load, string.dump
return function(source, name, strip)
  local body, message = load(source, name)
  return body and dump(body, strip) or false, message or false
end
"""
# Parsing a large data file takes seconds. This quick check skips a chunk whose every `return` is followed
# only by a table, a number or a variable.
_MAY_HAVE_TAIL_CALL = re.compile(rb"""\breturn\b\s*(?:[-(]|[A-Za-z_]\w*+\s*[-.:\[("'{])""")


class CompiledChunk(NamedTuple):
    """The bytecode of a Lua chunk, or its syntax error."""

    bytecode: bytes  # This is empty if there is an error.
    error: bytes


@cache
def lupa_module(version: LuaVersion) -> ModuleType:
    return import_module(f"lupa.lua{version.replace('.', '')}")


def _deny_attribute_access(*_: object) -> NoReturn:
    raise AttributeError("Lua code cannot access the attributes of Python objects")


def new_runtime(version: LuaVersion) -> Any:
    """Create a Lua runtime from which no attribute of a Python object can be accessed."""
    return lupa_module(version).LuaRuntime(
        encoding=None,
        register_eval=False,
        register_builtins=False,
        unpack_returned_tuples=True,
        attribute_handlers=(_deny_attribute_access, _deny_attribute_access),
    )


@cache
def lua_release(version: LuaVersion) -> str:
    """Return the exact Lua release that lupa contains, for example "Lua 5.4.8"."""
    match = re.search(
        rb"\$Lua(?:Version)?: (Lua [\d.]+)", Path(lupa_module(version).__file__ or "").read_bytes()
    )
    return match[1].decode() if match else f"Lua {version}"


@cache
def _dumper(version: LuaVersion) -> Any:
    return new_runtime(version).execute(_DUMP)


@cache
def compile_prelude(version: LuaVersion, module: bytes) -> bytes:
    """Compile one of the workbench's own Lua files.

    Line numbers are stripped, so that its lines do not count as steps or appear in error messages.
    """
    source = (_LUA_FOLDER / f"{module.decode()}.lua").read_bytes()
    code, error = _dumper(version)(source, b"=?", True)
    assert code, f"{module.decode()}.lua does not compile: {error.decode()}"
    return bytecode.without_lines(code, version) if version == "5.1" else bytes(code)


def strip_file_header(source: bytes, version: LuaVersion) -> bytes:
    """Remove what `luaL_loadfile` skips: a byte order mark (except in Lua 5.1) and a `#!` line.

    The line break stays, so line numbers do not change.
    """
    source = source if version == "5.1" else source.removeprefix(codecs.BOM_UTF8)
    return re.sub(rb"\A#[^\n]*", b"", source)


@lru_cache(maxsize=256)
def compile_script(version: LuaVersion, source: bytes, chunk_name: bytes) -> CompiledChunk:
    """Compile the user's source. As in Lua, a chunk name that starts with @ is the name of a file."""
    if chunk_name.startswith(b"@"):
        source = strip_file_header(source, version)
    if source.startswith(b"\x1b"):
        return CompiledChunk(b"", b"attempt to load a binary chunk (mode is 't')")
    code, error = _dumper(version)(source, chunk_name, False)
    if not code:
        return CompiledChunk(b"", error)
    if _MAY_HAVE_TAIL_CALL.search(source) and (edited := parenthesize_library_tail_calls(source)) != source:
        # The parentheses can exceed Lua's limit on nesting. The calls then stay as they are.
        parenthesized, _ = _dumper(version)(edited, chunk_name, False)
        code = bytecode.without_tail_calls(code, version, parenthesized or code)
    return CompiledChunk(without_closure_cache(code) if version == "5.3" else code, b"")


def runnable_lines(version: LuaVersion, source: bytes) -> frozenset[int]:
    """Return the lines at which a breakpoint can stop. The set is empty if the source does not compile."""
    code = compile_script(version, source, b"@").bytecode
    return bytecode.runnable_lines(code, version) if code else frozenset()
