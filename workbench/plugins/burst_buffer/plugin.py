"""The burst_buffer/lua plugin in slurmctld."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from workbench.cluster.model.job import Allocation, Job
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.cluster.plugin_api.controller_plugin import DaemonStartFailed, Plugin, ShowHandler, Veto
from workbench.cluster.slurmctld import lifecycle
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.job_arrays import split_array
from workbench.host.process import CommandResult, Process
from workbench.host.text import encode
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.plugins.burst_buffer import hooks
from workbench.plugins.burst_buffer.buffer import Buffer
from workbench.plugins.burst_buffer.conf import BufferConf, read_buffer_conf
from workbench.plugins.burst_buffer.directives import (
    INVALID_REQUEST,
    component_script,
    find_directives,
    read_capacity,
)
from workbench.plugins.burst_buffer.hook_runner import BufferHookResult, HookRunner
from workbench.plugins.burst_buffer.show_burst import burst_lines
from workbench.plugins.burst_buffer.stages import BufferStages
from workbench.project.settings import User
from workbench.sim import SECOND
from workbench.slurm.releases import Behaviour
from workbench.slurm.states import JobReason, JobState
from workbench.trace.events import Cause, ProblemFound

_POOLS_PERIOD_US = 30 * SECOND
_MAX_STAGED_ARRAY_TASKS = 10
_WAITING_REASON = JobReason.BURST_BUFFER_RESOURCES
_STAGING_IN = Veto(Cause("its data is being staged in"), JobReason.BURST_BUFFER_STAGE_IN)


class BurstBufferPlugin(Plugin):
    """Validates buffer requests, and starts each buffer's stages as its job changes state."""

    def __init__(self, controller: Controller, lua: LuaEnvironment) -> None:
        self._controller = controller
        self._runner = HookRunner(controller, lua)
        self._stages = BufferStages(controller, self._runner, BufferConf())
        self._buffers: dict[int, Buffer] = {}
        self._in_use = False
        self._pools_known = False  # slurm_bb_pools has succeeded at least once.
        self._first_waiting: Buffer | None = None

    def start(self) -> None:
        controller = self._controller
        files = controller.machines.project_files
        self._in_use, self._pools_known = bool(hooks.scripts(controller.conf, files)), False
        if not self._in_use:
            for buffer in self._buffers.values():
                buffer.enter("complete")
                lifecycle.end_stage_out(buffer.job)
            self._buffers.clear()
            return
        if controller.release.has(Behaviour.BURST_BUFFER_LOADS_AT_START) and not self._runner.script_loads():
            controller.log.fatal("failed to initialize burst_buffer plugin")
            raise DaemonStartFailed(Cause(f"{hooks.DECLARATION.script} did not load"))
        self._stages = BufferStages(controller, self._runner, self._read_conf())

    def reload_configuration(self) -> None:
        if self._in_use:
            self._stages.conf = self._read_conf()

    def _read_conf(self) -> BufferConf:
        conf = read_buffer_conf(self._controller.machines.project_files, self._controller.log)
        for note in conf.notes:
            self._controller.sim.record(ProblemFound(note))
        return conf

    def recover_state(self) -> None:
        if not self._in_use:
            return
        controller, allocated = self._controller, self._allocated_buffers()
        self._read_pools()
        for buffer in allocated:
            job, size = buffer.job, buffer.charge or 0
            pool = buffer.pool or "(null)"
            controller.log.info(f"Recovered buffer Name:{job.id} User:{job.user.uid} Pool:{pool} Size:{size}")
            self._stages.pools.charge(buffer.pool, size, job.id, size, Cause(f"job {job.id} kept its buffer"))
        if controller.has_saved_state:
            controller.log.info(f"Recovered state of {len(allocated)} burst buffers")
        for buffer in allocated:
            self._resume_after_restart(buffer)
        controller.spawn("burst buffer pools", self._poll_pools)

    def _resume_after_restart(self, buffer: Buffer) -> None:
        controller, job, stages = self._controller, buffer.job, self._stages
        if buffer.state in ("staging-in", "staged-in"):
            job.defer_until(controller.now + 60)
            stages.tear_down(buffer, hurry=True)
        elif buffer.state in ("post-run", "staging-out"):
            stages.stage_out(buffer)
        elif buffer.state == "teardown":
            stages.tear_down(buffer, hurry=False)

    def after_recovery(self) -> None:
        for buffer in self._allocated_buffers():
            if buffer.state == "pre-run" and (alloc := buffer.job.allocation):
                if veto := self._call_paths_hook(buffer, alloc):
                    lifecycle.requeue(
                        self._controller, alloc.job, veto.cause, (veto.reason, ""), counted=False
                    )
                else:
                    self._stages.pre_run(buffer, alloc)

    def _allocated_buffers(self) -> list[Buffer]:
        return [buffer for buffer in self._buffers.values() if buffer.charge is not None]

    def _poll_pools(self) -> None:
        while True:
            self._controller.sim.sleep(_POOLS_PERIOD_US, "its next turn")
            self._read_pools()

    def _read_pools(self) -> None:
        result = self._runner.call_inline(hooks.POOLS, ())
        if result.status:
            self._controller.log.error(
                f"Get pools returned error {result.status}, cannot use pools unless get pools returns success"
            )
            return
        self._stages.pools.update(
            result.response, Cause(f"{hooks.POOLS.name} reported the pool's size", result.call)
        )
        if not self._pools_known:
            self._pools_known = True
            self._controller.queue.request_pass()

    def has_buffer(self, job: Job) -> bool:
        buffer = self._buffers.get(job.id)
        return buffer is not None and buffer.state != "complete"

    def busy(self) -> bool:
        return self._stages.busy

    def check_request(self, request: JobRequest, user: User, messages: list[str]) -> None:
        if not self._in_use:
            return
        conf = self._stages.conf
        if request.script and request.burst_buffer:
            first, _, rest = request.script.partition("\n")
            request.script = f"{first}\n{request.burst_buffer}\n{rest}"
        directives = find_directives(request.script or request.burst_buffer or "", conf.directive)
        if not directives and request.script is None and request.burst_buffer:
            raise SlurmError(INVALID_REQUEST)
        if request.script is not None:
            request.burst_buffer = directives or None
        if not directives:
            return
        self._capacity(request)
        if request.min_nodes == 0:
            raise SlurmError(INVALID_REQUEST)
        names = {user.name, str(user.uid)}
        if user.uid == 0:
            rejection = "User root can not allocate burst buffers"
        elif conf.allow_users and names.isdisjoint(conf.allow_users):
            rejection = "User not found in AllowUsers"
        elif not names.isdisjoint(conf.deny_users):
            rejection = "User found in DenyUsers"
        else:
            return
        self._controller.log.info(f"burst_buffer/lua: bb_p_job_validate: {rejection}")
        messages.append(rejection)
        raise SlurmError("ESLURM_BURST_BUFFER_PERMISSION")

    def _capacity(self, request: JobRequest) -> tuple[str, int]:
        stages = self._stages
        return read_capacity(
            request.burst_buffer or "", stages.conf.directive, stages.pools.by_name, self._controller.log
        )

    def admit(self, job: Job, messages: list[str]) -> None:
        if not self._in_use or not job.request.burst_buffer:
            return
        buffer = Buffer(job, *self._capacity(job.request))
        buffer.enter("pending")
        if not self._pools_known:
            self._controller.log.info(
                f"burst_buffer/lua: bb_p_job_validate2: Burst buffer down, skip tests for {job.label}"
            )
        elif (result := self._call_job_process(buffer)).status:
            messages += [f"burst_buffer/lua: {result.response}"] if result.response else []
            raise SlurmError(INVALID_REQUEST)
        self._buffers[job.id] = buffer

    def _call_job_process(self, buffer: Buffer) -> BufferHookResult:
        arguments = self._stages.arguments(buffer, hooks.JOB_PROCESS)
        return self._runner.call_inline(hooks.JOB_PROCESS, arguments, buffer.job)

    def component_script(self, script: str, offset: int) -> str:
        return component_script(script, offset, self._stages.conf.directive) if self._in_use else script

    def task_split_off(self, array: Job, task: Job, for_update: bool) -> None:
        if buffer := self._buffers.get(array.id):
            self._buffers[task.id] = replace(buffer, job=task)
            if for_update and self._pools_known:
                self._call_job_process(self._buffers[task.id])

    def before_scheduling(self) -> None:
        """Give the first tasks of each array their own records, since each is staged in separately."""
        for job in [job for job in self._controller.queue.jobs if job.array_tasks] if self._buffers else ():
            if buffer := self._buffers.get(job.id):
                self._split_array_tasks(buffer)

    def check_eligibility(self, job: Job) -> Veto | None:
        buffer = self._buffers.get(job.id)
        if buffer is None or buffer.state == "staged-in":
            return None
        if buffer.state == "staging-in":
            return _STAGING_IN
        if buffer.state not in ("pending", "complete"):
            return Veto(Cause(f"its previous buffer is still in the state {buffer.state}"), _WAITING_REASON)
        buffer.enter("pending")
        if job.array_tasks:
            return Veto(Cause("each array task is staged in separately"), _WAITING_REASON)
        if reason := self._reason_to_wait(buffer):
            return Veto(Cause(reason), _WAITING_REASON)
        self._stages.stage_in(buffer)
        return _STAGING_IN

    def _split_array_tasks(self, buffer: Buffer) -> None:
        controller, job = self._controller, buffer.job
        waiting = sum(
            other.array_job_id == job.array_job_id and other is not job for other in controller.queue.jobs
        )
        for _ in range(min(_MAX_STAGED_ARRAY_TASKS - waiting, len(job.array_tasks))):
            # Slurm processes the record of the remaining tasks again, and ignores the result.
            if split_array(controller, job) is not job and self._pools_known:
                self._call_job_process(buffer)

    def _reason_to_wait(self, buffer: Buffer) -> str:
        """Return why the buffer cannot be allocated yet, or "" if it can.

        A job that is waiting for free pool space also blocks the jobs behind it in the queue.
        """
        if not self._pools_known:
            return f"{hooks.POOLS.name} has not succeeded yet"
        if self._stages.is_full("stage-in"):
            return "Slurm is staging in as many buffers as it allows at a time"
        pool, first = self._stages.pools.by_name.get(buffer.pool), self._first_waiting
        if not self._fits_empty_pool(buffer):
            return f"it requests more than the total size of the pool {buffer.pool}"
        still_waits = (
            first
            and first.state == "pending"
            and first.job.reason == _WAITING_REASON
            and self._fits_empty_pool(first)
        )
        if (
            first
            and still_waits
            and (-first.job.priority, first.job.id) < (-buffer.job.priority, buffer.job.id)
        ):
            return f"job {first.job.id} is ahead of it and is waiting for pool space"
        if pool and buffer.size > pool.available:
            self._first_waiting = buffer
            return f"the pool {buffer.pool} does not have enough free space"
        return ""

    def _fits_empty_pool(self, buffer: Buffer) -> bool:
        pool = self._stages.pools.by_name.get(buffer.pool)
        return buffer.size <= (pool.total if pool else 0)

    def prepare(self, alloc: Allocation) -> Veto | None:
        buffer = self._buffers.get(alloc.job.id)
        return self._call_paths_hook(buffer, alloc) if buffer else None

    def _call_paths_hook(self, buffer: Buffer, alloc: Allocation) -> Veto | None:
        job, log = buffer.job, self._controller.log
        buffer.enter("pre-run")
        result = self._runner.call_inline(hooks.PATHS, self._stages.arguments(buffer, hooks.PATHS), job)
        if result.status:
            log.error(f"paths for JobId={job.id} failed")
            log.error(f"bb_g_job_begin({job.label}): {SlurmError(INVALID_REQUEST)}")
            return Veto(result.cause(hooks.PATHS), JobReason.JOB_HELD_ADMIN, hold=True)
        variables = self._stages.files.variables(job)
        if "burstbuffer" in self._controller.conf.options("DebugFlags"):
            for name, value in variables.items():
                log.verbose(f"burst_buffer/lua: _update_job_env: BURST_BUF: {name}={value}")
        alloc.environment |= variables
        return None

    def revoke(self, alloc: Allocation) -> None:
        if buffer := self._buffers.get(alloc.job.id):
            buffer.enter("staged-in")

    def allocated(self, alloc: Allocation) -> None:
        if buffer := self._buffers.get(alloc.job.id):
            self._stages.pre_run(buffer, alloc)

    def cancelling(self, job: Job, hurry: bool) -> None:
        if hurry and (buffer := self._buffers.get(job.id)):
            buffer.hurry = True
            if buffer.state in ("post-run", "staging-out"):
                self._stages.tear_down(buffer, hurry=True)
                self._controller.record_job(job, self._controller.cause("its stage-out was abandoned"))

    def deallocating(self, alloc: Allocation) -> None:
        buffer = self._buffers.get(alloc.job.id)
        if buffer and buffer.state == "running" and not buffer.hurry:
            self._stages.stage_out(buffer)
        elif buffer and buffer.state == "pre-run" and alloc.job.state != JobState.CANCELLED:
            self._stages.tear_down(buffer, hurry=True)  # Only scancel kills the running hook.
        elif buffer and buffer.state in ("pre-run", "running"):
            self._stages.abandon(buffer)

    def ended(self, job: Job, requeued: bool) -> None:
        buffer = self._buffers.get(job.id)
        if buffer is None or requeued or job.allocation:
            return
        if buffer.state == "pending":
            buffer.enter("complete")
        elif buffer.state in ("staging-in", "staged-in", "pre-run", "running", "teardown"):
            self._stages.abandon(buffer)

    def show_handlers(self) -> Mapping[str, ShowHandler]:
        return {"burstbuffer": self._show_buffers, "bbstat": self._show_status} if self._in_use else {}

    def _show_buffers(self, process: Process, _words: list[str]) -> CommandResult:
        conf, user = self._stages.conf, process.user
        private = "PrivateData" in conf.flags and not self._controller.is_operator(user)

        def format_output() -> str:
            shown = [
                buffer
                for buffer in self._allocated_buffers()
                if not private or buffer.job.user.uid == user.uid
            ]
            lines = burst_lines(conf, self._stages.pools, shown, self._controller.release)
            return "".join(f"{line}\n" for line in lines)

        return self._run_show_rpc(format_output, "slurm_load_burst_buffer")

    def _show_status(self, process: Process, words: list[str]) -> CommandResult:
        hook = hooks.GET_STATUS

        def call_hook() -> str:
            has_caller = self._controller.release.has(Behaviour.BURST_BUFFER_STATUS_GETS_CALLER)
            args = [str(process.user.uid), str(process.user.gid), *words] if has_caller else words
            result = self._runner.call_in_child(hook, args, self._stages.conf.seconds[hook.timeout])
            return f"Error running {hook.name}\n" if result.status else result.response

        return self._run_show_rpc(call_hook, "slurm_load_burst_buffer_stat")

    def _run_show_rpc(self, produce_output: Callable[[], str], function: str) -> CommandResult:
        try:
            return CommandResult(stdout=encode(self._controller.rpc(produce_output, lock="none")))
        except SlurmError as error:
            return CommandResult(1, stderr=f"{function} error: {error}\n".encode())
