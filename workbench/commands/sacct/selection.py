"""The options with which sacct selects jobs."""

from collections.abc import Mapping

from workbench.cluster.model.job import Job
from workbench.commands.invocation import CommandInvocation
from workbench.commands.output.record_values import partition_of
from workbench.commands.parsing.job_filter import job_predicates
from workbench.commands.parsing.job_ids import JobSelector, parse_job_id, split_ids
from workbench.slurm.constants import NO_VAL
from workbench.slurm.states import STATE_ABBREVIATIONS, JobState
from workbench.slurm.times import parse_timestamp
from workbench.util.text import split_commas

_DAY_S = 86_400
# For each of these options, the option of squeue that selects jobs in the same way.
_SQUEUE_FLAGS = {
    "accounts": "account",
    "name": "name",
    "qos": "qos",
    "nodelist": "nodelist",
}


def parse_selectors(command: CommandInvocation, flags: Mapping[str, str]) -> list[JobSelector]:
    return [
        parse_job_id(text) or command.fatal(f"Bad job/step specified: {text}")
        for text in split_ids([flags.get("jobs", "")])
    ]


def select_jobs(
    command: CommandInvocation, flags: Mapping[str, str], selectors: list[JobSelector]
) -> list[Job]:
    """Return the selected jobs in sacct's order."""
    predicates = job_predicates(
        command, {name: flags[own] for own, name in _SQUEUE_FLAGS.items() if own in flags}
    )
    uids = _selected_uids(command, flags)
    # A pending job in several partitions is stored with the whole list, so no single name selects it.
    partitions = split_commas(flags.get("partition"))
    states = [_parse_state(command, word) for word in split_commas(flags.get("state"))]
    start, end = _time_window(command, flags)
    jobs = [
        job
        for job in command.controller.accounting.recorded_jobs.values()
        if (not selectors or any(selector.matches(job) for selector in selectors))
        and (not uids or job.user.uid in uids)
        and (not partitions or partition_of(job) in partitions)
        and all(predicate(job) for predicate in predicates)
        and (
            any(_had_state(job, state, start, end) for state in states)
            if states
            else _existed(job, start, end, needs_eligibility=not selectors)
        )
    ]
    return sorted(jobs, key=_position)


def _position(job: Job) -> tuple[int, ...]:
    return (
        job.submit_time,
        job.array_job_id,
        NO_VAL if job.array_task_id is None else job.array_task_id,
        job.id,
    )


def _selected_uids(command: CommandInvocation, flags: Mapping[str, str]) -> list[int]:
    """Return the users whose jobs are listed. The list is empty if it is all users."""
    uids = []
    for name in split_commas(flags.get("user") or flags.get("uid")):
        user = command.cluster.machines.find_user(name)
        uids.append(
            user.uid if user else int(name) if name.isdecimal() else command.fail(f"Invalid user id: {name}")
        )
    if "allusers" in flags:
        return []
    return uids or ([] if "jobs" in flags or command.user.uid == 0 else [command.user.uid])


def _parse_state(command: CommandInvocation, word: str) -> str:
    states = [state for state, code in STATE_ABBREVIATIONS.items() if word.upper() in (state, code)]
    if not states:
        command.fatal(f"unrecognized job state value '{word}'")
    if states[0] in ("SUSPENDED", "REQUEUED", "RESIZING"):
        command.fail_not_modelled(f"--state={word}")
    return states[0]


def _time_window(command: CommandInvocation, flags: Mapping[str, str]) -> tuple[int, int]:
    """Return the first and the last second of the period. Its defaults depend on --jobs and --state."""
    now = command.controller.now
    start, end = (_parse_time(command, flags.get(name)) for name in ("starttime", "endtime"))
    if "state" in flags:
        start = start or (0 if "jobs" in flags else now)
        return start, end or start or now
    return start or (0 if "jobs" in flags else now - now % _DAY_S), end or now


def _parse_time(command: CommandInvocation, text: str | None) -> int:
    if text is None:
        return 0
    now = command.controller.now
    # sacct looks back, so a time of day such as 08:00 is today's, even if it has passed.
    is_time_of_day = not text.lower().startswith("now")
    moment = parse_timestamp(text, now - now % _DAY_S - 1 if is_time_of_day and text[:1].isdecimal() else now)
    if moment is None:
        command.abort(f"Invalid time specification (pos=0): {text}")
    return moment


def _ended_before(job: Job, moment: int) -> bool:
    return job.finished and job.end_time < moment


def _existed(job: Job, start: int, end: int, needs_eligibility: bool) -> bool:
    """Without --jobs, sacct leaves out a job that has never been eligible, such as a held one."""
    since = job.begin_time if needs_eligibility else job.submit_time
    return 0 < since <= end and not _ended_before(job, start)


def _had_state(job: Job, state: str, start: int, end: int) -> bool:
    if state == JobState.PENDING:
        started_before = job.allocation is not None and job.start_time < start
        return _existed(job, start, end, needs_eligibility=True) and not started_before
    if state == JobState.RUNNING:
        return job.allocation is not None and job.start_time <= end and not _ended_before(job, start)
    return job.state == state and start <= job.end_time <= end
