"""The five hres hooks that run on nodes."""

from workbench.cluster.model.job import Allocation
from workbench.cluster.model.step import Task
from workbench.cluster.plugin_api.controller_plugin import Plugin
from workbench.cluster.plugin_api.node_plugin import NodeHookFailure, SkippedPoint
from workbench.cluster.slurmctld.controller import Controller
from workbench.host.process import Process
from workbench.lua.runtime.values import Proxy
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.plugins.hres import hooks
from workbench.plugins.hres.arguments import ResourcePrep, job_table, preps_of
from workbench.plugins.hres.hook_results import ERROR, REMOTE_FAIL, HresResult, read_result
from workbench.slurm.declarations import Hook
from workbench.trace.events import CallSkipped

_HOOK_BY_POINT: dict[SkippedPoint, Hook] = {
    "job_prolog": hooks.JOB_PROLOG,
    "job_epilog": hooks.JOB_EPILOG,
    "task_prolog": hooks.TASK_PROLOG,
    "user_task_prolog": hooks.USER_TASK_PROLOG,
}
# For each hook: the C function that logs its failure, and the hook's name in that log line.
_FAILURE_LOG_NAMES = {
    hooks.JOB_PROLOG.name: ("_foreach_node_prolog", "prolog"),
    hooks.JOB_EPILOG.name: ("_foreach_node_epilog", "epilog"),
    hooks.TASK_PROLOG.name: ("_foreach_node_task_prolog", "prolog"),
    hooks.USER_TASK_PROLOG.name: ("_foreach_node_user_task_prolog", "user prolog"),
    hooks.TASK_EPILOG.name: ("_foreach_node_task_epilog", "epilog"),
}


class NodeHooks(Plugin):
    """Calls the node hooks. Each call gets a new Lua state, and a deadline if one is configured."""

    def __init__(self, controller: Controller, lua: LuaEnvironment) -> None:
        self.controller = controller
        self.lua = lua

    def job_prolog(self, alloc: Allocation, process: Process) -> NodeHookFailure | None:
        return _to_failure(self._call_all(hooks.JOB_PROLOG, preps_of(alloc), process))

    def job_epilog(self, alloc: Allocation, process: Process) -> NodeHookFailure | None:
        return _to_failure(self._call_all(hooks.JOB_EPILOG, preps_of(alloc)[::-1], process))

    def task_prolog(self, task: Task, process: Process) -> NodeHookFailure | None:
        return _to_failure(self._call_all(hooks.TASK_PROLOG, preps_of(task.step.allocation), process, task))

    def user_task_prolog(self, task: Task, process: Process) -> NodeHookFailure | None:
        worst = self._call_all(hooks.USER_TASK_PROLOG, preps_of(task.step.allocation), process, task)
        if worst:
            process.log.error(f"HRES user task prolog failed: {worst[1].text}")
        return _to_failure(worst)

    def task_epilog(self, task: Task, process: Process) -> None:
        self._call_all(hooks.TASK_EPILOG, preps_of(task.step.allocation)[::-1], process, task)

    def skipped(self, point: SkippedPoint, alloc: Allocation, host: str, reason: str) -> None:
        for prep in preps_of(alloc):
            self.skip(_HOOK_BY_POINT[point], prep, host, reason)

    def skip(self, hook: Hook, prep: ResourcePrep, host: str, reason: str) -> None:
        event = CallSkipped(
            hooks.DECLARATION.kind, hook.name, host, reason, prep.allocation.job.id, prep.name
        )
        self.controller.sim.record(event)

    def _call_all(
        self, hook: Hook, preps: list[ResourcePrep], process: Process, task: Task | None = None
    ) -> tuple[ResourcePrep, HresResult] | None:
        """Call the hook for every resource, even after a failure. Return the most serious failure, if any."""
        failed = []
        for prep in preps:
            result = self.call_node_hook(hook, prep, process, task)
            if result.code:
                function, label = _FAILURE_LOG_NAMES[hook.name]
                task_label = f" task {task.global_id}" if task else ""
                process.log.error(f"{function}: HRES {prep.name}{task_label} {label} failed: {result.text}")
                failed.append((prep, result))
        return min(failed, key=lambda failure: failure[1].code == REMOTE_FAIL, default=None)

    def call_node_hook(
        self, hook: Hook, prep: ResourcePrep, process: Process, task: Task | None
    ) -> HresResult:
        """Call one resource's hook in a new Lua state."""
        if task:
            site = prep.call_site(job_step=task.step.id, task=task.global_id)
            job = job_table(prep.allocation, task.step.nodes, task.step.planned_end_time)
            args = [prep.table(), job, task.local_id, task.global_id, _environment_proxy(process.env)]
        else:
            # slurmstepd knows only the planned end time, which is in the job's credential.
            end_time = prep.allocation.planned_end_time if process.log.daemon == "slurmstepd" else 0
            site, args = prep.call_site(), [prep.table(), job_table(prep.allocation, end_time=end_time)]
        conf = self.controller.conf
        timeout_s = conf.number(hook.timeout, conf.number("PrologEpilogTimeout", 0))
        path = prep.config["path"]
        script = LuaScript(
            self.lua,
            hooks.DECLARATION,
            path,
            process,
            kind="node",
            required=hooks.REQUIRED,
            resource=prep.name,
        )
        with script.fresh_state() as state:
            if state is None:
                self.skip(hook, prep, process.host, "the script did not load")
                return HresResult(hook, ERROR)
            return read_result(state.call(hook, args, site, timeout_s=timeout_s), hook, process.log)


def _environment_proxy(env: dict[str, str]) -> Proxy:
    def get(name: str) -> str | None:
        if "=" not in name:
            return env.get(name)
        # Slurm matches the name against the start of each NAME=VALUE entry, so "A=b" finds "c" in "A=b=c".
        variable, prefix = name.partition("=")[0], f"{name}="
        entry = f"{variable}={env[variable]}" if variable in env else ""
        return entry.removeprefix(prefix) if entry.startswith(prefix) else None

    return Proxy(get, keys=env.keys)


def _to_failure(worst: tuple[ResourcePrep, HresResult] | None) -> NodeHookFailure | None:
    if worst is None:
        return None
    prep, result = worst
    return NodeHookFailure(result.cause(prep.name), skip_drain=result.code == REMOTE_FAIL)
