"""slurmstepd: runs a job step on one node."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from workbench.cluster.model.environment import task_variables
from workbench.cluster.model.job import NodeAllocation
from workbench.cluster.model.step import FAILED_STATUS, Step, Task
from workbench.cluster.plugin_api.step_plugin import StepAborted, StepdPhase, StepPlugin
from workbench.cluster.slurmctld import lifecycle
from workbench.cluster.slurmctld.controller import MESSAGE_LATENCY_US
from workbench.cluster.slurmd.job_script import (
    fails_without_path,
    run_batch_script,
    run_task_command,
    sleep_in_task,
)
from workbench.cluster.slurmd.node_runtime import DEFAULT_SLURMD_TIMEOUT_S, NodeRuntime
from workbench.host.process import Process
from workbench.host.process_death import ProcessDied
from workbench.host.shell.job_shell import sleep_duration_us
from workbench.sim import NEVER, SECOND, Lock, SimThread, Waits
from workbench.slurm.codes import code_text
from workbench.slurm.linux import ERROR_NUMBERS, SIGKILL
from workbench.trace.events import Cause, TaskChanged

FORK_US = 500
# slurmctld pings each node three times per SlurmdTimeout, and asks for its list of jobs at every 20th ping.
_PINGS_PER_TIMEOUT, _PINGS_PER_REGISTRATION = 3, 20


class Stepd:
    """One slurmstepd process. It runs the tasks of a step on one node, and calls the step's plugins."""

    def __init__(
        self, runtime: NodeRuntime, step: Step, share: NodeAllocation, on_exit: Callable[[], object]
    ) -> None:
        self.controller = controller = runtime.controller
        self.sim = controller.sim
        self.step = step
        self.share = share
        self.node = share.node.name
        self.tasks = step.tasks[self.node]
        self.environment = dict(step.request.environment)
        self.memory_mb = step.allocation.memory_limit_mb(self.node)
        self.process = runtime.new_process(self.node, "slurmstepd", f"[{step.allocation.job.id}.{step.id}] ")
        self.phase: StepdPhase = "starting"
        self.plugins = [loaded for plugin in controller.plugins for loaded in plugin.step_plugins(self)]
        self._runtime = runtime
        self._on_exit = on_exit
        self._threads: list[SimThread] = []
        self._died = self._finished = False
        self._progress = runtime.progress(share.node)
        self._signalling = Lock(controller.sim, "an earlier signal")

    def run_step(self) -> None:
        controller, step, abort = self.controller, self.step, None
        try:
            self._call_plugins(lambda plugin: plugin.load())
            self._call_plugins(lambda plugin: plugin.preinit())
            self._call_plugins(lambda plugin: plugin.create_container())
            try:
                self._call_plugins(lambda plugin: plugin.init())
                self._call_plugins(lambda plugin: plugin.pre_setuid())
                self._run_tasks()
            except StepAborted as error:
                abort = error
                self.kill_tasks(None)
            self._clean_up()
        except StepAborted as error:
            abort = error
        self._set_phase("ending")
        if abort:
            self.process.log.error(f"job_manager: exiting abnormally: {code_text(abort.code)}")
            step.launch_errors += [
                f"task {task.global_id} launch failed: {code_text(abort.code)}" for task in self.tasks
            ]
        self._finished = True
        if step.id == "batch" and abort:
            controller.post(partial(lifecycle.batch_aborted, controller, step.allocation, self.share, abort))
        elif step.id == "batch":
            controller.post(partial(lifecycle.complete, controller, step.allocation, step.status))
        self._call_plugins(lambda plugin: plugin.unload())
        self._threads.clear()  # They refer to this object, which can then be freed at once.
        self._on_exit()

    def run_in_stepd(self, body: Callable[[], object]) -> bool:
        """Run code that belongs to this process, and return False if a script ends the process."""
        try:
            body()
        except ProcessDied as death:
            self._die(death)
        return not self._died

    def _die(self, death: ProcessDied) -> None:
        """End this process. Nothing tells slurmctld or srun, so they keep waiting for the step."""
        step, controller = self.step, self.controller
        consequence, wait_us = f"The step's remaining hooks do not run on {self.node}.", NEVER
        if self._finished:
            wait_us = 0
        elif step.id == "batch":
            timeout_s = controller.conf.number("SlurmdTimeout", 0) or DEFAULT_SLURMD_TIMEOUT_S
            wait_us = timeout_s // _PINGS_PER_TIMEOUT * _PINGS_PER_REGISTRATION * SECOND
            consequence += (
                " The job stays RUNNING until the node's next registration, up to "
                f"{wait_us // SECOND} s later. Slurm then requeues or fails it."
            )
        elif step.numbered:
            consequence += " srun keeps waiting until the job is cancelled or reaches its time limit."
        death.record("slurmstepd", consequence)
        self._died = True
        for thread in self._threads:
            if thread is not self.sim.current:
                self.sim.kill(thread)
        self.kill_tasks(None)
        self._set_phase("ending")
        self._call_plugins(lambda plugin: plugin.abandon())
        self.plugins = []

        def wait_until_noticed() -> None:
            was_killed = step.changed.wait_until(lambda: self.node in step.fatal_signals, wait_us, self.node)
            self._on_exit()
            if not (was_killed or self._finished):
                controller.post(partial(lifecycle.batch_missing, controller, step.allocation, death.cause))

        self._runtime.spawn(self.share.node, "lost step", wait_until_noticed)

    def _call_plugins(self, callback: Callable[[StepPlugin], object]) -> None:
        for plugin in self.plugins:
            callback(plugin)

    def _set_phase(self, phase: StepdPhase) -> None:
        self.phase = phase
        self._progress.notify()

    def _run_tasks(self) -> None:
        step, sim = self.step, self.sim
        if step.id == "extern":  # It has no task of its own, and lasts as long as the job.
            self._set_phase("running")
            step.changed.wait_until(lambda: self.node in step.fatal_signals, key=self.node)
            return
        for task in self.tasks:
            task.pid = sim.new_pid()
            self._record_task(task, None)
            name = f"task {step.allocation.job.id}.{step.id}.{task.global_id}"
            task.thread = self._runtime.spawn_generator(self.share.node, name, self._run_task(task), FORK_US)
        for task in self.tasks:
            for plugin in self.plugins:
                plugin.add_task(task)
            for plugin in self.plugins:
                plugin.pre_launch_priv(task)
        self._set_phase("running")
        waiting = list(self.tasks)
        while waiting:
            self._progress.wait_until(lambda: any(task.status is not None for task in waiting))
            task = next(task for task in waiting if task.status is not None)
            waiting.remove(task)
            self._reap(task)

    def _run_task(self, task: Task) -> Waits[None]:
        """Run the task's own process: its prologs and then its program."""
        step = self.step
        try:
            if not self._run_prologs_as_root(task):
                task.status = FAILED_STATUS
                return
            yield from self._progress.waits_until(lambda: self.phase == "running")
            if (process := self._run_prologs_as_user(task)) is None:
                task.status = FAILED_STATUS
                return
            code = 0
            if fails_without_path(self.controller, step, process):
                code = ERROR_NUMBERS["ENOENT"]
            elif step.id != "batch" and (duration_us := sleep_duration_us(step.request.argv)) is not None:
                del process  # All tasks of a step sleep at the same time, so each must keep little memory.
                yield from sleep_in_task(self.sim, task, duration_us)
            elif self.node not in step.fatal_signals:
                code = self._run_program(task, process)
            task.status = step.fatal_signals.get(self.node) or code << 8
        except ProcessDied as death:
            effect = "fails" if death.wait_status else "counts as successful"
            death.record("task", f"The task {effect}, and its program never runs.")
            task.status = death.wait_status

    def _run_prologs_as_root(self, task: Task) -> bool:
        """Return whether all task prologs succeed."""
        process = replace(self.process, pid=task.pid, env=self.environment)
        failures = [plugin.task_prolog(task, process) for plugin in self.controller.plugins]
        if any(failures):
            self._report_user_prolog_skipped("the task prolog failed")
        return not any(failures)

    def _run_prologs_as_user(self, task: Task) -> Process | None:
        """Return the process for the task's program, or None if a plugin fails."""
        step, job = self.step, self.step.allocation.job
        process = replace(
            self.process,
            pid=task.pid,
            user=job.user,
            env=self.environment | task_variables(task),
            cwd=job.request.work_dir or "/",
            stdout=step.client.stdout if step.client else None,
            stderr=step.client.stderr if step.client else None,
        )
        if not all(plugin.pre_launch(task, process.env) for plugin in self.plugins):
            self._report_user_prolog_skipped("the task had already failed")
            return None
        failures = [plugin.user_task_prolog(task, process) for plugin in self.controller.plugins]
        return None if any(failures) else process

    def _report_user_prolog_skipped(self, reason: str) -> None:
        self._runtime.report_skipped("user_task_prolog", self.step.allocation, self.node, reason)

    def _run_program(self, task: Task, process: Process) -> int:
        """Run the batch script or the command of srun, and return its exit status."""
        if self.step.id == "batch":
            return run_batch_script(
                self.controller, self.step.allocation.job.request.script or "", task, process
            )
        return run_task_command(self.controller, list(self.step.request.argv), task, process)

    def _reap(self, task: Task) -> None:
        env = self.environment | task_variables(task) | {"SLURM_SCRIPT_CONTEXT": "epilog_task"}
        self._record_task(task, task.status)
        self.controller.shell.machines.ended_task_pids.add(task.pid)
        task.thread = None  # The job's record would otherwise keep this slurmstepd in memory.
        for job_plugin in reversed(self.controller.plugins):
            job_plugin.task_epilog(task, replace(self.process, env=env))
        for plugin in self.plugins:
            task.status = plugin.post_term(task)

    def _record_task(self, task: Task, status: int | None) -> None:
        job_id, sim = self.step.allocation.job.id, self.sim
        sim.record(TaskChanged(job_id, self.step.id, task.global_id, self.node, task.pid, status))

    def _clean_up(self) -> None:
        self._set_phase("ending")
        if not self.plugins:
            return
        controller, step = self.controller, self.step
        empty = partial(self._call_plugins, lambda plugin: plugin.empty_container())
        emptying = self.spawn(empty, delay_us=0)
        emptying.joiners.append(controller.sim.current)
        limit_s = controller.conf.number("UnkillableStepTimeout", 60)
        if not self._progress.wait_until(lambda: emptying.done, limit_s * SECOND):
            emptying.joiners.clear()
            controller.sim.kill(emptying)
            reason = f"Kill task failed (JobId={step.allocation.job.id} StepId={step.id})"
            self.drain(
                reason, Cause(f"the step's processes had not ended after {limit_s} s (UnkillableStepTimeout)")
            )
        if step.id == "extern":
            self._call_plugins(lambda plugin: plugin.post_term(Task(step, self.node, 0, 0, status=0)))
        self._call_plugins(lambda plugin: plugin.postfini())
        self._call_plugins(lambda plugin: plugin.post_step())

    def spawn(self, body: Callable[[], object], delay_us: int = MESSAGE_LATENCY_US) -> SimThread:
        name = f"slurmstepd {self.step.allocation.job.id}.{self.step.id}"
        thread = self._runtime.spawn(self.share.node, name, partial(self.run_in_stepd, body), delay_us)
        self._threads.append(thread)
        return thread

    def drain(self, reason: str, cause: Cause) -> None:
        self.controller.post(partial(self.controller.drain, self.share.node, reason, cause))

    def signal(self, *numbers: int, pause_us: int = 0) -> None:
        """Pass signals to the plugins. If the step is still starting, wait until its tasks run."""
        if not self.plugins:
            return
        with self._signalling:
            self._progress.wait_until(lambda: self.phase != "starting")
            for index, number in enumerate(numbers):
                if index and pause_us:
                    self.sim.sleep(pause_us, "the tasks to stop")
                for plugin in self.plugins if self.phase == "running" else ():
                    if not self.run_in_stepd(partial(plugin.signal, number)):
                        return

    def kill_tasks(self, status: int | None) -> None:
        """Kill the remaining tasks and give them this wait status. None means that they never started."""
        for task in self.tasks:
            if task.thread and task.status is None:
                task.status = status
                self.sim.kill(task.thread)
                if status is None:
                    self._record_task(task, SIGKILL)

    def lower_memory(self, job_mb: int) -> None:
        def apply() -> None:
            if all(plugin.lower_memory(job_mb) for plugin in self.plugins):
                self.memory_mb = job_mb

        if self.phase == "running":
            self.run_in_stepd(apply)
