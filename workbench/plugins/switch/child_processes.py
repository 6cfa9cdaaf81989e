"""The setup and the teardown: each runs in a process of its own, which is killed when its time is up."""

from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from workbench.cluster.model.job import Allocation
from workbench.cluster.slurmctld.controller import Controller
from workbench.lua.runtime.conversion import ConversionError, TooManyEntries, to_data
from workbench.lua.runtime.values import LuaValue, Proxy
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.plugins.common.hook_results import HookOutcome, code_with_name
from workbench.plugins.switch import hooks
from workbench.plugins.switch.script import SwitchScript, as_payload, call_site_of
from workbench.trace.events import Cause

T = TypeVar("T")
_FORK_US = 500
_MOST_ENTRIES = 32768
_TOO_LARGE = "jobinfo is too large or too deeply nested to be saved"


class SetupReport(Struct, frozen=True):
    """What a setup tells slurmctld."""

    cause: Cause
    failed: bool = False
    needs_teardown: bool = False
    jobinfo: object = None


class SwitchChildProcesses:
    def __init__(self, controller: Controller, lua: LuaEnvironment, timeout_s: int) -> None:
        self.timeout_s = timeout_s
        self._controller = controller
        self._lua = lua

    def _run(self, alloc: Allocation, work: Callable[[SwitchScript], T]) -> T | None:
        """None if the process was killed."""
        controller, results = self._controller, list[T]()
        process = replace(controller.process, pid=controller.sim.new_pid())

        def live() -> None:
            script = SwitchScript(self._lua, process, "child")
            try:
                results.append(work(script))
            finally:
                script.script.close()

        child = controller.spawn(f"switch job {alloc.job.id}", live, controller.sim.latency(_FORK_US))
        self._lua.children.supervise(child, self.timeout_s)
        return next(iter(results), None)

    def set_up(self, alloc: Allocation, job: Proxy) -> SetupReport | None:
        return self._run(alloc, lambda script: _set_up(script, alloc, job))

    def tear_down(self, alloc: Allocation, job: Proxy, jobinfo: object) -> HookOutcome | None:
        return self._run(
            alloc,
            lambda script: script.call_enforced(
                hooks.JOB_COMPLETE, [job, jobinfo], call_site_of(alloc, jobinfo)
            ),
        )


def _set_up(script: SwitchScript, alloc: Allocation, job: Proxy) -> SetupReport:
    name = hooks.JOB_START.name
    call = script.begin_call(hooks.JOB_START, [job], call_site_of(alloc, None))
    if call is None:
        loaded = script.script.state is not None
        return SetupReport(
            Cause(f"there is no {name}" if loaded else "switch.lua did not load"), failed=not loaded
        )

    def failure(what: str, complaint: str = "", needs_teardown: bool = False, code: int = -1) -> SetupReport:
        if complaint:
            script.log.error(f"switch/lua: {name}(): {complaint}")
        call.finish(code, f"It {what}: a failure, {'and a' if needs_teardown else 'with no'} teardown.")
        return SetupReport(Cause(f"{name} {what}", call.id), True, needs_teardown)

    code, info = call.results
    if call.exit_status is not None:
        return failure(
            "exited", f"bad setup response for JobId={alloc.job.id}, exit status {call.exit_status}", True
        )
    if call.code:
        return failure(f"raised: {call.message}", code=call.code)
    if code.number is None:
        return failure("returned no number", "non-numeric return code")
    if code.integer:
        return failure(f"returned {code_with_name(code.integer)}", code=code.integer)
    if info.type == "nil":
        call.finish(0, "Success without a jobinfo: the job is not managed, and no teardown follows.")
        return SetupReport(Cause(f"{name} declined the job", call.id))
    jobinfo, complaint = read_info_table(info)
    if complaint:
        return failure("returned a jobinfo that Slurm cannot keep", complaint, True)
    call.finish(0, "Success. The jobinfo is saved with the job.", as_payload(jobinfo))
    return SetupReport(Cause(f"{name} succeeded", call.id), jobinfo=jobinfo)


def read_info_table(value: LuaValue) -> tuple[object, str]:
    """The table as data, or why Slurm refuses it."""
    try:
        data = to_data(value)
    except TooManyEntries:
        return None, _TOO_LARGE
    except ConversionError:
        return None, "failed to parse return"
    if value.type != "table":
        return None, "failed to parse return"
    return (None, _TOO_LARGE) if _entries(data) > _MOST_ENTRIES else (data, "")


def _entries(data: object) -> int:
    items = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return sum(1 + _entries(item) for item in items)
