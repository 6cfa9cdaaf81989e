"""scancel."""

import signal
from collections.abc import Callable

from workbench.cluster import job_admin
from workbench.cluster.commands import job_filter
from workbench.cluster.commands.flag import Flag, left_out
from workbench.cluster.commands.flags import COMMON, FlagSet
from workbench.cluster.commands.invocation import Invocation
from workbench.cluster.commands.job_ids import JobId, change_jobs, read_id, split_ids
from workbench.cluster.job import Job
from workbench.cluster.request import Refused
from workbench.trace.codes import code_name

FLAGS = FlagSet(
    (
        Flag("account", "A", "NAME", "Only jobs of this account."),
        Flag("batch", "b", help="Signal the batch script alone."),
        Flag("ctld", help="Let slurmctld pick the jobs; the result is the same."),
        Flag("full", "f", help="Signal the batch script and all steps."),
        Flag("hurry", "H", help="Skip the burst buffer's stage-out."),
        Flag("jobname", "n", "NAME", "Only jobs of this name."),
        Flag("me", help="Only your own jobs."),
        Flag("name", "n", "NAME", "Only jobs of this name."),
        Flag("nodelist", "w", "HOSTS", "Only jobs on these nodes."),
        Flag("partition", "p", "NAME", "Only jobs in this partition."),
        Flag("qos", "q", "NAME", "Only jobs of this QOS."),
        Flag("quiet", "Q", help="Do not report jobs that have ended."),
        Flag("reservation", "R", "NAME", "Only jobs of this reservation."),
        Flag("signal", "s", "NAME", "Send this signal, and do not cancel."),
        Flag("state", "t", "STATE", "Only jobs in this state."),
        Flag("user", "u", "USER", "Only jobs of this user."),
        Flag("verbose", "v", help="Report each job."),
        *COMMON,
        *left_out("admin-comment=X clusters/M=X cron/c interactive/i sibling=X wckey=X"),
    ),
    "[OPTIONS...] [JOB[_TASK][.STEP]...]",
)


def main(call: Invocation) -> None:
    flags, words = FLAGS.read(call)
    call.set_verbosity("verbose" in flags, "quiet" in flags)
    if "jobname" in flags:
        flags["name"] = flags["jobname"]
    number = _signal_number(call, flags["signal"]) if "signal" in flags else None
    wanted = [read_id(text) or call.fail(f"Invalid job id {text}") for text in split_ids(words)]
    tests = job_filter.tests_for(call, flags)
    if tests or number or any(job_id.step for job_id in wanted):
        wanted, named = call.read(lambda: _alive(call, wanted, flags), "slurm_load_jobs error"), bool(wanted)
        if named and not wanted:
            return
    if tests:
        wanted = call.read(lambda: _matching(call, wanted, tests), "slurm_load_jobs error")
    elif not wanted:
        call.fail("No job identification provided")
    for job_id in wanted:
        _send(call, job_id, number, flags)


def _signal_number(call: Invocation, text: str) -> int:
    if text.isdecimal() and len(text) < 3 and 0 < int(text) <= 64:
        return int(text)
    name = "SIG" + text.upper().removeprefix("SIG")
    if name not in signal.Signals.__members__:
        call.abort(f"Unknown job signal: {text}")
    return signal.Signals[name].value


def _alive(call: Invocation, wanted: list[JobId], flags: dict[str, str]) -> list[JobId]:
    """Only a plain cancel is silent about a job that is unknown or has ended."""
    jobs = [job for job in call.controller.jobs.values() if not job.finished or job.staging_out]
    alive = [job_id for job_id in wanted if any(map(job_id.covers, jobs))]
    for job_id in wanted:
        if job_id not in alive:
            call.status = 1
            if "quiet" not in flags:
                _complain(call, job_id, Refused("ESLURM_INVALID_JOB_ID"))
    return alive


def _complain(call: Invocation, wanted: JobId, refusal: Refused) -> None:
    call.log.error(f"Kill job error on job {'step ' * bool(wanted.step)}id {wanted.text}: {refusal}")


def _matching(call: Invocation, wanted: list[JobId], tests: list[Callable[[Job], bool]]) -> list[JobId]:
    jobs = [job for job in call.controller.jobs.values() if not job.finished and all(it(job) for it in tests)]
    if wanted:
        return [job_id for job_id in wanted if any(map(job_id.covers, jobs))]
    return [_only(job) for job in sorted(jobs, key=lambda job: job.state != "PENDING")]


def _only(job: Job) -> JobId:
    if not job.array_job_id:
        return JobId(str(job.id), job.id, None, None)
    return JobId(str(job.id), job.array_job_id, frozenset(job.array_tasks or [job.array_task_id or 0]), None)


def _send(call: Invocation, wanted: JobId, number: int | None, flags: dict[str, str]) -> None:
    controller, user = call.controller, call.user
    step = wanted.step or ("batch" if "batch" in flags and number else None)
    cancels = step is None and number in (None, signal.SIGKILL)

    def change(job: Job) -> None:
        if cancels:
            job_admin.cancel(controller, job, user, "hurry" in flags)
        else:
            job_admin.signal_job(controller, job, user, number or signal.SIGKILL.value, step, "full" in flags)

    noun = "step" if wanted.step else "job"
    call.log.verbose(
        f"Signal {number} to {noun} {wanted.text}" if number else f"Terminating {noun} {wanted.text}"
    )
    try:
        change_jobs(call, wanted, change)
    except Refused as refusal:
        gone = code_name(refusal.code) in ("ESLURM_ALREADY_DONE", "ESLURM_INVALID_JOB_ID")
        if not gone or "verbose" in flags:
            _complain(call, wanted, refusal)
        if not (gone and cancels):
            call.status = max(call.status, 1 if refusal.transient else refusal.code)
