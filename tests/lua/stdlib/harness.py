"""Runs Lua source on a simulated host and collects its output."""

from typing import NamedTuple

from tests.host.harness import HostHarness
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.lua.scripts.stubs import LuaStubs
from workbench.slurm.declarations import PluginDeclaration
from workbench.trace.events import Printed

VERSIONS = ("5.1", "5.3", "5.4")


class ScriptRun(NamedTuple):
    host: HostHarness
    output: str
    failure: str


def run_script(source, version="5.4", scenario="title: test", files=None, links=None, user="root"):
    host = HostHarness(scenario, {"main.lua": source, **(files or {})}, links)
    lua = LuaEnvironment(host.sim, host.shell, version)
    host.shell.stubs.lua_handler = LuaStubs(lua).answer
    script = LuaScript(
        lua, PluginDeclaration("test", "test", "main.lua", ()), "/etc/slurm/main.lua", host.process(user=user)
    )
    host.on_thread(lambda: (script.load(), script.close()))
    failure = script.failure.message if script.failure else ""
    return ScriptRun(host, "".join(event.text for event in host.events(Printed)) + failure, failure)
