"""The pending jobs in the order in which they are tried, and when the next try is due."""

from bisect import bisect_left, insort

from workbench.cluster.model.job import Job
from workbench.sim import NEVER, SECOND, Condition, Sim

BATCH_DELAY_US = 3 * SECOND


def _rank(job: Job) -> tuple[int, int]:
    return -job.priority, job.id


class JobQueue:
    def __init__(self, sim: Sim) -> None:
        self.jobs: list[Job] = []
        self.last_pass_us = 0
        self.next_pass_us = NEVER
        self.awaits_backfill = False  # Something has changed since the last one.
        self._hurried = Condition(sim, "the next scheduling pass")
        self._sim = sim

    def add(self, job: Job) -> None:
        insort(self.jobs, job, key=_rank)

    def discard(self, job: Job) -> bool:
        index = bisect_left(self.jobs, _rank(job), key=_rank)
        queued = index < len(self.jobs) and self.jobs[index] is job
        if queued:
            del self.jobs[index]
        return queued

    def set_priority(self, job: Job, priority: int) -> None:
        queued = self.discard(job)
        job.priority = priority
        if queued:
            self.add(job)

    def request_pass(self, at_once: bool = False) -> None:
        """slurmctld looks once a second, and leaves three between the passes that submissions cause."""
        self.awaits_backfill = True
        now_us = self._sim.now_us
        next_look_us = (now_us // SECOND + 1) * SECOND
        due_us = (
            now_us if at_once else max(next_look_us, self.last_pass_us // SECOND * SECOND + BATCH_DELAY_US)
        )
        if due_us < self.next_pass_us:
            self.next_pass_us = due_us
            self._hurried.notify()

    def wait_for_pass(self, latest_us: int) -> bool:
        """Wait for the next pass or for that time. True if an earlier pass was asked for meanwhile."""
        planned_us = self.next_pass_us
        wait_us = min(planned_us, latest_us) - self._sim.now_us
        return self._hurried.wait_until(lambda: self.next_pass_us < planned_us, wait_us)
