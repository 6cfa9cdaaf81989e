"""Runs the steps of a scenario on a simulated thread."""

from collections.abc import Callable, Iterable

from workbench.cluster.cluster import Cluster
from workbench.engine.loading.plan import RunPlan
from workbench.engine.operator import Operator
from workbench.engine.scenario import expectations
from workbench.engine.scenario.backend import perform_step
from workbench.engine.scenario.expectations import CheckResult
from workbench.engine.scenario.history import RunHistory
from workbench.project.scenario import scenario as steps
from workbench.project.settings import CONTROLLER_HOST
from workbench.sim import MILLISECOND, SECOND, SimThread
from workbench.trace.events import ExpectationChecked
from workbench.util.problems import BadInput

# On a real cluster `until` would poll squeue, so the immediate effects of a change are over when it returns.
_POLL_LAG_US = 50 * MILLISECOND
_RECHECK_US = 600 * SECOND  # How often to check whether an unfinished step can still finish.
_RECHECK_AFTER_HANG_US = 60 * SECOND
_LONGEST_STEP_US = 30 * 86_400 * SECOND


def microseconds(seconds: float) -> int:
    return round(seconds * SECOND)


class ScenarioRunner:
    """Runs the steps of a scenario in order, and records whether each expectation was met.

    It is the `Backend` of the simulated cluster.
    """

    def __init__(
        self,
        plan: RunPlan,
        cluster: Cluster,
        operator: Operator,
        history: RunHistory,
        *,
        check_expectations: bool,
    ) -> None:
        self.line: int | None = None  # The line of the current step.
        self.steps_started = 0
        self.awaits_idle = False
        self._plan = plan
        self._cluster = cluster
        self._sim = cluster.sim
        self._operator = operator
        self._history = history
        self._check_expectations = check_expectations
        self._awaited: Callable[[], bool] | None = None
        self.thread = self._sim.spawn("scenario", CONTROLLER_HOST, self._run_steps)

    def poll(self) -> None:
        """Resume the scenario if its wait is over. Call it between threads, where the state is consistent."""
        if self._awaited and self._awaited():
            self.resume()

    def resume(self) -> None:
        self._awaited = None
        self.awaits_idle = False
        self._sim.wake(self.thread)

    def _run_steps(self) -> None:
        self._join(self._sim.spawn("boot", CONTROLLER_HOST, self._cluster.start))
        self._operator.mark_booted()
        for step in self._plan.scenario.steps:
            self.line = step.line
            self.steps_started += 1
            if isinstance(step, steps.ActionStep):
                perform_step(self, step)
            elif self._check_expectations:
                self._record(step, self._check(step))
        self.line = None

    def sleep(self, step: steps.SleepStep) -> None:
        self._sim.sleep(microseconds(step.sleep), "a `sleep` step")

    def wait_until_idle(self, step: steps.UntilIdleStep) -> None:
        self.awaits_idle = True
        self._sim.suspend("the cluster to be idle")
        # A generated scenario only demonstrates the hooks, so a busy cluster does not fail it.
        if self._plan.setup.scenario not in self._plan.setup.generated_files:
            idle = self._cluster.is_idle()
            self._record(step, [CheckResult(idle, "the cluster to become idle", "it stays busy")])

    def restart_controller(self, *, crash: bool) -> None:
        self._join(self._operator.spawn("restart", lambda: self._cluster.restart(crash=crash)))

    def copy_file(self, step: steps.CopyStep) -> None:
        content = self._plan.copy_sources[step.copy.source]
        self._cluster.machines.replace_project_file(step.copy.target, content)

    def _check(self, step: steps.ExpectationStep) -> Iterable[CheckResult]:
        history = self._history.update()
        match step:
            case steps.LogHas() | steps.LogLacks() | steps.LogCount():
                return expectations.check_log(step, history.log_lines())
            case steps.ExpectCall():
                return [expectations.check_calls(step.expect_call, history)]
            case steps.ExpectFinding():
                return [expectations.check_findings(step.expect_finding, history.findings())]
            case steps.ExpectNoFindings():
                return [expectations.check_no_findings(history.findings())]

    def _record(self, step: steps.ScenarioStep, results: Iterable[CheckResult]) -> None:
        if self._check_expectations:
            for ok, expected, actual in results:
                file = self._plan.setup.scenario
                self._sim.record(ExpectationChecked(file, step.line, ok, expected, "" if ok else actual))

    def run_command(self, step: steps.CommandStep) -> None:
        command = self._operator.prepare_command(step.run, step.user, "scenario")

        def run_and_check() -> None:
            known = len(self._history.update().rejection_reasons)
            result = command()
            reasons = self._history.update().rejection_reasons[known:]
            self._record(step, expectations.check_command(step, result, reasons))

        thread = self._operator.spawn("shell", run_and_check)
        start_us = self._sim.now_us
        if not step.background and not self._join(thread):
            waited_s = (self._sim.now_us - start_us) // SECOND
            actual = f"after {waited_s} s it was still waiting for {thread.waiting_for or 'a response'}"
            self._record(step, [CheckResult(False, f"`{step.run}` to exit", actual)])

    def _join(self, thread: SimThread) -> bool:
        """Wait for a thread to end. Return False if it never will, for example because a daemon hangs."""
        start_us = self._sim.now_us
        jobs_stuck = self._history.update().all_jobs_stuck()
        while not self._wait_until(
            lambda: thread.done, _RECHECK_AFTER_HANG_US if jobs_stuck else _RECHECK_US, thread.name
        ):
            waited_us = self._sim.now_us - start_us
            stalled = self._history.update().hung_calls or self._cluster.is_idle()
            if (stalled and thread.due_us is None) or waited_us >= _LONGEST_STEP_US:
                return False
        return True

    def wait_for_job(self, step: steps.UntilStep) -> None:
        condition = step.until
        seen = None

        def reached() -> bool:
            nonlocal seen
            seen = self._history.update().jobs.get(condition.job)
            return expectations.job_matches(condition, seen)

        waited = not reached() and self._wait_until(
            reached, microseconds(condition.within), f"job {condition.job} to be {condition.state}"
        )
        self._record(step, [expectations.check_job(condition, seen)])
        if waited:
            self._sim.sleep(_POLL_LAG_US, "squeue")

    def _wait_until(self, condition: Callable[[], bool], timeout_us: int, waiting_for: str) -> bool:
        self._awaited = condition
        self._sim.sleep(timeout_us, waiting_for)
        met, self._awaited = self._awaited is None, None
        return met

    def fail_node(self, step: steps.FailNodeStep) -> None:
        try:
            self._operator.prepare_node_failure(step.fail_node)()
        except BadInput as error:
            self._record(step, [CheckResult(False, f"node {step.fail_node} to fail", str(error))])
