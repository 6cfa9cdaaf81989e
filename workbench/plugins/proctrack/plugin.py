"""The proctrack/lua plugin in slurmd and scontrol."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TypeVar

from workbench.cluster.plugin_api.controller_plugin import Plugin, ShowHandler
from workbench.cluster.plugin_api.step_plugin import StepdContext, StepPlugin
from workbench.cluster.slurmctld.controller import Controller
from workbench.host.process import CommandResult, Process
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.plugins.proctrack.container import Container
from workbench.plugins.proctrack.hooks import DECLARATION
from workbench.plugins.proctrack.script_loader import load_script
from workbench.slurm.times import format_timestamp
from workbench.trace.events import Cause

T = TypeVar("T")
_ROW = "{:<8} {:<8} {:<8} {:<7} {:<8}\n"


class ProctrackPlugin(Plugin):
    """Creates a container for each step, and answers `scontrol listpids` and `scontrol pidinfo`."""

    def __init__(self, controller: Controller, lua: LuaEnvironment) -> None:
        self._controller = controller
        self._lua = lua

    @property
    def _in_use(self) -> bool:
        return self._controller.conf.selects_lua("ProctrackType")

    def start_slurmd(self, process: Process) -> Cause | None:
        if not self._in_use:
            return None
        script = load_script(self._lua, process)
        if script.state is None:
            process.log.error("cannot create proctrack context for proctrack/lua")
            return Cause(f"{DECLARATION.script} did not load")
        script.close()
        return None

    def step_plugins(self, stepd: StepdContext) -> list[StepPlugin]:
        return [Container(self._lua, stepd)] if self._in_use else []

    def show_handlers(self) -> Mapping[str, ShowHandler]:
        return {"listpids": self._list_pids, "pidinfo": self._pid_info} if self._in_use else {}

    def _query_containers(
        self, query: Callable[[Container], T], job_or_step: str = ""
    ) -> Iterator[tuple[StepdContext, T]]:
        """Run a query on the container of each running step, or only on those that match `job_or_step`.

        The real commands see only the steps on their own node. The simulated ones see the steps on all nodes.
        """
        controller = self._controller
        allocations = [job.allocation for job in controller.allocated_jobs.values() if job.allocation]
        for stepd in [stepd for alloc in allocations for stepd in controller.slurmds.stepds(alloc)]:
            job_id = stepd.step.allocation.job.id
            if stepd.phase != "running" or job_or_step not in ("", str(job_id), f"{job_id}.{stepd.step.id}"):
                continue
            container = next(plugin for plugin in stepd.plugins if isinstance(plugin, Container))
            results: list[T] = []
            controller.sim.join(stepd.spawn(partial(_run_query, query, container, results)))
            yield from ((stepd, result) for result in results)

    def _list_pids(self, _process: Process, args: list[str]) -> CommandResult:
        rows = []
        for stepd, pids in self._query_containers(Container.pids, next(iter(args), "")):
            ranks = {task.pid: (task.local_id, task.global_id) for task in stepd.tasks}
            rows += [
                (pid, stepd.step.allocation.job.id, stepd.step.id, *ranks.get(pid, ("-", "-")))
                for pid in pids
            ]
        if not rows:
            return CommandResult(1, stderr=b"No job steps exist on this node.\n")
        heading = ("PID", "JOBID", "STEPID", "LOCALID", "GLOBALID")
        return CommandResult(stdout="".join(_ROW.format(*row) for row in (heading, *rows)).encode())

    def _pid_info(self, _process: Process, args: list[str]) -> CommandResult:
        pid = int(args[0]) if args and args[0].isascii() and args[0].isdecimal() else 0
        owner = next(
            (
                stepd
                for stepd, found in self._query_containers(lambda container: container.has_pid(pid))
                if found
            ),
            None,
        )
        if owner is None:
            return CommandResult(1, stderr=b"Failed to locate job for requested pid\n")
        job = owner.step.allocation.job
        return CommandResult(
            stdout=f"Slurm JobId={job.id} ends at {format_timestamp(job.end_time)}\n".encode()
        )


def _run_query(query: Callable[[Container], T], container: Container, results: list[T]) -> None:
    results.append(query(container))
