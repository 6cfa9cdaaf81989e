"""The stages of a burst buffer: stage-in, pre-run, stage-out and teardown."""

from collections import Counter
from collections.abc import Callable

from workbench.cluster.model.job import Allocation
from workbench.cluster.slurmctld import lifecycle
from workbench.cluster.slurmctld.controller import Controller
from workbench.plugins.burst_buffer import hooks
from workbench.plugins.burst_buffer.buffer import Buffer
from workbench.plugins.burst_buffer.conf import BufferConf
from workbench.plugins.burst_buffer.hook_runner import BUSY, BufferHookResult, HookRunner
from workbench.plugins.burst_buffer.job_files import JobFiles
from workbench.plugins.burst_buffer.pools import BufferPools
from workbench.plugins.common.job_info import job_info
from workbench.sim import SECOND, Condition, SimThread, ThreadGroup
from workbench.slurm.declarations import Hook
from workbench.slurm.releases import Behaviour
from workbench.slurm.states import JobReason
from workbench.slurm.times import format_timestamp
from workbench.trace.events import Cause

_STAGING_OUT = "burst_buffer/lua: Stage-out in progress"
_TEARDOWN_RETRIES = 2
_PRE_RUN_RETRIES = 3
_OLD_STAGE_LIMIT = 128
# The log line for a failed hook, and its name in the job's system comment, in releases whose hooks differ.
_OLD_FAILURE_TEXTS = {
    hooks.SETUP.name: ("setup for JobId={job} failed.", "setup"),
    hooks.DATA_IN.name: ("{hook} for JobId={job} failed.", "data_in"),
    hooks.REAL_SIZE.name: ("{hook} for JobId={job} failed, status:{status}, response:{response}", ""),
    hooks.POST_RUN.name: (
        "post_run failed for JobId={job}, status: {status}, response: {response}",
        hooks.POST_RUN.name,
    ),
    hooks.DATA_OUT.name: (
        "data_out failed for JobId={job}, status: {status}, response: {response}",
        hooks.DATA_OUT.name,
    ),
}
_HOOKS_THAT_SURVIVE_CANCEL = (hooks.POST_RUN, hooks.DATA_OUT, hooks.TEST_DATA_OUT)


class StageFailed(Exception):
    """Ends a stage early, because one of its hooks failed or was killed."""

    def __init__(self, hook: Hook, result: BufferHookResult) -> None:
        self.hook = hook
        self.result = result


class BufferStages:
    """Runs each stage's hooks on a separate thread, which takes the controller's lock only between calls.

    It is created again whenever slurmctld starts. Callers of its public methods must hold the lock.
    """

    def __init__(self, controller: Controller, runner: HookRunner, conf: BufferConf) -> None:
        self.conf = conf
        self.pools = BufferPools(controller, conf.pools)
        self.files = JobFiles(controller)
        self._controller = controller
        self._runner = runner
        self._threads = ThreadGroup(controller.sim)
        self._release = controller.release
        self._running: Counter[str] = Counter()  # The number of buffers in each stage.
        self._stage_ended = Condition(controller.sim, "a free place in a burst buffer stage")

    @property
    def busy(self) -> bool:
        return self._threads.busy

    def is_full(self, stage: str) -> bool:
        is_limited = not self._release.has(Behaviour.BURST_BUFFER_CALLS_ARE_UNLIMITED)
        return is_limited and self._running[stage] >= _OLD_STAGE_LIMIT

    def stage_in(self, buffer: Buffer) -> None:
        buffer.enter("staging-in")
        buffer.attempt, buffer.created, buffer.hurry = buffer.attempt + 1, self._controller.now, False
        self._set_charge(buffer, buffer.size, Cause(f"job {buffer.job.id} began to stage in"))
        attempt = buffer.attempt
        self._spawn_stage(buffer, "stage-in", lambda: self._stage_in(buffer, attempt))

    def pre_run(self, buffer: Buffer, alloc: Allocation) -> None:
        lifecycle.begin_preparation(buffer.job)
        self._spawn_stage(buffer, "pre-run", lambda: self._pre_run(buffer, alloc))

    def stage_out(self, buffer: Buffer) -> None:
        buffer.enter("post-run")
        lifecycle.begin_stage_out(buffer.job, _STAGING_OUT)
        self._spawn_stage(buffer, "stage-out", lambda: self._stage_out(buffer))

    def tear_down(self, buffer: Buffer, hurry: bool) -> None:
        buffer.enter("teardown")
        lifecycle.end_stage_out(buffer.job, _STAGING_OUT)
        self._spawn_stage(buffer, "teardown", lambda: self._tear_down(buffer, hurry))

    def abandon(self, buffer: Buffer) -> None:
        """Kill the running hook and tear the buffer down with `hurry`, because the job will not run."""
        if buffer.child:
            self._controller.sim.kill(buffer.child)
        self.tear_down(buffer, hurry=True)

    def _spawn_stage(self, buffer: Buffer, stage: str, run_stage: Callable[[], None]) -> None:
        must_wait = self.is_full(stage)
        self._running[stage] += not must_wait

        def run() -> None:
            if must_wait:
                self._stage_ended.wait_until(lambda: not self.is_full(stage))
                self._running[stage] += 1
            run_stage()
            self._running[stage] -= 1
            self._stage_ended.notify()

        self._threads.add(self._controller.spawn(f"slurmctld buffer of job {buffer.job.id}", run))

    def _set_charge(self, buffer: Buffer, charge: int | None, cause: Cause) -> None:
        change, buffer.charge = (charge or 0) - (buffer.charge or 0), charge
        self.pools.charge(buffer.pool, change, buffer.job.id, charge or 0, cause)

    def arguments(self, buffer: Buffer, hook: Hook, hurry: bool = False) -> list[object]:
        job = buffer.job
        starts = {"staging-in": buffer.created, "pre-run": self._controller.now}
        expected_start = 0 if job.allocation else starts.get(buffer.state, 0)
        builders: dict[str, Callable[[], object]] = {
            "job_id": lambda: str(job.id),
            "uid": lambda: str(job.user.uid),
            "gid": lambda: str(job.request.group_id),
            "pool": lambda: buffer.pool or "(null)",
            "bb_size": lambda: str(buffer.size),
            "hurry": lambda: str(hurry).lower(),
            "job_script": lambda: self.files.script_for(job, hook),
            "path_file": lambda: self.files.create_path_file(job),
            "job_info": lambda: job_info(self._controller, job, expected_start),
        }
        return [
            builders[param.name]() for param in hook.params if self._release.has_name(hook.name, param.name)
        ]

    def _call(
        self, buffer: Buffer, hook: Hook, hurry: bool = False, required_state: str = ""
    ) -> BufferHookResult:
        """Call a hook. Raise StageFailed if it fails, or if the buffer has left `required_state`."""
        controller, job = self._controller, buffer.job
        with controller.lock:
            args = self.arguments(buffer, hook, hurry)
        if required_state and buffer.state != required_state:
            raise StageFailed(hook, BufferHookResult(-1, terminated=True))

        def remember_child(child: SimThread) -> None:
            buffer.child = buffer.child if hook in _HOOKS_THAT_SURVIVE_CANCEL else child

        result = self._runner.call_in_child(hook, args, self.conf.seconds[hook.timeout], job, remember_child)
        if result.terminated:
            controller.log.info(f"burst_buffer/lua: {hook.name} for JobId={job.id} terminated by slurmctld")
        if result.status:
            raise StageFailed(hook, result)
        return result

    def _poll(self, buffer: Buffer, hook: Hook, required_state: str = "") -> None:
        """Call a test hook until it stops returning BUSY.

        Like Slurm, this ignores a cancellation between two calls, and checks the timeout only after a call.
        """
        if not self._release.has(Behaviour.BURST_BUFFER_POLLS_STAGING):
            return
        controller, began = self._controller, self._controller.now
        while (result := self._call(buffer, hook, required_state=required_state)).response.upper() == BUSY:
            if controller.now - began >= self.conf.seconds[hook.timeout]:
                raise StageFailed(hook, BufferHookResult(-1, "Poll exceeded time limit", result.call))
            controller.sim.sleep(self.conf.seconds["PollInterval"] * SECOND, "the next poll")
            required_state = ""

    def _stage_in(self, buffer: Buffer, attempt: int) -> None:
        controller = self._controller

        def is_current() -> bool:
            return buffer.attempt == attempt and buffer.state == "staging-in"

        try:
            self._call(buffer, hooks.SETUP, required_state="staging-in")
            self._call(buffer, hooks.DATA_IN, required_state="staging-in")
            self._poll(buffer, hooks.TEST_DATA_IN, required_state="staging-in")
            size = (
                self._call(buffer, hooks.REAL_SIZE, required_state="staging-in")
                if buffer.size
                else BufferHookResult(0)
            )
        except StageFailed as failure:
            if not failure.result.terminated:
                with controller.lock:
                    self._fail(buffer, failure, hurry=True, hold=is_current())
            return
        with controller.lock:
            if not is_current():
                return
            if size.response and not (size.response.isascii() and size.response.isdecimal()):
                controller.log.error(
                    f'{hooks.REAL_SIZE.name} return value="{size.response}" is invalid, discarding result'
                )
            elif int(size.response[:20] or 0) > buffer.size:
                self._set_charge(
                    buffer,
                    int(size.response[:20]),
                    Cause(f"{hooks.REAL_SIZE.name} returned a larger size", size.call),
                )
            buffer.enter("staged-in")
            controller.queue.request_pass()

    def _pre_run(self, buffer: Buffer, alloc: Allocation) -> None:
        controller, job = self._controller, buffer.job
        try:
            result = self._call(buffer, hooks.PRE_RUN, required_state="pre-run")
        except StageFailed as failure:
            result = failure.result
        cause = result.cause(hooks.PRE_RUN)
        with controller.lock:
            if not result.status:
                # If the job was requeued during the call, its buffer has been torn down. Slurm marks it as
                # running all the same, so the job is never staged in again.
                buffer.enter("running")
            elif not alloc.ending:
                controller.log.error(f"{hooks.PRE_RUN.name} failed for JobId={job.id}")
                self._add_system_comment(buffer, "pre_run", result)
                self.tear_down(buffer, hurry=True)
                buffer.pre_run_failures += 1
                lifecycle.requeue(controller, job, cause, counted=False, exit_status=1)
                apply_reason = (
                    controller.hold if buffer.pre_run_failures > _PRE_RUN_RETRIES else controller.set_reason
                )
                description = f"burst_buffer/lua: {hooks.PRE_RUN.name} failed: {result.response}"
                if not self._release.has(Behaviour.STAGE_FAILURE_NAMES_HOLD):
                    description = "Burst buffer pre_run error"
                apply_reason(job, JobReason.BURST_BUFFER_OPERATION, cause, description)
            lifecycle.end_preparation(controller, job, cause)

    def _stage_out(self, buffer: Buffer) -> None:
        controller = self._controller
        try:
            self._call(buffer, hooks.POST_RUN)
            if buffer.state == "post-run":
                buffer.enter("staging-out")
            self._call(buffer, hooks.DATA_OUT)
            self._poll(buffer, hooks.TEST_DATA_OUT)
        except StageFailed as failure:
            with controller.lock:
                self._fail(buffer, failure, hurry=False, hold=True)
            return
        with controller.lock:
            self.tear_down(buffer, hurry=False)
            controller.record_job(buffer.job, Cause("its data is staged out"))

    def _fail(self, buffer: Buffer, failure: StageFailed, hurry: bool, hold: bool) -> None:
        controller, job, name, result = self._controller, buffer.job, failure.hook.name, failure.result
        line, label = "{hook} for JobId={job} failed, status={status}, response={response}.", name
        if not self._release.has(Behaviour.STAGE_IN_FAILURE_LOGS_RESPONSE):
            line, label = _OLD_FAILURE_TEXTS[name]
        controller.log.error(
            line.format(hook=name, job=job.id, status=result.status, response=result.response)
        )
        if not hold:
            return
        if label:
            self._add_system_comment(buffer, label, result)
        if "TeardownFailure" in self.conf.flags:
            self.tear_down(buffer, hurry)
        is_held = hurry or self._release.has(Behaviour.STAGE_OUT_FAILURE_HOLDS_JOB)
        apply_reason = controller.hold if is_held else controller.set_reason
        description = self._describe_failure(name, result, "JobHeldAdmin: ")
        apply_reason(job, JobReason.BURST_BUFFER_OPERATION, result.cause(failure.hook), description)

    def _describe_failure(self, name: str, result: BufferHookResult, hold_prefix: str = "") -> str:
        if self._release.has(Behaviour.STAGE_FAILURE_NAMES_HOLD):
            return f"burst_buffer/lua: {hold_prefix}{name} failed: {result.response}"
        return f"burst_buffer/lua: {name}: {result.response}"

    def _add_system_comment(self, buffer: Buffer, label: str, result: BufferHookResult) -> None:
        timestamp = format_timestamp(self._controller.now).replace("T", " ")
        buffer.job.add_system_comment(f"{timestamp} burst_buffer/lua: {label}: {result.response}")

    def _tear_down(self, buffer: Buffer, hurry: bool) -> None:
        controller, job = self._controller, buffer.job
        for retry in range(_TEARDOWN_RETRIES + 1):
            try:
                result = self._call(buffer, hooks.TEARDOWN, hurry)
                break
            except StageFailed as failure:
                result = failure.result
            if result.terminated:
                return
            if retry == _TEARDOWN_RETRIES:
                controller.log.error(
                    f"Teardown for JobId={job.id} failed {retry} times. "
                    "We won't retry teardown anymore. Removing burst buffer."
                )
                break
            controller.log.error(
                f"Teardown for JobId={job.id} failed. status: {result.status}, response: {result.response}. "
                f"Retrying after 10 seconds. Current retry count={retry}, max retries={_TEARDOWN_RETRIES}"
            )
            with controller.lock:
                self._add_system_comment(buffer, "teardown", result)
                description = self._describe_failure("teardown", result)
                controller.set_reason(
                    job, JobReason.BURST_BUFFER_OPERATION, result.cause(hooks.TEARDOWN), description
                )
            controller.sim.sleep(10 * SECOND, "the next try")
        with controller.lock:
            if buffer.state == "teardown":
                self._set_charge(
                    buffer, None, Cause(f"the buffer of job {job.id} was torn down", result.call)
                )
                buffer.enter("complete")
                controller.queue.request_pass()
