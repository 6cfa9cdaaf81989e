"""Calls burst buffer hooks, either in slurmctld itself or in a child process that can be killed."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from workbench.cluster.model.job import Job
from workbench.cluster.slurmctld.controller import Controller
from workbench.commands.scontrol.show_jobs import job_lines
from workbench.host.process import Log, Process
from workbench.host.process_death import ProcessDied
from workbench.lua.runtime.values import LuaValue
from workbench.lua.scripts.call import HookCall
from workbench.lua.scripts.call_site import CallSite
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.plugins.burst_buffer.hooks import DECLARATION, SCRIPT_PATH
from workbench.plugins.common.hook_results import describe_code, describe_lua_error
from workbench.sim import SimThread
from workbench.slurm.declarations import Hook
from workbench.slurm.releases import Behaviour
from workbench.trace.events import Cause, ProblemFound
from workbench.util.problems import Problem, RuleId

BUSY = "BUSY"
_ERROR = -1
_FORK_US = 2000
_REQUIRED = tuple(hook.name for hook in DECLARATION.hooks)


class BufferHookResult(Struct, frozen=True):
    """The status and the response that slurmctld receives from one hook call."""

    status: int
    response: str = ""
    call: int | None = None
    terminated: bool = False  # The hook's process was killed because the job was cancelled.
    signal: int = 0  # The signal with which the hook's process aborted.

    def cause(self, hook: Hook) -> Cause:
        outcome = f"failed with status {self.status}" if self.status else "succeeded"
        return Cause(
            f"{hook.name} {outcome}" + (f": {self.response}" if self.status and self.response else ""),
            self.call,
        )


class HookRunner:
    """Calls the script's hooks. Every call loads the file into a new Lua state."""

    def __init__(self, controller: Controller, lua: LuaEnvironment) -> None:
        self._controller = controller
        self._lua = lua

    def _script(self, process: Process, kind: str, job: Job | None = None) -> LuaScript:
        extras = {"SLURM_BB_BUSY": BUSY, "job_info_to_string": partial(self._job_text, process.log, job)}
        return LuaScript(self._lua, DECLARATION, SCRIPT_PATH, process, kind, _REQUIRED, extras=extras)

    def _job_text(self, log: Log, job: Job | None, *arguments: LuaValue) -> tuple[int, str]:
        """Implement `slurm.job_info_to_string`. A hook can only have the `job_info` of its own job."""
        if not (job and arguments and arguments[-1].type == "table"):
            message = "job_info_to_string requires one argument - job_info table"
            log.error(message)
            return _ERROR, message
        return 0, "\n   ".join(job_lines(self._controller, job, detailed=True)) + "\n\n"

    def script_loads(self) -> bool:
        with self._script(self._controller.process, "inline").fresh_state() as state:
            return state is not None

    def call_inline(self, hook: Hook, args: Sequence[object], job: Job | None = None) -> BufferHookResult:
        controller = self._controller
        return self._call(controller.process, hook, args, job, controller.lock.held_by_current_thread)

    def call_in_child(
        self,
        hook: Hook,
        args: Sequence[object],
        timeout_s: int,
        job: Job | None = None,
        on_start: Callable[[SimThread], object] | None = None,
    ) -> BufferHookResult:
        """Call a hook in a child process. Newer releases put what it prints in front of its response."""
        controller, output, results = self._controller, list[str](), list[BufferHookResult]()
        sim, scriptd_log = controller.sim, replace(controller.log, prefix="slurmscriptd: ")
        process = replace(controller.process, log=scriptd_log, pid=sim.new_pid())
        is_new_program = controller.release.has(Behaviour.BURST_BUFFER_CHILD_IS_NEW_PROGRAM)
        if is_new_program:
            process = replace(
                process,
                log=replace(controller.log, prefix="burst_buffer.lua: "),
                stdout=output.append,
                stderr=output.append,
            )

        def run_child() -> None:
            try:
                results.append(self._call(process, hook, args, job))
            except ProcessDied as death:
                effect = "treats that as a failure" if death.signal else "uses its exit status as the result"
                death.record_helper_exit("slurmscriptd child", f"Slurm {effect} of {hook.name}.")
                results.append(BufferHookResult(death.exit_code, call=death.cause.call, signal=death.signal))

        name = "burst buffer" if job is None else f"burst buffer job {job.id}"
        child = controller.spawn(name, run_child, sim.latency(_FORK_US))
        child.command = sim.current.command
        if on_start:
            on_start(child)
        if self._lua.children.supervise(child, timeout_s):
            scriptd_log.error(f"run_command_poll_child: {hook.name} poll timeout @ {timeout_s * 1000} msec")
            if not controller.release.has(Behaviour.BURST_BUFFER_TIMEOUT_ENDS_HOOK):
                sim.record(ProblemFound(_uncertain_timeout(hook, job)))
            return BufferHookResult(_ERROR)
        if not results:
            return BufferHookResult(_ERROR, terminated=True)
        result = results[0]
        status = result.status % 256
        if is_new_program and (status or result.signal):
            scriptd_log.error(
                f"_run_script: JobId={job.id if job else 0} {hook.name} exit status {status}:{result.signal}"
            )
        return BufferHookResult(
            _ERROR if result.signal else status, "".join(output) + result.response, result.call
        )

    def _call(
        self, process: Process, hook: Hook, args: Sequence[object], job: Job | None, locked: bool = False
    ) -> BufferHookResult:
        script = self._script(process, hook.state, job)
        with script.fresh_state() as state:
            if state is None:
                if not self._lua.release.has(Behaviour.LOAD_ERRORS_ARE_REPORTED):
                    return BufferHookResult(_ERROR)
                assert script.failure
                prefix = "" if script.failed_stage == "file" else f"{SCRIPT_PATH}: "
                return BufferHookResult(_ERROR, prefix + script.failure.message)
            call = state.call(hook, args, CallSite(job.id if job else None, locked=locked), results=None)
            code, response, reading = _read_results(call, hook, process.log)
            if hook.state == "child" and code % 256 != code:
                reading += f" As an exit status, the code becomes {code % 256}."
            call.finish(0 if hook.state == "child" and code % 256 == 0 else code, reading)
        return BufferHookResult(code, response, call.id)


def _uncertain_timeout(hook: Hook, job: Job | None) -> Problem:
    change = Behaviour.BURST_BUFFER_TIMEOUT_ENDS_HOOK.value
    message = (
        f"{hook.name} timed out, and the workbench treats that as a failure. The real result may differ. "
        f"{change.before_with_release}"
    )
    return Problem(RuleId.NOT_MODELLED, message, fix=change.fix, severity="note", job=job.id if job else None)


def _read_results(call: HookCall, hook: Hook, log: Log) -> tuple[int, str, str]:
    """Return the code, the response, and a sentence that explains how Slurm interpreted the results."""
    if call.code:
        log.error(f"{SCRIPT_PATH}: {call.message}")
        return _ERROR, "", f"{describe_lua_error(_ERROR)} There is no response."
    if not call.results:
        return 0, "", "The hook returned nothing, which Slurm treats as success."
    code, reading = call.results[0].integer, ""
    if call.results[0].number is None:
        log.error(f"_handle_lua_return_code: {hook.name} returned a non-numeric return code, returning error")
        code, reading = _ERROR, _describe_wrong_type(call.results[0], "first", "number")
    response = call.results[1].text if call.results[1:] else ""
    if response is None:
        log.error(
            "_handle_lua_return: Cannot handle non-string as second return value "
            f"for lua function {hook.name}."
        )
        return _ERROR, "", _describe_wrong_type(call.results[1], "second", "string")
    return code, response, reading or describe_code(code, call.release)


def _describe_wrong_type(result: LuaValue, position: str, expected: str) -> str:
    return (
        f"The {position} result is not a {expected} (its type is {result.type}), so Slurm treats it as "
        "SLURM_ERROR (-1)."
    )
