"""Stubs that are written in Lua. Each file has one state for the whole run."""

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

_STUB = PluginDeclaration("stub", "stub", "", ())
_CANNOT_RUN = 126
_FIX = "A stub's file returns `function(command)`, which returns text or {stdout, stderr, exit, takes}."


class LuaStubs:
    """Answers the commands whose stubs are Lua files. Assign `answer` to the stub table's `ask_lua`."""

    def __init__(self, lua: LuaEnvironment) -> None:
        self._lua = lua
        self._functions: dict[str, UserFunction] = {}

    def answer(self, name: str, call: StubCall) -> StubReply:
        file, sim = project_key(name), self._lua.sim
        try:
            return self._ask(file, call)
        except (UserFunctionError, msgspec.ValidationError, OSError) as error:
            place = re.search(r"\.lua:(\d+): ", str(error))
            message = f"The stub failed, so the command exited with {_CANNOT_RUN}: {error}"
            line = int(place[1]) if place else None
            sim.record(
                ProblemFound(Problem(RuleId.LUA_ERROR, message, file, line, _FIX, call=sim.current.call))
            )
            return StubReply(exit=_CANNOT_RUN)

    def _ask(self, file: str, call: StubCall) -> StubReply:
        process = call.process
        if file not in self._functions:
            script = LuaScript(self._lua, _STUB, f"{PROJECT_ROOT}/{file}", process)
            source = self._lua.machines.files(process.host).read(script.path)
            self._functions[file] = UserFunction(script, source)
        command = {"line": encode(call.line), "words": list(call.words), "stdin": call.stdin}
        results = self._functions[file](command | {"host": process.host, "user": process.user.name})
        result = results[0] if results else None
        if isinstance(result, str):
            return StubReply(stdout=result)
        return StubReply() if result in (None, []) else msgspec.convert(result, StubReply, strict=False)
