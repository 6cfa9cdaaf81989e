"""The queue of pending jobs."""

from bisect import bisect_left, insort

from workbench.cluster.model.job import Job
from workbench.sim import NEVER, SECOND, Condition, Sim
from workbench.slurm.constants import INFINITE

BATCH_DELAY_US = 3 * SECOND
_TOP_PRIORITY = 0xFFFF_0000


def _sort_key(job: Job) -> tuple[int, int, int]:
    """The tasks of an array keep the array's place. The record with the array's id has its last tasks."""
    task = INFINITE if job.id == job.array_job_id else job.array_task_id or 0
    return -job.priority, job.array_job_id or job.id, task


class JobQueue:
    """The pending jobs in priority order, and the time of the next scheduling pass."""

    def __init__(self, sim: Sim) -> None:
        self.jobs: list[Job] = []
        self.last_pass_us = 0
        self.next_pass_us = NEVER
        self.awaits_backfill = False  # Something has changed since the last backfill pass.
        self.basic_priority = _TOP_PRIORITY  # With priority/basic, this counts down for each job.
        self._pass_requested = Condition(sim, "the next scheduling pass")
        self._sim = sim

    def add(self, job: Job) -> None:
        insort(self.jobs, job, key=_sort_key)

    def discard(self, job: Job) -> bool:
        index = bisect_left(self.jobs, _sort_key(job), key=_sort_key)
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
        """Request a scheduling pass.

        Unless `at_once` is set, the pass starts on a whole second, at least three seconds after the last
        pass. Like slurmctld, this rounds the time of the last pass down to a whole second.
        """
        self.awaits_backfill = True
        now_us = self._sim.now_us
        next_check_us = (now_us // SECOND + 1) * SECOND
        due_us = (
            now_us if at_once else max(next_check_us, self.last_pass_us // SECOND * SECOND + BATCH_DELAY_US)
        )
        if due_us < self.next_pass_us:
            self.next_pass_us = due_us
            self._pass_requested.notify()

    def wait_for_pass(self, latest_us: int) -> bool:
        """Wait for the next pass or until `latest_us`. Return True if an earlier pass was requested."""
        planned_us = self.next_pass_us
        wait_us = min(planned_us, latest_us) - self._sim.now_us
        return self._pass_requested.wait_until(lambda: self.next_pass_us < planned_us, wait_us)
