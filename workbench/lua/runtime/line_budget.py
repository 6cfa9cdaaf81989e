"""Counts the lines of one call or top level, charges simulated time for them, and stops infinite loops."""

from collections.abc import Callable
from typing import Literal, NoReturn

from msgspec import Struct

from workbench.sim import MILLISECOND, SECOND, Sim

_LINES_PER_US = 10
# Slurm checks the deadline every 1,000 VM instructions. Counting them is slow, so they are estimated from the
# lines, and counted only after something that cannot be interrupted has outlasted the deadline.
DEADLINE_INSTRUCTIONS, _INSTRUCTIONS_PER_LINE = 1000, 4
_DEADLINE_LINES = DEADLINE_INSTRUCTIONS // _INSTRUCTIONS_PER_LINE
_CHARGE_LINES = 20_000
# Work is measured in lines. A host call (to a file, a command, the clock or the `slurm` table) counts as this
# many lines, and as more if it polls.
_HOST_CALL_WORK, _POLL_WORK = 10, 100
# In a polling loop, time skips ahead after this much work. The skips grow up to one second.
_WORK_PER_SKIP = 5_000
_POLLING_LIMIT_US = 3600 * SECOND
_POLLING_WORK_FACTOR = 10
_WAIT_LIMIT, _LONG_WAIT_LIMIT, _DAY_US = 10_000, 100, 24 * 3600 * SECOND
_MIN_REDUCED_LIMIT = 10_000


class LoopLimits:
    """How much work a hook may do before it is treated as an infinite loop or as a polling loop.

    All calls of a hook in a run share this. A hook that has looped once will do so again, perhaps on a
    thousand nodes, so later calls get the reduced limit.
    """

    def __init__(self, lines: int) -> None:
        self.configured = self.until_infinite = self.until_polling = lines
        self.reduced = min(lines, max(lines // 20, _MIN_REDUCED_LIMIT))
        self.log_limit_reached = False


class LineBudget(Struct, eq=False):
    """Decides when one call times out, skips time or hangs, from its lines and host calls alone.

    A debugger therefore changes none of these decisions. The time for the lines is charged in one piece, as
    soon as it could be observed. Until then no other thread runs.
    """

    _sim: Sim
    limits: LoopLimits
    _call_deadline_us: int | None
    _hang: Callable[[str, bool], NoReturn]
    lines: int = 0
    timed_out: bool = False
    skip_reason: str = ""  # If the time until the deadline was skipped, this says why.
    line_limit: bool = False  # This is set if the reason was that the call ran too many lines.
    slowdown_us: int = 0  # This is the part of a what-if slowdown that has not been applied yet.
    _deadline_us: int | None = None  # The call's deadline, unless the running coroutine does not have it.
    # Once instructions are counted, Slurm next checks the deadline at this count.
    _instruction_limit: int = 0
    _started_us: int = 0
    _skipped_us: int = 0
    _waits: int = 0
    # These are line counts.
    _interval: int = 0
    _next_check_line: int = 0
    _charged: int = 0
    _host_call_at: int = 0
    _timed_out_at: int = 0
    # These are amounts of work.
    _host_call_work: int = 0
    _polled_at: int = 0
    _waited_at: int = 0
    _skipped_at: int = 0

    def __post_init__(self) -> None:
        self._deadline_us, self._started_us = self._call_deadline_us, self._sim.now_us
        interval = (
            min(_CHARGE_LINES, self.limits.configured) if self._deadline_us is None else _DEADLINE_LINES
        )
        self._interval = self._next_check_line = interval

    def count(self, lines: int) -> None:
        self.lines += lines
        self._sim.step += lines

    @property
    def lines_until_check(self) -> int:
        """The number of lines that may run before the line hook must call Python again."""
        return max(1, min(self._next_check_line - self.lines, self._sim.alarm_step - self._sim.step))

    @property
    def _work(self) -> int:
        return self.lines + self._host_call_work

    @property
    def uncharged_us(self) -> int:
        return (self.lines - self._charged) // _LINES_PER_US

    @property
    def has_deadline(self) -> bool:
        return self._call_deadline_us is not None

    def check_line(self, instructions: int, interruptible: bool) -> Literal["timeout", "count"] | None:
        """Return "timeout" if Slurm's count hook raises "timed out" at this line.

        "count" asks the line hook to count the script's `instructions`. `interruptible` is false in a
        coroutine that does not have Slurm's hook.
        """
        self._deadline_us = self._call_deadline_us if interruptible else None
        if not interruptible and self._is_past(self._call_deadline_us):
            self._instruction_limit = self._instruction_limit or DEADLINE_INSTRUCTIONS
        slowed = self._apply_slowdown()
        if self.lines >= self._next_check_line:
            self._next_check_line = self.lines + self._interval
            self._check_infinite_loop()
        elif not slowed:
            return None
        if not self._is_past(self._deadline_us):
            return None
        if not self.timed_out:
            if instructions < self._instruction_limit and not self.skip_reason:
                self._next_check_line = self.lines + 1
                return "count"
            self._charge()
            self.timed_out, self._timed_out_at = True, self.lines
        return "timeout"

    def _is_past(self, deadline_us: int | None) -> bool:
        return deadline_us is not None and self._sim.now_us + self.uncharged_us >= deadline_us

    def before_host_call(self) -> None:
        """Call this before the script uses a file, a command, the clock or the `slurm` table."""
        if self.lines - self._host_call_at >= _CHARGE_LINES:
            self._charge()
        self._host_call_at = self.lines

    def after_host_call(self, polled: bool, waited: bool) -> None:
        """Count a host call. `polled` means that it read something that time or another thread can change."""
        self._host_call_work += _POLL_WORK if polled else _HOST_CALL_WORK
        if waited:
            self._count_wait()
            # After several waits, the estimate of the instructions so far is too rough to continue exactly.
            if self._waits == 1 and self._is_past(self._deadline_us) and not self._instruction_limit:
                since_check = self.lines * _INSTRUCTIONS_PER_LINE % DEADLINE_INSTRUCTIONS
                self._instruction_limit = DEADLINE_INSTRUCTIONS - since_check
                self._next_check_line = self.lines + 1
        elif polled:
            self._count_poll()
        if self._apply_slowdown():
            self._next_check_line = self.lines + 1

    def finish(self, base_us: int | None) -> None:
        """Let the time pass for the remaining lines and for `base_us`. With None, they take no time."""
        if base_us is not None:
            self._charge(base_us)
        if self.slowdown_us:
            self._apply_slowdown()

    def _apply_slowdown(self) -> bool:
        slowed = self.slowdown_us > 0
        while self.slowdown_us:
            slowdown_us, self.slowdown_us = self.slowdown_us, 0
            self._sim.sleep(slowdown_us, "the end of a what-if slowdown")
        return slowed

    def _charge(self, base_us: int = 0) -> None:
        """Let the simulated time pass for the lines that have run since the last charge."""
        duration_us, self._charged = base_us + self.uncharged_us, self.lines
        if duration_us and self._sim.in_thread:
            self._sim.sleep(duration_us)

    def _count_wait(self) -> None:
        self._polled_at = self._waited_at = self._work
        self._waits += 1
        over_a_day = self._sim.now_us - self._started_us >= _DAY_US
        if self._waits >= (_LONG_WAIT_LIMIT if over_a_day else _WAIT_LIMIT):
            self._stop_loop(f"it waited {self._waits:,} times (for example, for a command)")
        elif self._work >= self.limits.configured * _POLLING_WORK_FACTOR:
            self._stop_loop(f"it ran {self.lines:,} lines", line_limit=True)

    def _count_poll(self) -> None:
        """Count a poll. If the script has polled for long, it is waiting for a change, so skip time ahead."""
        work = self._polled_at = self._work
        if work - self._waited_at < self.limits.until_polling:
            self._skipped_at = work
            return
        if work - self._skipped_at < _WORK_PER_SKIP:
            return
        self.limits.until_polling, self._skipped_at = self.limits.reduced, work
        if self._skipped_us >= _POLLING_LIMIT_US:
            self._stop_loop("it polled for an hour of simulated time")
        elif self.lines >= self.limits.configured * _POLLING_WORK_FACTOR:
            self._stop_loop(f"it ran {self.lines:,} lines while polling", line_limit=True)
        skip_us = min(max(MILLISECOND, self._skipped_us // 16), SECOND - self._sim.now_us % SECOND)
        if self._deadline_us is not None and not self.timed_out:
            skip_us = max(0, min(skip_us, self._deadline_us - self._sim.now_us))
        self._skipped_us += skip_us
        self._charged = self.lines  # The skip includes the time for these lines.
        self._sim.sleep(skip_us, "the next iteration of its polling loop")

    def _check_infinite_loop(self) -> None:
        work = self.lines - self._timed_out_at if self.timed_out else self._work - self._polled_at
        if work >= self.limits.until_infinite:
            self.limits.until_infinite = self.limits.reduced
            self._stop_loop(f"it ran {self.lines:,} lines", line_limit=True)

    def _stop_loop(self, reason: str, line_limit: bool = False) -> None:
        """Skip to the deadline of a call that loops forever, or report a hang if no deadline can end it."""
        if self.timed_out and self._deadline_us is not None:
            self._hang("it catches every timeout error and keeps running", False)
        if self._deadline_us is None:
            self._hang(reason, line_limit)
        self.skip_reason, self.line_limit, self._charged = reason, line_limit, self.lines
        self._sim.sleep(max(0, self._deadline_us - self._sim.now_us), "its deadline")
