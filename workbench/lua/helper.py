"""Lua that the user writes for the workbench and Slurm never sees, such as a stub or a scenario's rule."""

from collections.abc import Sequence

from workbench.lua.compiler import compile_script
from workbench.lua.conversion import ConversionRefused
from workbench.lua.gateway import Gateway
from workbench.lua.script import Script
from workbench.lua.values import LuaValue, c_text, to_bytes


class HelperFailed(Exception):
    """With Lua's message, which names the file and line."""


class Helper:
    """The function that a chunk returns, in a sandboxed state of its own that keeps its variables.

    It takes no steps and no time, records nothing, and can read the clock but reach no file or command.
    """

    def __init__(self, script: Script, source: bytes) -> None:
        code, problem = compile_script(script.lua.version, source, b"@" + to_bytes(script.path))
        if not code:
            raise HelperFailed(c_text(problem))
        self._gateway = Gateway(script, 0)
        self._gateway.aside = "looking"
        found = self._apply(self._gateway.interpreter.enter(b"prelude/core", b"open", code, b""), ())
        if not found or found[0].type != "function":
            raise HelperFailed(f"{script.path}: the file must return a function")
        self._function = found[0].raw

    def __call__(self, *arguments: object) -> list[object]:
        """Its results, converted as `slurm.to_json` would."""
        try:
            return [result.to_data() for result in self._apply(self._function, arguments)]
        except ConversionRefused:
            raise HelperFailed(f"{self._gateway.script.path}: the function must return plain data") from None

    def _apply(self, body: object, arguments: Sequence[object]) -> list[LuaValue]:
        gateway, interpreter = self._gateway, self._gateway.interpreter
        pushed = map(interpreter.push, arguments)
        status, values, count = interpreter.enter(b"prelude/evaluate", b"apply", body, *pushed)
        if escape := gateway.escape:
            gateway.escape = None
            interpreter.enter(b"prelude/core", b"recover")
            raise HelperFailed(f"{gateway.script.path}: {escape}") from escape
        if status != b"ok":
            raise HelperFailed(LuaValue(values, interpreter).text or f"{gateway.script.path}: it raised")
        return [LuaValue(values[index + 1], interpreter) for index in range(count)]
