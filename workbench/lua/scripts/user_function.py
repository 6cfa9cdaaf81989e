"""Runs Lua code that is written for the workbench and not for Slurm, such as a stub or an `always` rule."""

from collections.abc import Sequence

from workbench.host.text import encode
from workbench.lua.compilation.compiler import compile_script
from workbench.lua.runtime.conversion import ConversionError, to_data
from workbench.lua.runtime.values import LuaValue, c_string_text
from workbench.lua.scripts.gateway import Gateway
from workbench.lua.scripts.script import LuaScript

_NOT_DATA = "the function may return only nil, booleans, numbers, strings and tables of these"


class UserFunctionError(Exception):
    """A user function failed to load or to run. The message names the file and, if it is known, the line."""


class UserFunction:
    """The function that a Lua file returns. It has its own sandboxed state, which persists between calls.

    A call takes no steps or simulated time and records no events. It can read the clock, but it cannot use
    files or run commands.
    """

    def __init__(self, script: LuaScript, source: bytes) -> None:
        code, error = compile_script(script.lua.version, source, b"@" + encode(script.path))
        if not code:
            raise UserFunctionError(c_string_text(error))
        self._path = script.path
        self._state = Gateway(script.lua, script.config, state_id=0).state
        self._state.debugger_mode = "read-only"
        results = self._apply(self._state.interpreter.load_script(code, b""), ())
        if not results or results[0].type != "function":
            raise UserFunctionError(f"{script.path}: the file must return a function")
        self._function = results[0].raw

    def __call__(self, *arguments: object) -> list[object]:
        """Call the function, and return its results converted as by `slurm.to_json`."""
        try:
            return [to_data(result) for result in self._apply(self._function, arguments)]
        except ConversionError:
            raise UserFunctionError(f"{self._path}: {_NOT_DATA}") from None

    def _apply(self, body: object, arguments: Sequence[object]) -> list[LuaValue]:
        state, interpreter = self._state, self._state.interpreter
        pushed = map(interpreter.push, arguments)
        status, values, count = interpreter.invoke(b"prelude/evaluate", b"apply", body, *pushed)
        if exception := state.pending_exception:
            state.pending_exception = None
            interpreter.invoke(b"prelude/core", b"clear_abort")
            raise UserFunctionError(f"{self._path}: {exception}") from exception
        if status != b"ok":
            message = LuaValue(values, interpreter).text
            raise UserFunctionError(message or f"{self._path}: a Lua error without a message was raised")
        return [LuaValue(values[index + 1], interpreter) for index in range(count)]
