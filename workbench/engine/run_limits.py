"""When a run has gone on for too long. The measures are the run's own, so a replay stops at the same step."""

from workbench.engine.scenario.history import RunHistory
from workbench.sim import SECOND, Sim
from workbench.util.input_limits import MAX_DAYS

DAY_US = 86_400 * SECOND
MAX_EVENTS = 5_000_000
# Jobs that submit jobs always move on. So many submissions may come on top of those that steps account for.
MAX_SCRIPT_SUBMISSIONS = 1_000
_SUBMISSIONS_PER_STEP = 2
# Work is events, thread switches and script lines. It counts since a job, task or step last moved on.
MAX_WORK = 150_000
_MAX_WORK_TO_SETTLE = 50_000
_MAX_WORK_IN_A_LOOP = 2_000
_MAX_US_TO_SETTLE = 30 * DAY_US
_MAX_US_AFTER_A_HANG = 90 * SECOND
_SPINS_IN_MAX_WORK = 10
_STEPS_BETWEEN_CHECKS = 1_000


class RunLimits:
    def __init__(self, sim: Sim, history: RunHistory, lines_in_a_spin: int, steps: int) -> None:
        self._sim = sim
        self._history = history
        self._work_of_a_line = MAX_WORK / (_SPINS_IN_MAX_WORK * max(lines_in_a_spin, 1_000_000))
        self._switches = 0
        self._audit_step = 0
        self._progress = -1
        self._work_at_progress = 0.0
        self._work_since = 0.0
        self._renewed_us = 0
        self._allowed_submissions = MAX_SCRIPT_SUBMISSIONS + _SUBMISSIONS_PER_STEP * steps
        self._submissions = 0

    def count_thread_switch(self) -> None:
        self._switches += 1
        if self._sim.step >= self._audit_step:
            self._audit_step = self._sim.step + _STEPS_BETWEEN_CHECKS
            if self._history.update().progress != self._progress:
                self._progress = self._history.progress
                self._work_at_progress = self._work()
            self._work_since = self._work() - self._work_at_progress
            self._submissions = len(self._history.submissions)

    def note_progress(self) -> None:
        """A step of the scenario has begun or ended, or someone has acted."""
        self._renewed_us = self._sim.now_us
        self._work_at_progress = self._work()
        self._work_since = 0

    def exceeded_limit(self, next_us: int) -> str:
        """Which limit ends the run before it goes on to that time, if any."""
        if len(self._sim.events) > MAX_EVENTS:
            return f"it passed the limit of {MAX_EVENTS:,} events"
        if self._submissions > self._allowed_submissions:
            return f"its scripts submitted more than {MAX_SCRIPT_SUBMISSIONS:,} jobs of their own"
        if self._work_since > MAX_WORK:
            return f"no job moved on in {MAX_WORK:,} events and thread switches"
        return f"it would last over {MAX_DAYS} days of cluster time" if next_us > MAX_DAYS * DAY_US else ""

    def will_never_be_idle(self, next_us: int) -> bool:
        history = self._history.update()
        quiet_us = next_us - max(history.last_change_us, self._renewed_us)
        if quiet_us > _MAX_US_AFTER_A_HANG and history.all_jobs_stuck():
            return True
        allowed = _MAX_WORK_IN_A_LOOP if history.looping_jobs or history.hung_calls else _MAX_WORK_TO_SETTLE
        return self._work_since > allowed or next_us - self._renewed_us > _MAX_US_TO_SETTLE

    def _work(self) -> float:
        return len(self._sim.events) + self._switches + self._sim.step * self._work_of_a_line
