"""Holds cluster time back to a multiple of real time, for watching."""

from time import monotonic

from workbench.sim import SECOND

_LAG_S = 0.25  # A run that has fallen behind by more does not rush to catch up.


class SpeedLimit:
    def __init__(self, speed: float) -> None:
        self.speed = speed  # 0 is as fast as possible.
        self._real_s = 0.0
        self._cluster_us = 0

    def restart(self, now_us: int) -> None:
        self._real_s, self._cluster_us = monotonic(), now_us

    @property
    def allowed_us(self) -> int:
        return self._cluster_us + int((monotonic() - self._real_s) * self.speed * SECOND)

    def seconds_until(self, time_us: int) -> float:
        if self.speed <= 0:
            return 0
        wait_s = (time_us - self.allowed_us) / self.speed / SECOND
        if wait_s < -_LAG_S:
            self.restart(time_us)
        return max(wait_s, 0)
