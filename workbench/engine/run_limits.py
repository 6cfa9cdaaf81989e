"""Decides when a run has gone on for too long.

The limits do not depend on real time, so a replay stops at the same step.
"""

from workbench.engine.scenario.history import RunHistory
from workbench.sim import SECOND, Sim
from workbench.util.input_limits import MAX_DAYS

DAY_US = 86_400 * SECOND
MAX_EVENTS = 5_000_000
# Jobs that submit more jobs always look like progress. This many are allowed beyond those of the steps.
MAX_SCRIPT_SUBMISSIONS = 1_000
_SUBMISSIONS_PER_STEP = 2
# "Work" counts the events, thread switches and Lua lines since a job, task or scenario step last progressed.
# For MAX_WORK, an ended hook of a daemon and a new day also count as progress, since MAX_DAYS bounds those.
MAX_WORK = 150_000
_MAX_WORK_TO_SETTLE = 50_000
_MAX_WORK_IN_A_LOOP = 2_000
_MAX_US_TO_SETTLE = 30 * DAY_US
_MAX_US_AFTER_A_HANG = 90 * SECOND
_LINE_LIMITS_IN_MAX_WORK = 10
_STEPS_BETWEEN_CHECKS = 1_000


class RunLimits:
    """Measures the size and the progress of a run, and compares them with the limits."""

    def __init__(self, sim: Sim, history: RunHistory, line_limit: int, step_count: int) -> None:
        self._sim = sim
        self._history = history
        self._work_per_line = MAX_WORK / (_LINE_LIMITS_IN_MAX_WORK * max(line_limit, 1_000_000))
        self._switches = 0
        self._next_check_step = 0
        self._progress = -1
        self._work_at_progress = 0.0
        self._work_since_progress = 0.0
        self._daemon_calls_and_day = (0, 0)
        self._work_while_stalled = self._work_at_stall = 0.0
        self._last_progress_us = 0
        self._allowed_submissions = MAX_SCRIPT_SUBMISSIONS + _SUBMISSIONS_PER_STEP * step_count
        self._submissions = 0

    def count_thread_switch(self) -> None:
        self._switches += 1
        if self._sim.step >= self._next_check_step:
            self._next_check_step = self._sim.step + _STEPS_BETWEEN_CHECKS
            if self._history.update().progress != self._progress:
                self._progress = self._history.progress
                self._work_at_progress = self._work()
            self._work_since_progress = self._work() - self._work_at_progress
            calls_and_day = (self._history.daemon_calls, self._sim.now_us // DAY_US)
            if calls_and_day != self._daemon_calls_and_day:
                self._daemon_calls_and_day, self._work_at_stall = calls_and_day, self._work()
            self._work_while_stalled = min(self._work_since_progress, self._work() - self._work_at_stall)
            self._submissions = len(self._history.submissions)

    def note_progress(self) -> None:
        """Record that a scenario step has started or ended, or that an action was performed."""
        self._last_progress_us = self._sim.now_us
        self._work_at_progress = self._work()
        self._work_since_progress = self._work_while_stalled = 0

    def exceeded_limit(self, next_us: int) -> str:
        """Return why the run must stop before `next_us`, as a clause, or "" if it may continue."""
        if len(self._sim.events) > MAX_EVENTS:
            return f"it exceeded the limit of {MAX_EVENTS:,} events"
        if self._submissions > self._allowed_submissions:
            return f"its scripts submitted more than {MAX_SCRIPT_SUBMISSIONS:,} jobs"
        if self._work_while_stalled > MAX_WORK:
            return f"no job made progress during {MAX_WORK:,} events and thread switches"
        if next_us > MAX_DAYS * DAY_US:
            return f"it would last more than {MAX_DAYS} days of simulated time"
        return ""

    def will_never_be_idle(self, next_us: int) -> bool:
        history = self._history.update()
        quiet_us = next_us - max(history.last_change_us, self._last_progress_us)
        if quiet_us > _MAX_US_AFTER_A_HANG and history.all_jobs_stuck():
            return True
        allowed = _MAX_WORK_IN_A_LOOP if history.looping_jobs or history.hung_calls else _MAX_WORK_TO_SETTLE
        return self._work_since_progress > allowed or next_us - self._last_progress_us > _MAX_US_TO_SETTLE

    def _work(self) -> float:
        return len(self._sim.events) + self._switches + self._sim.step * self._work_per_line
