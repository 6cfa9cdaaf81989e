"""Time limits for scripts that Slurm runs in a child process."""

from collections.abc import Callable

from workbench.sim import NEVER, SECOND, Condition, Sim, SimThread, ThreadKilled
from workbench.trace.events import Place


class ChildSupervisor:
    """Waits for threads that simulate child processes, and kills those that run too long."""

    def __init__(self, sim: Sim, place_of_thread: Callable[[SimThread], Place | None]) -> None:
        self.kill_times_us: dict[SimThread, int] = {}
        self.killed_at: dict[SimThread, Place | None] = {}  # The line at which each child was killed.
        self._sim = sim
        self._place_of_thread = place_of_thread

    def supervise(self, child: SimThread, timeout_s: int) -> bool:
        """Wait for a child that was just spawned, and return whether it was killed at its time limit.

        A timeout of 0 means no limit. The call that a killed child was running ends as a timeout. If the
        waiting thread is killed, the child is killed too.
        """
        sim = self._sim
        timeout_us = timeout_s * SECOND if timeout_s else NEVER
        if timeout_s:
            self.kill_times_us[child] = sim.now_us + timeout_us
        try:
            child.joiners.append(sim.current)
            ended = Condition(sim, child.name).wait_until(lambda: child.done, timeout_us)
            if not ended:
                self.killed_at[child] = self._place_of_thread(child)
                child.joiners.remove(sim.current)
                sim.kill(child)
            return not ended
        except ThreadKilled:
            sim.kill(child)
            raise
        finally:
            self.kill_times_us.pop(child, None)
            self.killed_at.pop(child, None)
