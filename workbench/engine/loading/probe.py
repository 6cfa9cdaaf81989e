"""Loads a script in a separate, minimal simulation, to find out which hooks it defines."""

from msgspec import Struct

from workbench.host.machines import Machines
from workbench.host.process import Log, Process
from workbench.host.shell.runner import Shell
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.plugins import KINDS
from workbench.plugins.kind import PluginKind
from workbench.project.scenario.machine import MachineSettings
from workbench.project.scenario.scenario import Scenario
from workbench.project.settings import CONTROLLER_HOST, PROJECT_ROOT, User
from workbench.sim import Sim
from workbench.slurm.declarations import PluginDeclaration
from workbench.trace.events import LuaFailure
from workbench.trace.model import Setup
from workbench.worker.supervisor import call_in_fork

_CPU_LIMIT_S = 2


class ProbeResult(Struct, frozen=True):
    """The hooks that a script defines, or the error that kept it from loading."""

    hooks: tuple[str, ...] = ()
    failure: LuaFailure | None = None


def standalone_script(setup: Setup, file: str, declaration: PluginDeclaration) -> LuaScript:
    """Return a script, not yet loaded, in a new simulation that has no cluster."""
    sim = Sim()
    scenario = Scenario(machine=MachineSettings(shell=False))
    shell = Shell(Machines(sim, setup, scenario), scenario.stubs)
    process = Process(CONTROLLER_HOST, User("root", 0, 0), Log(sim, CONTROLLER_HOST, "slurmctld"))
    return LuaScript(LuaEnvironment(sim, shell, setup.lua), declaration, f"{PROJECT_ROOT}/{file}", process)


def probe_script(setup: Setup, file: str, likely_kind: PluginKind) -> ProbeResult:
    """Load a script in a temporary process. If it hangs, the result has neither hooks nor an error."""

    def load() -> ProbeResult:
        script = standalone_script(setup, file, likely_kind.declaration)
        script.lua.sim.spawn("probe", CONTROLLER_HOST, script.load)
        script.lua.sim.run()
        names = (hook.name for kind in KINDS for hook in kind.declaration.hooks)
        return ProbeResult(
            tuple(filter(script.state.has_function, names)) if script.state else (), script.failure
        )

    return call_in_fork(load, ProbeResult, _CPU_LIMIT_S) or ProbeResult()
