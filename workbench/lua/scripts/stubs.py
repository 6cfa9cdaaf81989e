"""Command stubs that are written in Lua. Each stub file keeps one Lua state for the whole run."""

import re

import msgspec

from workbench.host.fs.image import project_key
from workbench.host.stubs import StubCall
from workbench.host.text import encode
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.lua.scripts.user_function import UserFunction, UserFunctionError
from workbench.project.scenario.machine import StubReply
from workbench.project.settings import PROJECT_ROOT
from workbench.slurm.declarations import PluginDeclaration
from workbench.trace.events import ProblemFound
from workbench.util.problems import Problem, RuleId

_DECLARATION = PluginDeclaration("stub", "stub", "", ())
_FAILURE_STATUS = 126
_FIX = (
    "The stub file must return a `function(command)`. That function must return a string, or a table with "
    "any of the fields stdout, stderr, exit and takes. It cannot use files or run commands."
)


class LuaStubs:
    """Runs the command stubs that are Lua files. Its `answer` method is the stub table's `lua_handler`."""

    def __init__(self, lua: LuaEnvironment) -> None:
        self._lua = lua
        self._functions: dict[str, UserFunction] = {}

    def answer(self, name: str, call: StubCall) -> StubReply:
        file, sim = project_key(name), self._lua.sim
        try:
            return self._call_stub(file, call)
        except (UserFunctionError, msgspec.ValidationError, OSError) as error:
            line_match = re.search(r"\.lua:(\d+): ", str(error))
            message = f"The Lua stub failed, so the command exited with status {_FAILURE_STATUS}: {error}"
            line = int(line_match[1]) if line_match else None
            sim.record(
                ProblemFound(Problem(RuleId.LUA_ERROR, message, file, line, _FIX, call=sim.current.call))
            )
            return StubReply(exit=_FAILURE_STATUS)

    def _call_stub(self, file: str, call: StubCall) -> StubReply:
        process = call.process
        if file not in self._functions:
            script = LuaScript(self._lua, _DECLARATION, f"{PROJECT_ROOT}/{file}", process)
            source = self._lua.machines.files(process.host).read(script.path)
            self._functions[file] = UserFunction(script, source)
        command = {"line": encode(call.line), "words": list(call.words), "stdin": call.stdin}
        results = self._functions[file](command | {"host": process.host, "user": process.user.name})
        result = results[0] if results else None
        if isinstance(result, str):
            return StubReply(stdout=result)
        return StubReply() if result in (None, []) else msgspec.convert(result, StubReply, strict=False)
