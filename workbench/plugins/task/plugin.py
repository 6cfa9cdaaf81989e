"""The task/lua plugin in slurmd and slurmstepd."""

import re

from msgspec.structs import replace

from workbench.cluster.model.step import OUT_OF_MEMORY_STATUS, Step, Task
from workbench.cluster.plugin_api.controller_plugin import Plugin
from workbench.cluster.plugin_api.step_plugin import EXECVE_FAILED, StepAborted, StepdContext, StepPlugin
from workbench.cluster.slurmctld.controller import Controller
from workbench.host.process import Process
from workbench.lua.runtime.values import LuaValue
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.plugins.common.hook_results import HookOutcome, apply_variables
from workbench.plugins.task import hooks
from workbench.plugins.task.cpu_binding import verbose_line
from workbench.plugins.task.stack import ENOMEM, TaskPluginStack
from workbench.slurm.codes import code_text
from workbench.slurm.declarations import Hook
from workbench.trace.events import Cause, Printed


def _step_memory(step: Step, job_mb: int) -> int:
    return min(step.request.memory_mb or job_mb, job_mb)


def _step_table(step: Step, node: str, memory_mb: int) -> dict[str, object]:
    job = step.allocation.job
    return {
        "job_id": job.id,
        "step_id": step.number,
        "kind": "normal" if step.numbered else step.id,
        "user_id": job.user.uid,
        "user_name": job.user.name,
        "group_id": job.request.group_id,
        "node_name": node,
        "node_id": step.node_index(node),
        "num_nodes": len(step.tasks),
        "num_tasks": step.task_count,
        "node_tasks": len(step.tasks[node]),
        "cpus_per_task": step.cpus_per_task,
        "job_mem": memory_mb,
        "step_mem": _step_memory(step, memory_mb),
        "cpu_bind": step.request.cpu_bind,
    }


class TaskPlugin(Plugin):
    """Loads the task scripts in slurmd, and calls their hooks for each launch request."""

    def __init__(self, controller: Controller, lua: LuaEnvironment) -> None:
        self._controller = controller
        self._stack = TaskPluginStack(lua, {})

    def start(self) -> None:
        self._stack.paths = hooks.stack_of(self._controller.conf)

    def start_slurmd(self, process: Process) -> Cause | None:
        for name in self._stack.paths:
            with self._stack.script(name, process).fresh_state() as state:
                if state is None:
                    process.log.error(f"cannot create task context for {name}")
                    return Cause(f"{name} did not load")
        return None

    def check_launch(self, step: Step, process: Process) -> list[str]:
        if not self._stack.paths or step.id == "extern":
            return []
        lines: list[str] = []

        def collect_message(code: int, message: LuaValue) -> None:
            lines.extend([message.text] if code and message.text else [])

        node = process.host
        args = [_step_table(step, node, step.allocation.memory_limit_mb(node))]
        if not step.numbered:
            self._stack.call_all(hooks.BATCH_REQUEST, args, process, step)
        elif failure := self._stack.call_all(
            hooks.LAUNCH_REQUEST, args, process, step, on_second_result=collect_message
        ):
            lines += step.launch_error_lines(node, code_text(failure.code))
        return lines

    def step_plugins(self, stepd: StepdContext) -> list[StepPlugin]:
        return [_TaskStepPlugin(self._stack, stepd)] if self._stack.paths else []


class _TaskStepPlugin(StepPlugin):
    """Calls the task hooks for one step on one node."""

    def __init__(self, stack: TaskPluginStack, stepd: StepdContext) -> None:
        self._stack = stack
        self._stepd = stepd
        self._log = stepd.process.log

    def _step_argument(self) -> dict[str, object]:
        return _step_table(self._stepd.step, self._stepd.node, self._stepd.memory_mb)

    def _call_all(self, hook: Hook, *args: object, task: Task | None = None) -> HookOutcome | None:
        return self._stack.call_all(hook, args, self._stepd.process, self._stepd.step, task)

    def pre_setuid(self) -> None:
        if failure := self._call_all(hooks.PRE_SETUID, self._step_argument()):
            self._log.error(
                "Failed to invoke task plugins: one of task_p_pre_setuid functions returned error"
            )
            raise StepAborted(EXECVE_FAILED, failure.cause)

    def pre_launch_priv(self, task: Task) -> None:
        stepd, step, masks = self._stepd, self._stepd.step, list[int]()

        def collect_mask(_: int, mask: LuaValue) -> None:
            if digits := re.fullmatch(r"(?:0[xX])?([0-9a-fA-F]{1,1024})", mask.text or ""):
                masks.append(int(digits[1], 16))

        args = [self._step_argument(), task.table()]
        failure = self._stack.call_all(hooks.PRE_LAUNCH_PRIV, args, stepd.process, step, task, collect_mask)
        failed = failure is not None and failure.code < 0
        mask = masks[-1] if masks else None
        if line := verbose_line(step.request.cpu_bind, task, mask, stepd.share.node.conf.cpus, failed):
            stepd.sim.record(Printed(stepd.node, "stderr", line))
            if step.client and step.client.stderr:
                step.client.stderr(line)
        if failure and failed:
            self._log.error("task_g_set_affinity: No error")
            raise StepAborted(EXECVE_FAILED, failure.cause)

    def pre_launch(self, task: Task, env: dict[str, str]) -> bool:
        step, hook = self._stepd.step, hooks.PRE_LAUNCH
        process = replace(self._stepd.process, user=step.allocation.job.user, pid=task.pid, env=env)

        def set_variables(code: int, variables: LuaValue) -> None:
            if not code:
                for name, value in apply_variables(variables, env):
                    fault = (
                        f"{name.text} has a {value.type} value"
                        if name.type == "string"
                        else f"name is a {name.type}"
                    )
                    self._log.error(f"task/lua: {hook.name}: environment variable {fault}, skipping")

        if self._stack.call_all(
            hook, [self._step_argument(), task.table(), env], process, step, task, set_variables
        ):
            self._log.error("Failed to invoke task plugins: task_p_pre_launch error")
            return False
        return True

    def post_term(self, task: Task) -> int | None:
        status = task.status or 0
        ended = task.table() | {"exit_code": status >> 8, "signal": status & 0x7F}
        if failure := self._call_all(hooks.POST_TERM, self._step_argument(), ended, task=task):
            return OUT_OF_MEMORY_STATUS if failure.code == ENOMEM else status or failure.code & 0xFFFF
        return task.status

    def post_step(self) -> None:
        self._call_all(hooks.POST_STEP, self._step_argument())

    def adopt(self, pid: int) -> bool:
        return not self._call_all(hooks.ADD_PID, pid)

    def lower_memory(self, job_mb: int) -> bool:
        return not self._call_all(
            hooks.UPDATE_MEM_LIMIT, self._step_argument(), job_mb, _step_memory(self._stepd.step, job_mb)
        )
