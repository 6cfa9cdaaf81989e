"""The proctrack/lua plugin in slurmstepd."""

from collections.abc import Callable
from typing import TypeVar

from workbench.cluster.model.step import Task
from workbench.cluster.plugin_api.step_plugin import (
    EXECVE_FAILED,
    SETUP_FAILED,
    StepAborted,
    StepdContext,
    StepPlugin,
)
from workbench.lua.scripts.call import HookCall
from workbench.lua.scripts.call_site import CallSite
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.plugins.common.hook_results import code_or_success, describe_lua_error
from workbench.plugins.proctrack import hooks
from workbench.plugins.proctrack.script_loader import load_script
from workbench.sim import SECOND
from workbench.slurm.declarations import Hook
from workbench.slurm.linux import SIGKILL
from workbench.trace.events import Cause, ContainerChanged

T = TypeVar("T")
_ADD_TRIES = 5


class Container(StepPlugin):
    """A step's process container on one node. One Lua state handles it from create to destroy."""

    def __init__(self, lua: LuaEnvironment, stepd: StepdContext) -> None:
        self.id = 0
        self._lua = lua
        self._stepd = stepd
        self._log = stepd.process.log
        self._script: LuaScript | None = None
        self._pids: list[int] = []
        self._last_call: int | None = None

    def _call(
        self, hook: Hook, args: list[object], read: Callable[[HookCall], tuple[T, int, str]], failed: T
    ) -> T:
        """Call a hook and return its value, or `failed` if it raises an error or the script is not loaded.

        `read` interprets the results. It returns the value, the code, and a sentence that explains them.
        """
        state, step = self._script.state if self._script else None, self._stepd.step
        if state is None or not state.alive:
            return failed
        call = state.call(hook, args, CallSite(step.allocation.job.id, step.id))
        self._last_call = call.id
        function = hook.name.replace("_g_", "_p_")
        if call.code:
            prefix = {
                hooks.CREATE.name: f"proctrack/lua: {hooks.SCRIPT_PATH}: {function}",
                hooks.GET_PIDS.name: f"proctrack/lua: {function}",
            }.get(hook.name, f"running lua function '{function}'")
            self._log.error(f"{prefix}: {call.message}")
        value, code, reading = (failed, -1, describe_lua_error(-1)) if call.code else read(call)
        call.finish(code, reading)
        return value

    def _call_for_code(self, hook: Hook, *args: object) -> int:
        def read(call: HookCall) -> tuple[int, int, str]:
            code, reading = code_or_success(call)
            return code, code, reading

        return self._call(hook, list(args), read, -1)

    def _job_table(self) -> dict[str, object]:
        stepd, step, job = self._stepd, self._stepd.step, self._stepd.step.allocation.job
        numbers = {
            "jobid": job.id,
            "stepid": step.number,
            "nodeid": step.node_index(stepd.node),
            "nnodes": len(step.tasks),
            "ntasks": step.task_count,
            "node_tasks": len(stepd.tasks),
            "cpus_per_task": step.cpus_per_task,
            "uid": job.user.uid,
            "gid": job.request.group_id,
            "mem": stepd.memory_mb,
            "jmgr_pid": stepd.process.pid,
            "pgid": stepd.tasks[0].pid if stepd.tasks else 0,
        }
        step_cpus = len(stepd.tasks) * step.cpus_per_task if step.numbered else stepd.share.cpus
        strings = {
            "JobCPUs": _core_range(stepd.share.cpus),
            "StepCPUs": _core_range(step_cpus),
            "cwd": job.request.work_dir or "",
        }
        return {**{name: float(number) for name, number in numbers.items()}, **strings}

    def _record_change(self, pids: list[int] | None) -> None:
        stepd, shown = self._stepd, None if pids is None else tuple(pids)
        stepd.sim.record(
            ContainerChanged(stepd.step.allocation.job.id, stepd.step.id, stepd.node, self.id, shown)
        )

    def load(self) -> None:
        self._script = load_script(self._lua, self._stepd.process)
        if self._script.state is None:
            self._log.fatal("Couldn't load all plugins")
            raise StepAborted(EXECVE_FAILED, Cause(f"{hooks.DECLARATION.script} did not load"))

    def create_container(self) -> None:
        def read(call: HookCall) -> tuple[int | None, int, str]:
            result = call.results[0]
            if result.type == "nil":
                self._log.error("proctrack/lua: proctrack_p_create did not return id")
                return None, -1, "The hook returned nil instead of a container id, which is a failure."
            number = float(result.number or 0)
            container_id = int(number) % 2**64 if abs(number) < 2**64 else 0
            self._log.info(f"job->cont_id = {container_id} ({number:.0f})")
            return container_id, 0, f"The container's id is {container_id}."

        container_id = self._call(hooks.CREATE, [self._job_table()], read, None)
        if container_id is None:
            self._log.error("proctrack_g_create: No error")
            raise StepAborted(
                SETUP_FAILED, Cause(f"{hooks.CREATE.name} did not return a container id", self._last_call)
            )
        self.id = container_id
        self._record_change([])

    def _add(self, pid: int) -> int:
        for tries_left in reversed(range(_ADD_TRIES)):
            code = self._call_for_code(hooks.ADD, self._job_table(), float(self.id), float(pid))
            if code == 0:
                self._pids.append(pid)
                self._record_change(self._pids)
                break
            if tries_left:
                self._stepd.sim.sleep(SECOND, "the next try")
        return code

    def add_task(self, task: Task) -> None:
        if self._add(task.pid) == -1:
            self._log.error("proctrack_g_add: No error")
            raise StepAborted(EXECVE_FAILED, Cause(f"{hooks.ADD.name} failed five times", self._last_call))

    def adopt(self, pid: int) -> bool:
        return self._add(pid) == 0

    def pids(self) -> list[int]:
        def read(call: HookCall) -> tuple[list[int], int, str]:
            if call.results[0].type != "table":
                self._log.error("proctrack/lua: proctrack_p_get_pids: function should return a table")
                return (
                    [],
                    -1,
                    f"The result is not a list of pids (its type is {call.results[0].type}), which is a "
                    "failure.",
                )
            pids = [value.integer for _, value in call.results[0].items()]
            return pids, 0, f"The container has {len(pids)} process{'es' * (len(pids) != 1)}."

        return self._call(hooks.GET_PIDS, [float(self.id)], read, [])

    def has_pid(self, pid: int) -> bool:
        def read(call: HookCall) -> tuple[bool, int, str]:
            found = call.results[0].truthy
            return found, 0, f"Slurm treats the result as {'true' if found else 'false'}."

        return self._call(hooks.HAS_PID, [float(self.id), float(pid)], read, False)

    def signal(self, number: int) -> None:
        if number == SIGKILL:
            self.pids()
        self._call_for_code(hooks.SIGNAL, float(self.id), float(number))

    def empty_container(self) -> None:
        if self.id:
            self.signal(SIGKILL)
            self._call_for_code(hooks.WAIT, float(self.id))

    def unload(self) -> None:
        self._call_for_code(hooks.DESTROY, float(self.id))
        if self.id:
            self._record_change(None)
        if self._script:
            self._script.close()

    def abandon(self) -> None:
        if self._script:
            self._script.close(killed=True)


def _core_range(count: int) -> str:
    return f"0-{count - 1}" if count > 1 else "0"
