"""slurmstepd: a step's life on one node."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from workbench.cluster import lifecycle
from workbench.cluster.environment import task_variables
from workbench.cluster.job import Share
from workbench.cluster.step import Step, Task
from workbench.cluster.steps import close_step
from workbench.host.process import Process
from workbench.trace.events import TaskChanged

if TYPE_CHECKING:
    from workbench.cluster.slurmd import Slurmds

_FORK_US = 500
_FAILED = 1 << 8


def start(slurmds: Slurmds, step: Step, share: Share) -> None:
    name = f"slurmstepd {step.run.job.id}.{step.id}"
    slurmds.spawn(share.node, name, partial(_manage, slurmds, step, share), _FORK_US)


def _manage(slurmds: Slurmds, step: Step, share: Share) -> None:
    controller, run, node = slurmds.controller, step.run, share.node
    process = slurmds.process(node.name, "slurmstepd", f"[{run.job.id}.{step.id}] ")
    waiting = list(step.tasks[node.name])
    for task in waiting:
        task.pid = 1000 + slurmds.sim.next_id("pid")
        _publish(slurmds, task)
        name = f"task {run.job.id}.{step.id}.{task.global_id}"
        task.thread = slurmds.spawn(node, name, partial(_live, slurmds, task, process), _FORK_US)
    while waiting:
        slurmds.progress(node).wait_until(lambda: any(task.status is not None for task in waiting))
        task = next(task for task in waiting if task.status is not None)
        waiting.remove(task)
        _publish(slurmds, task)
        env = step.request.environment | task_variables(task) | {"SLURM_SCRIPT_CONTEXT": "epilog_task"}
        for plugin in reversed(controller.plugins):
            plugin.task_epilog(task, replace(process, env=env))
    close_step(controller, step, node.name)
    if step.id == "batch":
        controller.post(lambda: lifecycle.complete(controller, run, step.status))


def _publish(slurmds: Slurmds, task: Task) -> None:
    step = task.step
    slurmds.sim.record(
        TaskChanged(step.run.job.id, step.id, task.global_id, task.node, task.pid, task.status)
    )


def _live(slurmds: Slurmds, task: Task, parent: Process) -> None:
    step, plugins = task.step, slurmds.controller.plugins
    job = step.run.job
    as_root = replace(parent, pid=task.pid, env=step.request.environment)
    if any([plugin.task_prolog(task, as_root) for plugin in plugins]):  # noqa: C419 - each one runs
        slurmds.skip("user_task_prolog", step.run, task.node, "the task prolog failed")
        task.status = _FAILED
        return
    as_user = replace(
        as_root,
        user=job.user,
        env=as_root.env | task_variables(task),
        cwd=job.request.work_dir or "/",
        stdout=step.client.stdout if step.client else None,
        stderr=step.client.stderr if step.client else None,
    )
    if any([plugin.user_task_prolog(task, as_user) for plugin in plugins]):  # noqa: C419
        task.status = _FAILED
        return
    code = 0 if task.node in step.signals else step.program(task, as_user)
    task.status = step.signals.get(task.node) or code << 8


def deliver(step: Step, node: str, signal: int, deadly: bool) -> None:
    """A task that is still in a prolog hook dies of the signal only after it."""
    if deadly:
        step.signals.setdefault(node, signal)
        step.changed.notify()


def kill_tasks(slurmds: Slurmds, step: Step, node: str, signal: int) -> None:
    for task in step.tasks[node]:
        if task.thread and task.status is None:
            task.status = signal
            slurmds.sim.kill(task.thread)
