"""Plays a scenario's steps, on a simulated thread."""

from collections.abc import Callable, Iterable

from workbench.cluster.cluster import Cluster
from workbench.engine import expectations
from workbench.engine.admin import Admin
from workbench.engine.expectations import Verdict
from workbench.engine.history import History
from workbench.engine.plan import Plan
from workbench.project import scenario as steps
from workbench.project.settings import CONTROLLER_HOST
from workbench.sim import MILLISECOND, SECOND, Thread
from workbench.trace.events import ExpectationChecked
from workbench.trace.problems import BadInput

# On a cluster `until` polls squeue, so what a change sets off at once has happened when it returns.
_POLL_LAG_US = 50 * MILLISECOND
_PATIENCE_US = 600 * SECOND  # How often a step that has not ended is asked whether it still can.
_DOOMED_PATIENCE_US = 60 * SECOND
_LONGEST_STEP_US = 30 * 86_400 * SECOND


def microseconds(seconds: float) -> int:
    return round(seconds * SECOND)


class Director:
    """Runs the steps of a scenario in order, and records whether each expectation was met."""

    def __init__(
        self, plan: Plan, cluster: Cluster, admin: Admin, history: History, *, check_expectations: bool
    ) -> None:
        self.line: int | None = None  # Of the step that is being played.
        self.steps_begun = 0
        self.awaits_idle = False
        self._plan = plan
        self._cluster = cluster
        self._sim = cluster.sim
        self._admin = admin
        self._history = history
        self._check_expectations = check_expectations
        self._awaited: Callable[[], bool] | None = None
        self.thread = self._sim.spawn("scenario", CONTROLLER_HOST, self._play)

    def poll(self) -> None:
        """Call it between threads: a state that one thread sets and undoes could never be seen."""
        if self._awaited and self._awaited():
            self.go_on()

    def go_on(self) -> None:
        self._awaited = None
        self.awaits_idle = False
        self._sim.wake(self.thread)

    def _play(self) -> None:
        self._wait_for(self._sim.spawn("boot", CONTROLLER_HOST, self._cluster.start))
        self._admin.open_doors()
        for step in self._plan.scenario.steps:
            self.line = step.line
            self.steps_begun += 1
            if isinstance(step, steps.ActionStep):
                self._do(step)
            elif self._check_expectations:
                self._record(step, self._test(step))
        self.line = None

    def _do(self, step: steps.ActionStep) -> None:
        match step:
            case steps.Run():
                self._run(step)
            case steps.Sleep():
                self._sim.sleep(microseconds(step.sleep), "a `sleep` step")
            case steps.Until():
                self._until(step)
            case steps.UntilIdle():
                self.awaits_idle = True
                self._sim.suspend("the cluster to be idle")
                if self._plan.setup.scenario not in self._plan.setup.made_up:  # A tour forbids nothing.
                    idle = self._cluster.idle()
                    self._record(step, [Verdict(idle, "the cluster is idle", "it stays busy")])
            case steps.Restart() | steps.Crash():
                crash = isinstance(step, steps.Crash)
                self._wait_for(self._admin.send("restart", lambda: self._cluster.restart(crash=crash)))
            case steps.Copy():
                content = self._plan.setup.files[step.copy.source]
                self._cluster.machines.replace_project_file(step.copy.target, content)
            case steps.FailNode():
                self._fail_node(step)

    def _test(self, step: steps.ExpectationStep) -> Iterable[Verdict]:
        history = self._history.catch_up()
        match step:
            case steps.LogHas():
                return expectations.of_log_order(step.log_has, history)
            case steps.LogLacks():
                return expectations.of_log_counts(((text, 0) for text in step.log_lacks), history)
            case steps.LogCount():
                return expectations.of_log_counts(step.log_count.items(), history)
            case steps.ExpectCall():
                return [expectations.of_calls(step.expect_call, history)]
            case steps.ExpectFinding():
                return [expectations.of_findings(step.expect_finding, history.findings())]
            case steps.ExpectNoFindings():
                return [expectations.of_no_findings(history.findings())]

    def _record(self, step: steps.Step, verdicts: Iterable[Verdict]) -> None:
        if self._check_expectations:
            for ok, expected, actual in verdicts:
                file = self._plan.setup.scenario
                self._sim.record(ExpectationChecked(file, step.line, ok, expected, "" if ok else actual))

    def _run(self, step: steps.Run) -> None:
        command = self._admin.command(step.run, step.user, "scenario")

        def run_and_test() -> None:
            known = len(self._history.catch_up().reasons)
            done = command()
            reasons = self._history.catch_up().reasons[known:]
            self._record(step, expectations.of_command(step, done, reasons))

        thread = self._admin.send("shell", run_and_test)
        began_us = self._sim.now_us
        if not step.background and not self._wait_for(thread):
            waited_s = (self._sim.now_us - began_us) // SECOND
            actual = f"after {waited_s} s it still waits for {thread.waiting_for or 'an answer'}"
            self._record(step, [Verdict(False, f"`{step.run}` exits", actual)])

    def _wait_for(self, errand: Thread) -> bool:
        """A daemon that hangs, or a job that can never start, must not hold up the other steps for ever."""
        began_us = self._sim.now_us
        doomed = self._history.catch_up().only_hangs_are_left()
        while not self._wait(
            lambda: errand.done, _DOOMED_PATIENCE_US if doomed else _PATIENCE_US, errand.name
        ):
            waited_us = self._sim.now_us - began_us
            hopeless = self._history.catch_up().hung or self._cluster.idle()
            if (hopeless and errand.due_us is None) or waited_us >= _LONGEST_STEP_US:
                return False
        return True

    def _until(self, step: steps.Until) -> None:
        goal = step.until
        seen = None

        def reached() -> bool:
            nonlocal seen
            seen = self._history.catch_up().jobs.get(goal.job)
            return expectations.job_is(goal, seen)

        waited = not reached() and self._wait(
            reached, microseconds(goal.within), f"job {goal.job} to be {goal.state}"
        )
        self._record(step, [expectations.of_job(goal, seen)])
        if waited:
            self._sim.sleep(_POLL_LAG_US, "squeue")

    def _wait(self, condition: Callable[[], bool], timeout_us: int, why: str) -> bool:
        self._awaited = condition
        self._sim.sleep(timeout_us, why)
        met, self._awaited = self._awaited is None, None
        return met

    def _fail_node(self, step: steps.FailNode) -> None:
        try:
            self._admin.node_failure(step.fail_node)()
        except BadInput as refusal:
            self._record(step, [Verdict(False, f"{step.fail_node} fails", str(refusal))])
