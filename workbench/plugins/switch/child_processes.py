"""Runs the switch setup and teardown hooks in child processes."""

from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from workbench.cluster.model.job import Allocation
from workbench.cluster.slurmctld.controller import Controller
from workbench.host.process_death import ProcessDied
from workbench.lua.runtime.conversion import ConversionError, TooManyEntries, to_data
from workbench.lua.runtime.values import LuaValue, Proxy
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.plugins.common.hook_results import HookOutcome, code_with_name
from workbench.plugins.switch import hooks
from workbench.plugins.switch.script import SwitchScript, as_payload, call_site_of
from workbench.trace.events import Cause

T = TypeVar("T")
_FORK_US = 500
_CHILD = "slurmscriptd child"
_MAX_ENTRIES = 32768
_TOO_LARGE = "jobinfo is too large or too deeply nested to be saved"


class SetupReport(Struct, frozen=True):
    """The result that a setup process reports to slurmctld."""

    cause: Cause
    failed: bool = False
    needs_teardown: bool = False
    jobinfo: object = None


class SwitchChildProcesses:
    """Starts a process for each setup or teardown, and kills it when `switch_timeout` expires."""

    def __init__(self, controller: Controller, lua: LuaEnvironment, timeout_s: int) -> None:
        self.timeout_s = timeout_s
        self._controller = controller
        self._lua = lua

    def _run(
        self, alloc: Allocation, work: Callable[[SwitchScript], T], on_exit: Callable[[ProcessDied], T]
    ) -> T | None:
        """Run `work` in a child process and return its result, or None if a signal killed the process.

        If the script makes the process exit, `on_exit` provides the result.
        """
        controller, results = self._controller, list[T]()
        process = replace(controller.process, pid=controller.sim.new_pid())

        def run_child() -> None:
            script = SwitchScript(self._lua, process, "child")
            try:
                try:
                    results.append(work(script))
                finally:
                    script.script.close()
            except ProcessDied as death:
                if death.signal:
                    death.record(_CHILD, "Slurm gets no result, and waits until switch_timeout expires.")
                else:
                    results.append(on_exit(death))

        child = controller.spawn(f"switch job {alloc.job.id}", run_child, controller.sim.latency(_FORK_US))
        self._lua.children.supervise(child, self.timeout_s)
        return next(iter(results), None)

    def set_up(self, alloc: Allocation, job: Proxy) -> SetupReport | None:
        def on_exit(death: ProcessDied) -> SetupReport:
            death.record(_CHILD, "The setup fails, and Slurm calls the teardown hook.")
            self._controller.log.error(
                f"switch/lua: {hooks.JOB_START.name}(): "
                f"bad setup response for JobId={alloc.job.id}, exit status {death.exit_code}"
            )
            return SetupReport(death.cause, failed=True, needs_teardown=True)

        return self._run(alloc, lambda script: _set_up(script, alloc, job), on_exit)

    def tear_down(self, alloc: Allocation, job: Proxy, jobinfo: object) -> HookOutcome | None:
        def on_exit(death: ProcessDied) -> HookOutcome:
            death.record_helper_exit(_CHILD, "Slurm uses its exit status as the result of the teardown.")
            return HookOutcome(death.exit_code, death.cause)

        site = call_site_of(alloc, jobinfo)
        return self._run(
            alloc, lambda script: script.call_enforced(hooks.JOB_COMPLETE, [job, jobinfo], site), on_exit
        )


def _set_up(script: SwitchScript, alloc: Allocation, job: Proxy) -> SetupReport:
    name = hooks.JOB_START.name
    call = script.begin_call(hooks.JOB_START, [job], call_site_of(alloc, None))
    if call is None:
        loaded = script.script.state is not None
        return SetupReport(
            Cause(f"the script does not define {name}" if loaded else "switch.lua did not load"),
            failed=not loaded,
        )

    def failure(
        outcome: str, log_message: str = "", needs_teardown: bool = False, code: int = -1
    ) -> SetupReport:
        if log_message:
            script.log.error(f"switch/lua: {name}(): {log_message}")
        teardown = "calls" if needs_teardown else "does not call"
        call.finish(code, f"The setup failed, and Slurm {teardown} the teardown hook. The hook {outcome}.")
        return SetupReport(Cause(f"{name} {outcome}", call.id), failed=True, needs_teardown=needs_teardown)

    code, info = call.results
    if call.code:
        return failure(f"raised an error: {call.message}", code=call.code)
    if code.number is None:
        return failure("did not return a number", "non-numeric return code")
    if code.integer:
        return failure(f"returned {code_with_name(code.integer)}", code=code.integer)
    if info.type == "nil":
        call.finish(
            0, "The hook succeeded without a jobinfo, so Slurm calls no step or teardown hook for the job."
        )
        return SetupReport(Cause(f"{name} returned no jobinfo", call.id))
    jobinfo, log_message = read_jobinfo(info)
    if log_message:
        return failure("returned a jobinfo that Slurm cannot save", log_message, needs_teardown=True)
    call.finish(0, "The hook succeeded, and Slurm saves the jobinfo with the job.", as_payload(jobinfo))
    return SetupReport(Cause(f"{name} succeeded", call.id), jobinfo=jobinfo)


def read_jobinfo(value: LuaValue) -> tuple[object, str]:
    """Return the value as Python data and "", or None and the error that Slurm logs to reject it."""
    try:
        data = to_data(value)
    except TooManyEntries:
        return None, _TOO_LARGE
    except ConversionError:
        return None, "failed to parse return"
    return (None, _TOO_LARGE) if _count_entries(data) > _MAX_ENTRIES else (data, "")


def _count_entries(data: object) -> int:
    items = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return sum(1 + _count_entries(item) for item in items)
