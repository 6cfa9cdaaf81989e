"""Sends one change to each job that scontrol's arguments name, and prints the results as scontrol does."""

import re
from collections.abc import Callable

from msgspec import Struct, field

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import SlurmError
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.job_arrays import split_array
from workbench.commands.invocation import CommandInvocation
from workbench.commands.output.record_values import format_ranges
from workbench.commands.parsing.job_ids import JobSelector, parse_job_id, split_ids
from workbench.slurm.codes import code_text
from workbench.slurm.hostlist import BadHostlist, expand

# Changes one job in slurmctld. It may add lines for the user to the list, and may raise SlurmError.
Change = Callable[[Job, JobSelector, list[str]], object]


class _Outcome(Struct):
    """The result for one job, or for all tasks of an array that got the same error code."""

    error: SlurmError | None
    messages: list[str]
    tasks: list[int] = field(default_factory=list)


def change_each_job(
    command: CommandInvocation,
    words: list[str],
    change: Change,
    is_update: bool = False,
    each_component: bool = False,
) -> SlurmError | None:
    """Apply `change` to each job that the words name. Print each error, and return the last one.

    `change` gets only the leader of a heterogeneous job, and one record for the pending tasks of an array.
    With `each_component`, it gets every component, and the named tasks get their own records first.
    """
    last_error = None
    for text in (text for word in split_ids(words) or [""] for text in _expand_ids(command.controller, word)):
        try:
            if (
                (selector := parse_job_id(text)) is None
                or selector.step
                or (selector.component is not None and not each_component)
            ):
                raise SlurmError("ESLURM_INVALID_JOB_ID")
            outcomes = _send(command, selector, change, each_component)
            if outcomes[0].tasks:
                _print_array_outcomes(command, selector, outcomes, is_update)
                continue
            command.log_plugin_messages(outcomes[0].messages, "error")
            if outcomes[0].error:
                raise outcomes[0].error
        except SlurmError as error:
            command.print_error(f"{error} for job {text}")
            last_error = error
    return last_error


def _expand_ids(controller: Controller, word: str) -> list[str]:
    """Expand a range such as `[7-9]`, and replace a SLUID with the id of its job."""
    if word.startswith("s"):
        return [str(job.id) for job in controller.jobs.values() if job.sluid == word] or [word]
    found = re.fullmatch(r"([0-9]*\[[0-9,-]+\])(_.*)?", word)
    try:
        return [job + (found[2] or "") for job in expand(found[1])] if found else [word]
    except BadHostlist:
        return [word]


def _find_jobs(controller: Controller, selector: JobSelector, split: bool) -> list[Job]:
    """Return the selected jobs. With `split`, each selected task of a pending array gets its own record."""
    if selector.tasks and not any(map(selector.matches, controller.jobs.values())):
        return []  # The reply then has an error for each task.
    jobs = []
    for job in selector.find(controller):
        tasks = selector.some_pending_tasks(job) if split else []
        jobs += [split_array(controller, job, task, for_update=True) for task in tasks] or [job]
    return jobs


def _send(
    command: CommandInvocation, selector: JobSelector, change: Change, each_component: bool
) -> list[_Outcome]:
    def apply(job: Job) -> _Outcome:
        messages: list[str] = []
        try:
            change(job, selector, messages)
        except SlurmError as error:
            return _Outcome(error, messages)
        return _Outcome(None, messages)

    def handle() -> list[_Outcome]:
        jobs = _find_jobs(command.controller, selector, split=each_component)
        if selector.tasks is None and jobs[0].array_job_id != selector.job:
            each = [apply(job) for job in (jobs if each_component else jobs[:1])]
            return [
                _Outcome(each[-1].error, next((one.messages for one in reversed(each) if one.messages), []))
            ]
        by_code: dict[int, _Outcome] = {}
        missing = set(selector.tasks or ())
        for job in jobs:
            outcome, tasks = apply(job), job.array_tasks or [job.array_task_id or 0]
            by_code.setdefault(outcome.error.code if outcome.error else 0, outcome).tasks += tasks
            missing.difference_update(tasks)
        unknown = [_Outcome(SlurmError("ESLURM_INVALID_JOB_ID"), [], list(missing))] if missing else []
        return sorted([*by_code.values(), *unknown], key=lambda outcome: min(outcome.tasks))

    return command.controller.rpc(handle)


def _print_array_outcomes(
    command: CommandInvocation, selector: JobSelector, outcomes: list[_Outcome], is_update: bool
) -> None:
    """Print a line for each group of tasks. Only `scontrol update` prints the messages of job_submit."""
    for outcome in outcomes:
        label = f"{selector.job}_[{format_ranges(sorted(outcome.tasks))}]"
        message = "\n".join(outcome.messages) if is_update else ""
        if outcome.error:
            command.print_error(f"{label}: {outcome.error}" + (f" ({message})" if message else ""))
        elif message:
            command.print(f"{label}: {message}")
        elif len(outcomes) > 1 and not is_update:
            command.print_error(f"{label}: {code_text(0)}")
