"""The scancel command."""

from collections.abc import Callable

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import SlurmError
from workbench.cluster.slurmctld import job_admin
from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing import job_filter
from workbench.commands.parsing.command_line import COMMON_FLAGS, Flag, FlagSet, parse_flag_specs
from workbench.commands.parsing.job_ids import JobSelector, parse_job_id, split_ids
from workbench.sim import SECOND
from workbench.slurm.codes import code_name
from workbench.slurm.linux import SIGKILL, SIGNAL_NUMBERS, SIGRTMAX
from workbench.slurm.states import JobState

FLAGS = FlagSet(
    (
        Flag("account", "A", "NAME", "Select only jobs that use this account."),
        Flag("batch", "b", help="Signal only the batch script."),
        Flag("ctld", help="Let slurmctld select the jobs. The result is the same."),
        Flag("full", "f", help="Signal the batch script and all steps."),
        Flag("hurry", "H", help="Skip the burst buffer's stage-out."),
        Flag("jobname", "n", "NAME", "Select only jobs with this name."),
        Flag("me", help="Select only your own jobs."),
        Flag("name", "n", "NAME", "Select only jobs with this name."),
        Flag("nodelist", "w", "HOSTS", "Select only jobs on these nodes."),
        Flag("partition", "p", "NAME", "Select only jobs in this partition."),
        Flag("qos", "q", "NAME", "Select only jobs with this QOS."),
        Flag("quiet", "Q", help="Do not report jobs that have ended."),
        Flag("reservation", "R", "NAME", "Select only jobs in this reservation."),
        Flag("signal", "s", "NAME", "Send this signal instead of cancelling."),
        Flag("state", "t", "STATE", "Select only jobs in this state."),
        Flag("user", "u", "USER", "Select only this user's jobs."),
        Flag("verbose", "v", help="Print a line for each job."),
        *COMMON_FLAGS,
        *parse_flag_specs("admin-comment=X clusters/M=X cron/c interactive/i sibling=X wckey=X"),
    ),
    "[OPTIONS...] [JOB[_TASK][.STEP]...]",
)
_RETRY_DELAYS_S = range(5, 15)


def main(command: CommandInvocation) -> None:
    flags, words = FLAGS.parse(command)
    command.set_verbosity(verbose="verbose" in flags, quiet="quiet" in flags)
    if "jobname" in flags:
        flags["name"] = flags["jobname"]
    signal = _signal_number(command, flags["signal"]) if "signal" in flags else None
    selectors = [_parse_id(command, text) for text in split_ids(words)]
    predicates = job_filter.job_predicates(command, flags)
    if predicates or signal or any(selector.step for selector in selectors):
        ids_given = bool(selectors)
        selectors = command.rpc(lambda: _keep_active_jobs(command, selectors, flags), "slurm_load_jobs error")
        if ids_given and not selectors:
            return
    if predicates:
        selectors = command.rpc(lambda: _filter_jobs(command, selectors, predicates), "slurm_load_jobs error")
    elif not selectors:
        command.fail("No job identification provided")
    for selector in selectors:
        _signal_jobs(command, selector, signal, flags)


def _parse_id(command: CommandInvocation, text: str) -> JobSelector:
    selector = parse_job_id(text)
    if selector is None or selector.step in ("batch", "extern"):  # scancel accepts only numbered steps.
        command.fail(f"Invalid job id {text}")
    return selector


def _signal_number(command: CommandInvocation, text: str) -> int:
    if text.isdecimal() and len(text) < 3 and 0 < int(text) <= SIGRTMAX:
        return int(text)
    name = "SIG" + text.upper().removeprefix("SIG")
    if name not in SIGNAL_NUMBERS:
        command.abort(f"Unknown job signal: {text}")
    return SIGNAL_NUMBERS[name]


def _keep_active_jobs(
    command: CommandInvocation, selectors: list[JobSelector], flags: dict[str, str]
) -> list[JobSelector]:
    """Drop the ids of unknown and ended jobs, with an error for each. A plain cancel skips this check."""
    jobs = [job for job in command.controller.jobs.values() if not job.finished or job.staging_out]
    active = [selector for selector in selectors if any(map(selector.matches, jobs))]
    for selector in selectors:
        if selector not in active:
            command.status = 1
            if "quiet" not in flags:
                _print_kill_error(command, selector, SlurmError("ESLURM_INVALID_JOB_ID"))
    return active


def _print_kill_error(command: CommandInvocation, selector: JobSelector, error: SlurmError) -> None:
    command.log.error(f"Kill job error on job {'step ' * bool(selector.step)}id {selector.text}: {error}")


def _filter_jobs(
    command: CommandInvocation, selectors: list[JobSelector], predicates: list[Callable[[Job], bool]]
) -> list[JobSelector]:
    jobs = [
        job
        for job in command.controller.jobs.values()
        if not job.finished and all(test(job) for test in predicates)
    ]
    if selectors:
        return [selector for selector in selectors if any(map(selector.matches, jobs))]
    jobs = [job for job in jobs if not (job.het_job_offset and job.components[0] in jobs)]
    return [_selector_for(job) for job in sorted(jobs, key=lambda job: job.state != JobState.PENDING)]


def _selector_for(job: Job) -> JobSelector:
    if not job.array_job_id:
        return JobSelector(str(job.id), job.id, tasks=None, step=None)
    tasks = frozenset(job.array_tasks or [job.array_task_id or 0])
    return JobSelector(str(job.id), job.array_job_id, tasks, step=None)


def _send(command: CommandInvocation, selector: JobSelector, change: Callable[[Job], None]) -> None:
    """Apply `change` to each selected job in slurmctld, and raise the first error.

    Array tasks that have ended are skipped, unless all of the selected tasks have ended.
    """

    def handle() -> None:
        jobs = selector.find(command.controller)
        jobs = jobs[:1] if jobs[0].components else jobs  # slurmctld applies a leader's change to the others.
        errors = []
        for job in [job for job in jobs if not job.finished] or jobs:
            try:
                change(job)
            except SlurmError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    command.controller.rpc(handle)


def _send_with_retries(
    command: CommandInvocation, selector: JobSelector, change: Callable[[Job], None]
) -> None:
    """Send the request again, for about a minute and a half, while the job cannot receive a signal."""
    for delay_s in _RETRY_DELAYS_S:
        try:
            return _send(command, selector, change)
        except SlurmError as error:
            if code_name(error.code) not in ("ESLURM_TRANSITION_STATE_NO_UPDATE", "ESLURM_JOB_PENDING"):
                raise
            command.log.verbose("Job is in transitional state, retrying")
            command.cluster.sim.sleep(delay_s * SECOND, "the next attempt to signal the job")
            if delay_s == _RETRY_DELAYS_S[-1]:
                raise
    return None


def _signal_jobs(
    command: CommandInvocation, selector: JobSelector, signal: int | None, flags: dict[str, str]
) -> None:
    controller, user = command.controller, command.user
    step = selector.step or ("batch" if "batch" in flags else None)
    cancels = selector.step is None and signal in (None, SIGKILL)

    def change(job: Job) -> None:
        # With --batch, SIGKILL goes only to the script of a running job, which then fails.
        if not cancels or (step and job.state == JobState.RUNNING and not job.configuring):
            job_admin.signal_job(controller, job, user, signal or SIGKILL, step, batch="full" in flags)
        elif tasks := selector.some_pending_tasks(job):
            job_admin.cancel_pending_tasks(controller, job, user, tasks)
        else:
            job_admin.cancel(controller, job, user, hurry="hurry" in flags)

    noun = "step" if selector.step else "job"
    command.log.verbose(
        f"Signal {signal} to {noun} {selector.text}" if signal else f"Terminating {noun} {selector.text}"
    )
    try:
        _send_with_retries(command, selector, change)
    except SlurmError as error:
        gone = code_name(error.code) in ("ESLURM_ALREADY_DONE", "ESLURM_INVALID_JOB_ID")
        if not gone or "verbose" in flags:
            _print_kill_error(command, selector, error)
        if not (gone and cancels):
            command.status = max(command.status, 1 if error.transient else error.code)
