"""Slows a run down so that the user can watch it."""

from time import monotonic

from workbench.sim import SECOND

_MAX_LAG_S = 0.25  # A run that has fallen further behind than this does not try to catch up.


class SpeedLimit:
    """Limits simulated time to a multiple of real time."""

    def __init__(self, speed: float) -> None:
        self.speed = speed  # 0 is as fast as possible.
        self._start_real_s = 0.0
        self._start_simulated_us = 0

    def restart(self, now_us: int) -> None:
        self._start_real_s, self._start_simulated_us = monotonic(), now_us

    @property
    def allowed_us(self) -> int:
        return self._start_simulated_us + int((monotonic() - self._start_real_s) * self.speed * SECOND)

    def seconds_until(self, time_us: int) -> float:
        if self.speed <= 0:
            return 0
        wait_s = (time_us - self.allowed_us) / self.speed / SECOND
        if wait_s < -_MAX_LAG_S:
            self.restart(time_us)
        return max(wait_s, 0)
