"""Stubs that are written in Lua. Each file has one state for the whole run."""

import re

import msgspec

from workbench.host.image import project_key
from workbench.host.stubs import StubCall
from workbench.host.text import encode
from workbench.lua.helper import Helper, HelperFailed
from workbench.lua.host import LuaHost
from workbench.lua.script import Script
from workbench.project.machine import Reply
from workbench.project.settings import PROJECT_ROOT
from workbench.trace.declarations import Declaration
from workbench.trace.events import ProblemFound
from workbench.trace.problems import Problem, RuleId

_STUB = Declaration("stub", "stub", "", ())
_CANNOT_RUN = 126
_FIX = "A stub's file returns `function(command)`, which returns text or {stdout, stderr, exit, takes}."


class LuaStubs:
    """Answers the commands whose stubs are Lua files. Assign `answer` to the stub table's `ask_lua`."""

    def __init__(self, lua: LuaHost) -> None:
        self._lua = lua
        self._functions: dict[str, Helper] = {}

    def answer(self, name: str, call: StubCall) -> Reply:
        file, sim = project_key(name), self._lua.sim
        try:
            return self._ask(file, call)
        except (HelperFailed, msgspec.ValidationError, OSError) as error:
            place = re.search(r"\.lua:(\d+): ", str(error))
            message = f"The stub failed, so the command exited with {_CANNOT_RUN}: {error}"
            line = int(place[1]) if place else None
            sim.record(
                ProblemFound(Problem(RuleId.LUA_ERROR, message, file, line, _FIX, call=sim.current.call))
            )
            return Reply(exit=_CANNOT_RUN)

    def _ask(self, file: str, call: StubCall) -> Reply:
        process = call.process
        if file not in self._functions:
            script = Script(self._lua, _STUB, f"{PROJECT_ROOT}/{file}", process)
            source = self._lua.machines.files(process.host).read(script.path)
            self._functions[file] = Helper(script, source)
        command = {"line": encode(call.line), "words": list(call.words), "stdin": call.stdin}
        results = self._functions[file](command | {"host": process.host, "user": process.user.name})
        result = results[0] if results else None
        if isinstance(result, str):
            return Reply(stdout=result)
        return Reply() if result in (None, []) else msgspec.convert(result, Reply, strict=False)
