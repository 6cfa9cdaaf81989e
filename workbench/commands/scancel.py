"""scancel."""

from collections.abc import Callable

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import SlurmError
from workbench.cluster.slurmctld import job_admin
from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing import job_filter
from workbench.commands.parsing.command_line import COMMON_FLAGS, Flag, FlagSet, parse_flag_specs
from workbench.commands.parsing.job_ids import JobSelector, change_jobs, parse_job_id, split_ids
from workbench.slurm.codes import code_name
from workbench.slurm.linux import SIGKILL, SIGNAL_NUMBERS, SIGRTMAX
from workbench.slurm.states import JobState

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
        *COMMON_FLAGS,
        *parse_flag_specs("admin-comment=X clusters/M=X cron/c interactive/i sibling=X wckey=X"),
    ),
    "[OPTIONS...] [JOB[_TASK][.STEP]...]",
)


def main(command: CommandInvocation) -> None:
    flags, words = FLAGS.parse(command)
    command.set_verbosity("verbose" in flags, "quiet" in flags)
    if "jobname" in flags:
        flags["name"] = flags["jobname"]
    number = _signal_number(command, flags["signal"]) if "signal" in flags else None
    wanted = [parse_job_id(text) or command.fail(f"Invalid job id {text}") for text in split_ids(words)]
    tests = job_filter.job_predicates(command, flags)
    if tests or number or any(job_id.step for job_id in wanted):
        wanted, named = (
            command.rpc(lambda: _alive(command, wanted, flags), "slurm_load_jobs error"),
            bool(wanted),
        )
        if named and not wanted:
            return
    if tests:
        wanted = command.rpc(lambda: _matching(command, wanted, tests), "slurm_load_jobs error")
    elif not wanted:
        command.fail("No job identification provided")
    for job_id in wanted:
        _send(command, job_id, number, flags)


def _signal_number(command: CommandInvocation, text: str) -> int:
    if text.isdecimal() and len(text) < 3 and 0 < int(text) <= SIGRTMAX:
        return int(text)
    name = "SIG" + text.upper().removeprefix("SIG")
    if name not in SIGNAL_NUMBERS:
        command.abort(f"Unknown job signal: {text}")
    return SIGNAL_NUMBERS[name]


def _alive(command: CommandInvocation, wanted: list[JobSelector], flags: dict[str, str]) -> list[JobSelector]:
    """Only a plain cancel is silent about a job that is unknown or has ended."""
    jobs = [job for job in command.controller.jobs.values() if not job.finished or job.staging_out]
    alive = [job_id for job_id in wanted if any(map(job_id.matches, jobs))]
    for job_id in wanted:
        if job_id not in alive:
            command.status = 1
            if "quiet" not in flags:
                _complain(command, job_id, SlurmError("ESLURM_INVALID_JOB_ID"))
    return alive


def _complain(command: CommandInvocation, wanted: JobSelector, refusal: SlurmError) -> None:
    command.log.error(f"Kill job error on job {'step ' * bool(wanted.step)}id {wanted.text}: {refusal}")


def _matching(
    command: CommandInvocation, wanted: list[JobSelector], tests: list[Callable[[Job], bool]]
) -> list[JobSelector]:
    jobs = [
        job
        for job in command.controller.jobs.values()
        if not job.finished and all(test(job) for test in tests)
    ]
    if wanted:
        return [job_id for job_id in wanted if any(map(job_id.matches, jobs))]
    return [_only(job) for job in sorted(jobs, key=lambda job: job.state != JobState.PENDING)]


def _only(job: Job) -> JobSelector:
    if not job.array_job_id:
        return JobSelector(str(job.id), job.id, None, None)
    return JobSelector(
        str(job.id), job.array_job_id, frozenset(job.array_tasks or [job.array_task_id or 0]), None
    )


def _send(command: CommandInvocation, wanted: JobSelector, number: int | None, flags: dict[str, str]) -> None:
    controller, user = command.controller, command.user
    step = wanted.step or ("batch" if "batch" in flags and number else None)
    cancels = step is None and number in (None, SIGKILL)

    def change(job: Job) -> None:
        if cancels:
            job_admin.cancel(controller, job, user, "hurry" in flags)
        else:
            job_admin.signal_job(controller, job, user, number or SIGKILL, step, "full" in flags)

    noun = "step" if wanted.step else "job"
    command.log.verbose(
        f"Signal {number} to {noun} {wanted.text}" if number else f"Terminating {noun} {wanted.text}"
    )
    try:
        change_jobs(command, wanted, change)
    except SlurmError as refusal:
        gone = code_name(refusal.code) in ("ESLURM_ALREADY_DONE", "ESLURM_INVALID_JOB_ID")
        if not gone or "verbose" in flags:
            _complain(command, wanted, refusal)
        if not (gone and cancels):
            command.status = max(command.status, 1 if refusal.transient else refusal.code)
