"""Counts the lines of one call or top level, charges its time, and ends its spinning."""

from collections.abc import Callable
from typing import NoReturn

from workbench.sim import MILLISECOND, SECOND, Sim

_LINES_PER_US = 10
_DEADLINE_LINES = 250  # Slurm reads its deadline every 1,000 instructions.
_CHARGE_LINES = 20_000
_CALL_US = 50
# Work is counted in lines. A call of the machine counts as so many: any one, and one that polls.
_CONTACT_WORK, _POLL_WORK = 10, 100
# A loop that polls gets a leap in time after so much work. The leaps grow to a second.
_WORK_PER_LEAP = 5_000
_POLLING_LIMIT_US = 3600 * SECOND
_POLLING_WORK_FACTOR = 10
_WAIT_LIMIT, _LONG_WAIT_LIMIT, _LONG_US = 10_000, 100, 24 * 3600 * SECOND
_LEAST_PATIENCE = 10_000


class Patience:
    """How much work a hook may do before it is taken to spin, or to wait by polling.

    Its calls in a run share this. One that has looped once will again, maybe on a thousand nodes, so
    the later ones get less.
    """

    def __init__(self, lines: int) -> None:
        self.full = self.spinning = self.polling = lines
        self.worn = min(lines, max(lines // 20, _LEAST_PATIENCE))
        self.flooded_log = False


class Meter:
    """Its decisions follow from the script's lines and calls alone, so a debugger changes none of them.

    The time of lines is charged in one piece, once someone could tell. Until then no other thread runs.
    """

    def __init__(
        self, sim: Sim, patience: Patience, deadline_us: int | None, hang: Callable[[str, bool], NoReturn]
    ) -> None:
        self.lines = 0
        self.timed_out = False
        self.cut_short = ""  # Why the rest of the time until its deadline was skipped.
        self.line_limit = False  # It was skipped because the call ran too many lines.
        self.extra_us = 0  # A slowdown that the user asked for and that is still to pass.
        self._sim = sim
        self.patience = patience
        self._deadline_us = deadline_us
        self._hang = hang
        self._interval = min(_CHARGE_LINES, patience.full) if deadline_us is None else _DEADLINE_LINES
        self._read_at = self._interval
        self._started_us = sim.now_us
        self._contact_work = self._waits = self._leapt_us = 0
        self._charged = self._contact_at = self._timed_out_at = 0  # In lines.
        self._polled_at = self._waited_at = self._leap_at = 0  # In work.

    def count(self, lines: int) -> None:
        self.lines += lines
        self._sim.step += lines

    @property
    def budget(self) -> int:
        """How many lines may run before the next look."""
        return max(1, min(self._read_at - self.lines, self._sim.alarm_step - self._sim.step))

    @property
    def _work(self) -> int:
        return self.lines + self._contact_work

    @property
    def _owed_us(self) -> int:
        return (self.lines - self._charged) // _LINES_PER_US

    def at_line(self) -> bool:
        """Whether Slurm's hook raises "timed out" here."""
        slowed = self._slow_down()
        if self.lines >= self._read_at:
            self._read_at = self.lines + self._interval
            self._end_spin()
        elif not slowed:
            return False
        if self._deadline_us is None or self._sim.now_us + self._owed_us < self._deadline_us:
            return False
        if not self.timed_out:
            self._charge()
            self.timed_out, self._timed_out_at = True, self.lines
        return True

    def before_contact(self) -> None:
        """The script turns to its machine."""
        if self.lines - self._contact_at >= _CHARGE_LINES:
            self._charge()
        self._contact_at = self.lines

    def after_contact(self, polled: bool, waited: bool) -> None:
        """It `polled` if it asked for something that time or another thread can change."""
        self._contact_work += _POLL_WORK if polled else _CONTACT_WORK
        if waited:
            self._count_wait()
        elif polled:
            self._count_poll()
        if self._slow_down():
            self._read_at = self.lines + 1

    def finish(self, base_us: int = _CALL_US) -> None:
        self._charge(base_us)
        self._slow_down()

    def _slow_down(self) -> bool:
        slowed = self.extra_us > 0
        while self.extra_us:
            extra_us, self.extra_us = self.extra_us, 0
            self._sim.sleep(extra_us, "a slowdown")
        return slowed

    def _charge(self, base_us: int = 0) -> None:
        duration_us, self._charged = base_us + self._owed_us, self.lines
        if duration_us and self._sim.in_thread:
            self._sim.sleep(duration_us)

    def _count_wait(self) -> None:
        self._polled_at = self._waited_at = self._work
        self._waits += 1
        long_over = self._sim.now_us - self._started_us >= _LONG_US
        if self._waits >= (_LONG_WAIT_LIMIT if long_over else _WAIT_LIMIT):
            self._give_up(f"it waited {self._waits:,} times")
        elif self._work >= self.patience.full * _POLLING_WORK_FACTOR:
            self._give_up(f"it ran {self.lines:,} lines", line_limit=True)

    def _count_poll(self) -> None:
        """A script that has done little else for long waits for a change, so time leaps."""
        work = self._polled_at = self._work
        if work - self._waited_at < self.patience.polling:
            self._leap_at = work
            return
        if work - self._leap_at < _WORK_PER_LEAP:
            return
        self.patience.polling, self._leap_at = self.patience.worn, work
        if self._leapt_us >= _POLLING_LIMIT_US:
            self._give_up("it polled for an hour")
        elif self.lines >= self.patience.full * _POLLING_WORK_FACTOR:
            self._give_up(f"it polled through {self.lines:,} lines", line_limit=True)
        leap_us = min(max(MILLISECOND, self._leapt_us // 16), SECOND - self._sim.now_us % SECOND)
        if self._deadline_us is not None and not self.timed_out:
            leap_us = max(0, min(leap_us, self._deadline_us - self._sim.now_us))
        self._leapt_us += leap_us
        self._charged = self.lines  # The leap stands for their time too.
        self._sim.sleep(leap_us, "its loop")

    def _end_spin(self) -> None:
        done = self.lines - self._timed_out_at if self.timed_out else self._work - self._polled_at
        if done >= self.patience.spinning:
            self.patience.spinning = self.patience.worn
            self._give_up(f"it ran {self.lines:,} lines", line_limit=True)

    def _give_up(self, why: str, line_limit: bool = False) -> None:
        if self.timed_out:
            self._hang("it catches every timeout and goes on", False)
        if self._deadline_us is None:
            self._hang(why, line_limit)
        self.cut_short, self.line_limit, self._charged = why, line_limit, self.lines
        self._sim.sleep(max(0, self._deadline_us - self._sim.now_us), "its deadline")
