"""Load a script in a simulation of its own, apart from any run."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

from workbench.engine.forks import in_fork
from workbench.host.process import Log, Process
from workbench.plugins import KINDS
from workbench.plugins.kind import PluginKind
from workbench.project.machine import Machine
from workbench.project.scenario import Scenario
from workbench.project.settings import CONTROLLER_HOST, PROJECT_ROOT, User
from workbench.sim import Sim
from workbench.trace.declarations import Declaration
from workbench.trace.events import LuaFailure
from workbench.trace.model import Setup

if TYPE_CHECKING:
    from workbench.lua import Script

_PROBE_S = 2


class Probe(Struct, frozen=True):
    hooks: tuple[str, ...] = ()
    failure: LuaFailure | None = None


def with_script(setup: Setup, file: str, declaration: Declaration, use: Callable[["Script"], object]) -> None:
    """If the script hangs, `use` is cut short."""
    from workbench.host.machines import Machines
    from workbench.lua import LuaHost, Script

    sim = Sim()
    machines = Machines(sim, setup, Scenario(machine=Machine(shell=False)))
    process = Process(CONTROLLER_HOST, User("root", 0, 0), Log(sim, CONTROLLER_HOST, "slurmctld"))
    lua = LuaHost(sim, machines, setup.lua, "cluster", {})
    script = Script(lua, declaration, f"{PROJECT_ROOT}/{file}", process)
    sim.spawn("probe", CONTROLLER_HOST, lambda: use(script))
    sim.run()
    sim.close()
    script.close(killed=True)


def probe(setup: Setup, file: str, likely: PluginKind) -> Probe | None:
    """Which hooks a script defines, or why it does not load. None if it hangs."""
    results: list[Probe] = []

    def look(script: "Script") -> None:
        state = script.load()
        names = (hook.name for kind in KINDS for hook in kind.declaration.hooks)
        results.append(Probe(tuple(filter(state.defines, names)) if state else (), script.failure))

    def work() -> Probe | None:
        with_script(setup, file, likely.declaration, look)
        return results[0] if results else None

    return in_fork(work, Probe | None, _PROBE_S)
