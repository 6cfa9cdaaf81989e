"""Makes bare Lua runtimes, and compiles each source once: a fresh state only loads bytecode."""

import re
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

from workbench.lua import bytecode
from workbench.trace.model import LuaVersion

_DUMP = b"""
local load, dump = loadstring or load, string.dump
return function(source, name, strip)
  local body, problem = load(source, name)
  return body and dump(body, strip) or false, problem or false
end
"""
# These are C functions in Slurm, where a tail call of one keeps the caller's frame, and so its line for an
# error. Here they are Lua functions, which would take that frame's place.
_LIBRARY_TAIL_CALL = re.compile(
    rb"\breturn\s+(?:(?:io|os|debug|slurm|bit32|coroutine|posix|math)\.(?!log_)\w+|string\.(?:format|rep|dump)"
    rb"|table\.sort|.*:(?:format|rep|read|write|lines|seek|close)|format|tostring|next|pairs|print|require"
    rb"|dofile|load(?:file|string)?|raw[gs]et|[gs]etmetatable|[gs]etfenv|collectgarbage)\s*[(\"'{]"
)
_ANY_TAIL_CALL = re.compile(rb"\breturn\s+[A-Za-z_][\w.:]*\s*[(\"'{]")
_LONGEST_LINE = 1000


class Compiled(NamedTuple):
    bytecode: bytes  # Empty if it did not compile.
    problem: bytes


@cache
def binding(version: LuaVersion) -> ModuleType:
    return import_module(f"lupa.lua{version.replace('.', '')}")


def _refuse_attribute(*_: object) -> NoReturn:
    raise AttributeError("Python objects are closed to Lua")


def new_runtime(version: LuaVersion) -> Any:
    return binding(version).LuaRuntime(
        encoding=None,
        register_eval=False,
        register_builtins=False,
        unpack_returned_tuples=True,
        attribute_handlers=(_refuse_attribute, _refuse_attribute),
    )


@cache
def lua_release(version: LuaVersion) -> str:
    """Such as "Lua 5.4.8"."""
    built = re.search(rb"\$Lua(?:Version)?: (Lua [\d.]+)", Path(binding(version).__file__ or "").read_bytes())
    return built[1].decode() if built else f"Lua {version}"


@cache
def _dumper(version: LuaVersion) -> Any:
    return new_runtime(version).execute(_DUMP)


@cache
def compile_prelude(version: LuaVersion, module: bytes) -> bytes:
    """One of our own Lua files, without lines: they are no steps, and show in no message."""
    source = (Path(__file__).parent / f"{module.decode()}.lua").read_bytes()
    code, problem = _dumper(version)(source, b"=?", True)
    assert code, f"{module!r}: {problem!r}"
    return bytecode.without_lines(code, version) if version == "5.1" else bytes(code)


@lru_cache(maxsize=256)
def compile_script(version: LuaVersion, source: bytes, chunk_name: bytes) -> Compiled:
    """A name that starts with @ is a file's, whose start is read as `luaL_loadfile` reads it."""
    if chunk_name.startswith(b"@"):
        source = source if version == "5.1" else source.removeprefix(b"\xef\xbb\xbf")
        source = re.sub(rb"\A#[^\n]*", b"", source)
    if source.startswith(b"\x1b"):
        return Compiled(b"", b"attempt to load a binary chunk (mode is 't')")
    code, problem = _dumper(version)(source, chunk_name, False)
    if not code:
        return Compiled(b"", problem)
    calls = {number for number, line in enumerate(source.splitlines(), 1) if _is_library_tail_call(line)}
    return Compiled(bytecode.without_tail_calls(code, version, calls.__contains__) if calls else code, b"")


def _is_library_tail_call(line: bytes) -> bool:
    """Not where the line may hold a tail call of the script's own as well, which must stay one."""
    if b"return" not in line or len(line) > _LONGEST_LINE:
        return False
    return 0 < len(_LIBRARY_TAIL_CALL.findall(line)) >= len(_ANY_TAIL_CALL.findall(line))


def runnable_lines(version: LuaVersion, source: bytes) -> frozenset[int]:
    """The lines of a file on which a breakpoint can stop; none if it does not compile."""
    code = compile_script(version, source, b"@").bytecode
    return bytecode.runnable_lines(code, version) if code else frozenset()
