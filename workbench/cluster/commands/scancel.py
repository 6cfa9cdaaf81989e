"""scancel."""

import signal
from collections.abc import Callable

from workbench.cluster import job_admin
from workbench.cluster.commands import job_filter
from workbench.cluster.commands.flags import COMMON, Flag, FlagSet, left_out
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
        Flag("signal", "s", "NAME", "Send this signal, and do not cancel."),
        Flag("state", "t", "STATE", "Only jobs in this state."),
        Flag("user", "u", "USER", "Only jobs of this user."),
        Flag("verbose", "v", help="Report each job."),
        *COMMON,
        *left_out("admin-comment=X clusters/M=X cron/c interactive/i reservation/R=X sibling=X wckey=X"),
    ),
    "[OPTIONS...] [JOB[_TASK][.STEP]...]",
)
_UNMODELLED_FILTERS = ("admin-comment", "reservation", "wckey")


def main(call: Invocation) -> None:
    flags, words = FLAGS.read(call)
    call.set_verbosity("verbose" in flags, "quiet" in flags)
    for name in flags.keys() & _UNMODELLED_FILTERS:
        call.fail(f"the workbench cannot pick jobs by --{name}")  # Passing it over would cancel too many.
    if "jobname" in flags:
        flags["name"] = flags["jobname"]
    number = _signal_number(call, flags["signal"]) if "signal" in flags else None
    wanted = [read_id(text) or call.fail(f"Invalid job id {text}") for text in split_ids(words)]
    if tests := job_filter.tests_for(call, flags):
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
        if not gone or "verbose" in flags or (wanted.step and "quiet" not in flags):
            call.log.error(f"Kill job error on job {'step ' * bool(wanted.step)}id {wanted.text}: {refusal}")
        if not (gone and cancels):
            call.status = max(call.status, 1 if refusal.transient else refusal.code)
