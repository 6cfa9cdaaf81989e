"""Runs Lua text on a simulated host."""

from typing import NamedTuple

from tests.host.rig import Rig
from workbench.lua.host import LuaHost
from workbench.lua.script import Script
from workbench.lua.scripts.stubs import LuaStubs
from workbench.trace.declarations import Declaration
from workbench.trace.events import Printed

VERSIONS = ("5.1", "5.3", "5.4")


class Run(NamedTuple):
    rig: Rig
    output: str
    failure: str


def run_script(source, version="5.4", scenario="title: test", files=None, links=None):
    rig = Rig(scenario, {"main.lua": source, **(files or {})}, links)
    lua = LuaHost(rig.sim, rig.shell, version)
    rig.shell.stubs.ask_lua = LuaStubs(lua).answer
    script = Script(lua, Declaration("test", "test", "main.lua", ()), "/etc/slurm/main.lua", rig.process())
    rig.on_thread(lambda: (script.load(), script.close()))
    failure = script.failure.message if script.failure else ""
    return Run(rig, "".join(event.text for event in rig.events(Printed)) + failure, failure)
