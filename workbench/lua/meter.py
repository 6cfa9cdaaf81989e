"""Counts the lines of one call or top level, charges its time, and ends its spinning."""

from collections.abc import Callable
from typing import NoReturn

from workbench.sim import MILLISECOND, SECOND, Sim

_LINES_PER_US = 10
_DEADLINE_LINES = 250  # Slurm reads its deadline every 1,000 instructions.
_CHARGE_LINES = 20_000
_CALL_US = 50
# Toward the limit of lines, a call of the machine counts as so many: any one, and one that repeats the last.
_CONTACT_WEIGHT, _REPEAT_WEIGHT = 10, 100
# A loop that polls gets a leap in time after so many polls or lines. The leaps grow to a second.
_POLLS_PER_LEAP, _LINES_PER_LEAP = 50, 5000
_POLLING_LIMIT_US = 3600 * SECOND
_POLLING_LINES_FACTOR = 10
_WAIT_LIMIT, _LONG_WAIT_LIMIT, _LONG_US = 10_000, 100, 24 * 3600 * SECOND


class Meter:
    """Its decisions follow from the script's lines and calls alone, so a debugger changes none of them."""

    def __init__(
        self, sim: Sim, line_limit: int, deadline_us: int | None, hang: Callable[[str], NoReturn]
    ) -> None:
        self.lines = 0
        self.timed_out = False
        self.extra_us = 0  # A slowdown that the user asked for and that is still to pass.
        self._sim = sim
        self._line_limit = line_limit
        self._deadline_us = deadline_us
        self._hang = hang
        self._interval = min(_CHARGE_LINES, line_limit) if deadline_us is None else _DEADLINE_LINES
        self._read_at = self._interval
        self._started_us = sim.now_us
        self._charged = self._weight = self._waits = 0
        self._contact_at = self._leap_at = self._polls = self._leapt_us = self._timed_out_at = 0
        self._last_contact: object = None

    def count(self, lines: int) -> None:
        self.lines += lines
        self._sim.step += lines

    @property
    def budget(self) -> int:
        """How many lines may run before the next look."""
        return max(1, min(self._read_at - self.lines, self._sim.alarm_step - self._sim.step))

    def at_line(self) -> bool:
        """Whether Slurm's hook raises "timed out" here."""
        slowed = self.slow_down()
        if self.lines >= self._read_at:
            self._read_at = self.lines + self._interval
            if self.lines - self._charged >= _CHARGE_LINES:
                self._charge()
            self._end_spin()
        elif not slowed:
            return False
        if self._deadline_us is None or self._sim.now_us < self._deadline_us:
            return False
        if not self.timed_out:
            self.timed_out, self._timed_out_at = True, self.lines
        return True

    def slow_down(self) -> bool:
        slowed = self.extra_us > 0
        while self.extra_us:
            extra_us, self.extra_us = self.extra_us, 0
            self._sim.sleep(extra_us, "a slowdown")
        return slowed

    def before_contact(self) -> None:
        """The script turns to its machine. If it has done little else for long, it waits for a change."""
        if self.lines + self._weight < self._line_limit:
            self._leap_at = self.lines
            return
        self._polls += 1
        if self._polls < _POLLS_PER_LEAP and self.lines - self._leap_at < _LINES_PER_LEAP:
            return
        self._polls, self._leap_at = 0, self.lines
        if self._leapt_us >= _POLLING_LIMIT_US or self.lines >= self._line_limit * _POLLING_LINES_FACTOR:
            self._give_up("it keeps polling for something that does not come")
        leap_us = min(max(MILLISECOND, self._leapt_us // 16), SECOND - self._sim.now_us % SECOND)
        if self._deadline_us is not None and not self.timed_out:
            leap_us = max(0, min(leap_us, self._deadline_us - self._sim.now_us))
        self._leapt_us += leap_us
        self._sim.sleep(leap_us, "its loop")

    def after_contact(self, contact: object, waited: bool) -> None:
        self._weight += _REPEAT_WEIGHT if contact == self._last_contact else _CONTACT_WEIGHT
        self._last_contact, self._contact_at = contact, self.lines
        if waited:
            self._waits += 1
            long_over = self._sim.now_us - self._started_us >= _LONG_US
            if self._waits >= (_LONG_WAIT_LIMIT if long_over else _WAIT_LIMIT):
                self._give_up(f"it has waited {self._waits:,} times in a loop")
        if self.slow_down():
            self._read_at = self.lines + 1

    def finish(self, base_us: int = _CALL_US) -> None:
        self._charge(base_us)
        self.slow_down()

    def _charge(self, base_us: int = 0) -> None:
        duration_us, self._charged = base_us + (self.lines - self._charged) // _LINES_PER_US, self.lines
        if duration_us and self._sim.in_thread:
            self._sim.sleep(duration_us)

    def _end_spin(self) -> None:
        if self.timed_out:
            if self.lines - self._timed_out_at >= self._line_limit:
                self._hang("it catches every timeout and goes on")
        elif self.lines - self._contact_at >= self._line_limit:
            self._give_up(f"it ran {self._line_limit:,} lines without a pause")

    def _give_up(self, why: str) -> None:
        if self.timed_out:
            self._hang("it catches every timeout and goes on")
        if self._deadline_us is None:
            self._hang(why)
        self._sim.sleep(max(0, self._deadline_us - self._sim.now_us), "its deadline")
