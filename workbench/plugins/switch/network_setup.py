"""Tracks each job's network setup and teardown in slurmctld, including deadlines and retries."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from workbench.cluster.model.job import Allocation
from workbench.cluster.slurmctld import lifecycle
from workbench.cluster.slurmctld.controller import Controller
from workbench.lua.runtime.values import Proxy
from workbench.plugins.common.hook_results import HookOutcome
from workbench.plugins.common.job_info import job_info
from workbench.plugins.switch import hooks
from workbench.plugins.switch.child_processes import SetupReport, SwitchChildProcesses
from workbench.plugins.switch.script import EAGAIN, SwitchScript, call_site_of
from workbench.sim import SECOND, ThreadGroup
from workbench.slurm.states import JobReason, JobState
from workbench.trace.events import CallDropped, Cause

_HOLDER = "switch"
_SETUP_LOG_PREFIX = f"switch/lua: {hooks.JOB_START.name}():"
_TEARDOWN_LOG_PREFIX = f"switch/lua: {hooks.JOB_COMPLETE.name}():"
_CHECK_PERIOD_US = 30 * SECOND


class NetworkSetup(Struct, eq=False):
    """The saved state of one allocation's network. It is deleted when nothing is left to do."""

    allocation: Allocation
    # "waiting" means that the job ended while its setup was still running.
    state: Literal["starting", "waiting", "managed", "abandoned", "tearing down", "retry due"] = "starting"
    jobinfo: object = None
    deadline: int = 0
    retries: int = 0
    calls: int = 0  # Counts the calls, so that a late result from an earlier call can be recognised.


def _drain(controller: Controller, alloc: Allocation, log_message: str, cause: Cause) -> None:
    controller.log.error(log_message)
    if controller.conf.options("SlurmctldParameters").get("switch_drain_on_failure", "").lower() == "no":
        return
    for share in alloc.by_node.values():
        controller.drain(share.node, "Switch job complete failed", cause)
    controller.log.error(f"{alloc.job.label} drained {alloc.nodes} after a failed switch teardown")


def abandon_teardowns(controller: Controller, saved: dict[Allocation, NetworkSetup]) -> None:
    """Drain the nodes of unfinished teardowns, after slurmctld has restarted without the plugin."""
    for alloc in [alloc for alloc in saved if _HOLDER in alloc.held_by]:
        cause = Cause("its teardown had not finished, and switch/lua is no longer configured")
        _drain(controller, alloc, f"{alloc.job.label} had unresolved switch cleanup", cause)
        lifecycle.release_held_nodes(controller, alloc, _HOLDER)
    saved.clear()


class NetworkSetups:
    """Runs the setups and teardowns. It is created from the saved state whenever slurmctld starts."""

    def __init__(
        self,
        controller: Controller,
        saved: dict[Allocation, NetworkSetup],
        script: SwitchScript,
        children: SwitchChildProcesses,
        retries: int,
    ) -> None:
        self._controller = controller
        self._saved = saved
        self._script = script
        self._children = children
        self._retries = retries
        delay = controller.conf.options("SwitchParameters").get("workbench_report_delay", "")
        self._report_delay_us = int(delay) * SECOND if delay.isascii() and delay.isdecimal() else 0
        self._threads = ThreadGroup(controller.sim)

    @property
    def busy(self) -> bool:
        return self._threads.busy or bool(self._saved)

    def resume(self) -> None:
        """After a restart, repeat each interrupted setup, and each interrupted teardown that holds nodes."""
        for setup in list(self._saved.values()):
            if setup.state == "starting":
                self.start(setup)
            elif _HOLDER in setup.allocation.held_by:
                self._begin_teardown(setup, hold=True)
            elif setup.state == "tearing down":
                del self._saved[setup.allocation]
        self._controller.spawn("slurmctld switch checks", self._check_periodically)

    def _spawn(self, setup: NetworkSetup, body: Callable[[], None]) -> None:
        setup.deadline, setup.calls = self._controller.now + self._children.timeout_s, setup.calls + 1
        self._threads.add(self._controller.spawn(f"slurmctld switch of job {setup.allocation.job.id}", body))

    def start(self, setup: NetworkSetup) -> None:
        controller, alloc = self._controller, setup.allocation
        self._saved[alloc] = setup
        lifecycle.begin_preparation(alloc.job)
        job = job_info(controller, alloc.job)

        @self._script.script.lua.pending_results()
        def set_up() -> None:
            report = self._children.set_up(alloc, job)
            if report is None:
                controller.log.info(f"{_SETUP_LOG_PREFIX} setup of JobId={alloc.job.id} was cut off")
                return
            controller.sim.sleep(self._report_delay_us, "its delayed report")
            with controller.lock:
                awaited = self._saved.get(alloc) is setup and setup.state in ("starting", "waiting")
                if awaited:
                    self._apply_setup_report(setup, report)
            if not awaited:
                self._undo_late_setup(alloc, job, report)

        self._spawn(setup, set_up)

    def _apply_setup_report(
        self, setup: NetworkSetup, report: SetupReport, description: str = "switch setup failed"
    ) -> None:
        controller, alloc, job = self._controller, setup.allocation, setup.allocation.job
        was_waiting, setup.jobinfo = setup.state == "waiting", report.jobinfo
        setup.state = "abandoned" if report.jobinfo is None else "managed"
        if report.jobinfo is None and not report.needs_teardown:
            self._forget(setup)
        elif was_waiting:
            self._begin_teardown(setup, hold=True)
        if was_waiting:
            return
        if report.failed and job.requeueable:
            lifecycle.requeue(controller, job, report.cause)
            controller.set_reason(job, job.reason, report.cause, description)
        elif report.failed:
            lifecycle.finish_job(
                controller, job, JobState.CANCELLED, report.cause, JobReason.SYSTEM_FAILURE, description
            )
        lifecycle.end_preparation(controller, alloc.job, report.cause)

    def _undo_late_setup(self, alloc: Allocation, job: Proxy, report: SetupReport) -> None:
        controller = self._controller
        if report.cause.call is not None:
            controller.sim.record(
                CallDropped(
                    report.cause.call,
                    "The setup reported its result after the deadline, so Slurm undoes it (UNDO).",
                )
            )
        if report.jobinfo is None and not report.needs_teardown:
            return
        outcome = self._children.tear_down(alloc, job, report.jobinfo)
        late_setup = f"the late setup of JobId={alloc.job.id}"
        if outcome is None:
            controller.log.error(f"{_TEARDOWN_LOG_PREFIX} teardown of {late_setup} was cut off")
        elif outcome.code:
            status = 1 if outcome.code < 0 else outcome.code
            controller.log.error(
                f"{_TEARDOWN_LOG_PREFIX} teardown of {late_setup} failed, exit status {status}"
            )
        else:
            controller.log.info(f"{_TEARDOWN_LOG_PREFIX} tore down {late_setup}")

    def deallocating(self, setup: NetworkSetup) -> None:
        if setup.state == "starting":
            setup.state = "waiting"
            lifecycle.hold_nodes(setup.allocation, _HOLDER)
            lifecycle.cancel_preparation(setup.allocation.job)
        else:
            self._begin_teardown(setup, self._script.blocks_nodes or self._synchronous)

    @property
    def _synchronous(self) -> bool:
        state = self._script.script.state
        return state is not None and state.finds(hooks.COMPLETE_SYNC)

    def _begin_teardown(self, setup: NetworkSetup, hold: bool) -> None:
        setup.retries = self._retries
        if hold:
            lifecycle.hold_nodes(setup.allocation, _HOLDER)
        self._try_teardown(setup)

    def _try_teardown(self, setup: NetworkSetup) -> None:
        controller, alloc = self._controller, setup.allocation
        setup.state = "tearing down"
        job, call = job_info(controller, alloc.job), setup.calls + 1

        def tear_down() -> None:
            if self._synchronous:
                with controller.lock:
                    site = call_site_of(alloc, setup.jobinfo, locked=True)
                    self._apply_teardown_result(
                        setup, self._script.call_enforced(hooks.COMPLETE_SYNC, [job, setup.jobinfo], site)
                    )
            elif outcome := self._children.tear_down(alloc, job, setup.jobinfo):
                with controller.lock:
                    if alloc in self._saved and setup.calls == call:
                        self._apply_teardown_result(setup, outcome)
            else:
                controller.log.info(f"{_TEARDOWN_LOG_PREFIX} teardown of JobId={alloc.job.id} was cut off")

        self._spawn(setup, tear_down)

    def _apply_teardown_result(self, setup: NetworkSetup, outcome: HookOutcome) -> None:
        controller, alloc, label = self._controller, setup.allocation, setup.allocation.job.label
        if outcome.code == EAGAIN and _HOLDER in setup.allocation.held_by:
            if setup.retries:
                setup.state, setup.retries = "retry due", setup.retries - 1
                return
            log_message = f"{label} switch teardown still not done after {self._retries} retries"
            _drain(controller, alloc, log_message, outcome.cause)
        elif outcome.code:
            _drain(controller, alloc, f"switch teardown failed for {label}", outcome.cause)
        self._forget(setup)

    def _forget(self, setup: NetworkSetup) -> None:
        del self._saved[setup.allocation]
        if _HOLDER in setup.allocation.held_by:
            lifecycle.release_held_nodes(self._controller, setup.allocation, _HOLDER)

    def _check_periodically(self) -> None:
        """Handle expired deadlines and due retries. slurmctld does so only in this periodic check."""
        controller = self._controller
        while True:
            controller.sim.sleep(_CHECK_PERIOD_US, "its next check")
            with controller.lock:
                for setup in list(self._saved.values()):
                    self._check(setup)

    def _check(self, setup: NetworkSetup) -> None:
        timeout_s = self._children.timeout_s
        overdue = timeout_s and self._controller.now >= setup.deadline
        if setup.state == "retry due":
            self._try_teardown(setup)
        elif overdue and setup.state in ("starting", "waiting"):
            cause = Cause(f"{hooks.JOB_START.name} did not return a result within {timeout_s} s")
            self._apply_setup_report(
                setup, SetupReport(cause, failed=True, needs_teardown=True), "switch setup timed out"
            )
        elif overdue and setup.state == "tearing down":
            cause = Cause(f"{hooks.JOB_COMPLETE.name} did not return a result within {timeout_s} s")
            log_message = (
                f"{setup.allocation.job.label} switch completion did not report within {timeout_s} seconds"
            )
            _drain(self._controller, setup.allocation, log_message, cause)
            self._forget(setup)
