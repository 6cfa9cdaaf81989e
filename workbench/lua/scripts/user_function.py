"""Lua that the user writes for the workbench and Slurm never sees, such as a stub or a scenario's rule."""

from collections.abc import Sequence

from workbench.host.text import encode
from workbench.lua.compilation.compiler import compile_script
from workbench.lua.runtime.conversion import ConversionError, to_data
from workbench.lua.runtime.values import LuaValue, c_string_text
from workbench.lua.scripts.gateway import Gateway
from workbench.lua.scripts.script import LuaScript


class UserFunctionError(Exception):
    """With Lua's message, which names the file and line."""


class UserFunction:
    """The function that a chunk returns, in a sandboxed state of its own that keeps its variables.

    It takes no steps and no time, records nothing, and can read the clock but reach no file or command.
    """

    def __init__(self, script: LuaScript, source: bytes) -> None:
        code, problem = compile_script(script.lua.version, source, b"@" + encode(script.path))
        if not code:
            raise UserFunctionError(c_string_text(problem))
        self._path = script.path
        self._state = Gateway(script.lua, script.config, state_id=0).state
        self._state.debugger_mode = "read-only"
        found = self._apply(self._state.interpreter.invoke(b"prelude/core", b"load_script", code, b""), ())
        if not found or found[0].type != "function":
            raise UserFunctionError(f"{script.path}: the file must return a function")
        self._function = found[0].raw

    def __call__(self, *arguments: object) -> list[object]:
        """Its results, converted as `slurm.to_json` would."""
        try:
            return [to_data(result) for result in self._apply(self._function, arguments)]
        except ConversionError:
            raise UserFunctionError(f"{self._path}: the function must return plain data") from None

    def _apply(self, body: object, arguments: Sequence[object]) -> list[LuaValue]:
        state, interpreter = self._state, self._state.interpreter
        pushed = map(interpreter.push, arguments)
        status, values, count = interpreter.invoke(b"prelude/evaluate", b"apply", body, *pushed)
        if exception := state.pending_exception:
            state.pending_exception = None
            interpreter.invoke(b"prelude/core", b"clear_abort")
            raise UserFunctionError(f"{self._path}: {exception}") from exception
        if status != b"ok":
            raise UserFunctionError(LuaValue(values, interpreter).text or f"{self._path}: it raised")
        return [LuaValue(values[index + 1], interpreter) for index in range(count)]
