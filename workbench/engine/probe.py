"""Load a script in a simulation of its own, apart from any run."""

from msgspec import Struct

from workbench.host.command_runner import Shell
from workbench.host.machines import Machines
from workbench.host.process import Log, Process
from workbench.lua.host import LuaHost
from workbench.lua.script import Script
from workbench.plugins import KINDS
from workbench.plugins.kind import PluginKind
from workbench.project.machine import Machine
from workbench.project.scenario import Scenario
from workbench.project.settings import CONTROLLER_HOST, PROJECT_ROOT, User
from workbench.sim import Sim
from workbench.trace.declarations import Declaration
from workbench.trace.events import LuaFailure
from workbench.trace.model import Setup
from workbench.worker.supervisor import in_fork

_PROBE_S = 2


class Probe(Struct, frozen=True):
    hooks: tuple[str, ...] = ()
    failure: LuaFailure | None = None


def lone_script(setup: Setup, file: str, declaration: Declaration) -> Script:
    sim = Sim()
    scenario = Scenario(machine=Machine(shell=False))
    shell = Shell(Machines(sim, setup, scenario), scenario.stubs)
    process = Process(CONTROLLER_HOST, User("root", 0, 0), Log(sim, CONTROLLER_HOST, "slurmctld"))
    return Script(LuaHost(sim, shell, setup.lua), declaration, f"{PROJECT_ROOT}/{file}", process)


def probe(setup: Setup, file: str, likely: PluginKind) -> Probe:
    """Which hooks a script defines, or why it does not load. If it hangs, neither."""

    def work() -> Probe:
        script = lone_script(setup, file, likely.declaration)
        script.lua.sim.spawn("probe", CONTROLLER_HOST, script.load)
        script.lua.sim.run()
        names = (hook.name for kind in KINDS for hook in kind.declaration.hooks)
        return Probe(tuple(filter(script.state.defines, names)) if script.state else (), script.failure)

    return in_fork(work, Probe, _PROBE_S) or Probe()
