"""The scontrol subcommands that send a job update to slurmctld: update, hold, uhold and release."""

import re
from collections.abc import Callable, Iterator

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.cluster.slurmctld.updates.job_update import update_job
from workbench.commands.invocation import CommandExit, CommandInvocation
from workbench.commands.output.record_values import time_limit
from workbench.commands.parsing.command_line import abbreviates
from workbench.commands.parsing.job_ids import JobSelector, parse_job_id
from workbench.commands.scontrol.job_changes import change_each_job
from workbench.commands.scontrol.job_keys import NAMES_IN_ERRORS, Fields, InvalidValue, JobKey, find_key
from workbench.slurm.constants import INFINITE, NO_VAL
from workbench.slurm.job_flags import JobFlag
from workbench.slurm.releases import Behaviour, Release
from workbench.slurm.tres import prepend_gres_prefix

_NO_GROUP = 99
_FIELDS_WITHOUT_EFFECT = (
    "prefer", "reboot", "req_switch", "reservation", "segment_size", "shared", "tres_bind", "tres_freq",
)  # fmt: skip
_SELECTING_FIELDS = ("job_id", "job_user")  # These select the jobs, and are not sent as changes.


def update(command: CommandInvocation, words: list[str]) -> None:
    fields: Fields = {}
    request = JobRequest(command.user.uid, _unset_group(command.release))
    for typed, new in _read_words(command, words, fields):
        if "gres" in new:
            new["tres_per_node"] = prepend_gres_prefix(str(new.pop("gres")), command.release)
        is_one_count = "min_nodes" in new and "-" not in typed
        if is_one_count and not command.release.has(Behaviour.UPDATE_NUM_NODES_SETS_MAX_NODES):
            new.pop("max_nodes", None)
        if "tres_per_node" in fields.keys() & new.keys():
            new["tres_per_node"] = f"{fields['tres_per_node']},{new['tres_per_node']}"
        if "bitflags" in new:
            new["bitflags"] = int(fields.get("bitflags") or 0) | int(new["bitflags"] or 0)
        fields |= new
        request.typed |= {name: typed for name, value in new.items() if value is not None}
    ids, owner = (fields.pop(name, None) for name in _SELECTING_FIELDS)
    if not fields:
        command.abort("No changes specified")
    for name, value in fields.items():
        request.set(name, value)
        if value and name in _FIELDS_WITHOUT_EFFECT:
            command.not_modelled(
                f"update {request.typed[name]}",
                f"Scripts see `{name}`, but it does not affect when or where the job runs.",
            )
    if ids is None:
        ids = _ids_for_update_by_name(command, request.name, owner)
    if request.min_nodes is not None or request.req_nodes is not None:
        _load_single_job(command, str(ids), "Job resizing not supported for job arrays")
    _send(command, [str(ids)], request, is_update=True)


def _unset_group(release: Release) -> int:
    return _NO_GROUP if release.has(Behaviour.UPDATE_GROUP_IS_NOBODY) else NO_VAL


def _read_words(command: CommandInvocation, words: list[str], known: Fields) -> Iterator[tuple[str, Fields]]:
    """Yield each setting as it was typed, and the fields that it sets. `known` has the earlier fields."""
    rest = iter(words)
    for word in rest:
        name, equals, text = word.partition("=")
        if not equals and abbreviates(word, "Nice", 2):
            yield word, {"nice": 100}
            continue
        if not equals and abbreviates(word, "ResetAccrueTime", 3):
            yield word, {"bitflags": JobFlag.RESET_ACCRUE_TIME.value}
            continue
        value = text if equals else next(rest, None)
        if value is None:
            command.abort(f"Invalid input: {word}", "Request aborted")
        sign = name[-1] if equals and name.endswith(("+", "-")) else ""
        key = find_key(name.removesuffix(sign)) or command.abort(
            f"Update of this parameter is not supported: {word if equals else value}", "Request aborted"
        )
        if key.name == "TimeLimit":
            yield f"{name}={value}", _read_time_limit(command, key, sign, value, known.get("job_id"))
            continue
        if sign and key.name == "AdminComment":
            command.fail("Invalid syntax, AdminComment can not be added/subtracted from.")
        yield f"{name}={value}", _read_value(command, key, value)
        if sign:
            command.fail(f"Option {word} does not accept [+|-]= syntax")


def _read_value(command: CommandInvocation, key: JobKey, text: str) -> Fields:
    try:
        return key.read(text, command.controller.now)
    except InvalidValue as error:
        name = NAMES_IN_ERRORS.get(key.name, key.name)
        lines = [line.replace("{key}", name).replace("{value}", text) for line in error.lines]
        if error.prefixed:
            command.fail(*lines, status=error.status)
        command.print_error(*lines, status=error.status)
        if error.status:
            raise CommandExit(error.status) from None
        return {"end_time": None} if key.name == "EndTime" else {}  # scontrol goes on without this time.


def _read_time_limit(command: CommandInvocation, key: JobKey, sign: str, text: str, ids: object) -> Fields:
    """Read a new time limit, or an amount to add (`+=N` or `=+N`) or to subtract (`-=N` or `=-N`)."""
    if text.startswith(("+", "-")):
        if sign:
            command.fail("Invalid syntax, variations of +=- are not accepted.")
        sign, text = text[0], text[1:]
    minutes = int(_read_value(command, key, text)["time_limit"] or 0)
    if not sign:
        return {"time_limit": minutes}
    if ids is None:
        command.fail("JobId must precede TimeLimit increment or decrement")
    job = _load_single_job(command, str(ids), "TimeLimit increment/decrement not supported for job arrays")
    current = time_limit(command.controller, job)
    if current == INFINITE:
        command.fail("Cannot increment/decrement TimeLimit when set to UNLIMITED.")
    if sign == "-" and minutes > current:
        command.fail(f"TimeLimit decrement larger than current time limit ({minutes} > {current})")
    return {"time_limit": (current + minutes if sign == "+" else current - minutes) % 2**32}


def _load_single_job(command: CommandInvocation, text: str, error_for_several: str) -> Job:
    selector = parse_job_id(text) or command.fail(f"Invalid job ID {text}")
    try:
        jobs = command.controller.rpc(lambda: selector.find(command.controller), "read")
    except SlurmError as error:
        command.fail(f"Could not load state information for job {text}: {error}")
    if selector.tasks is None and (len(jobs) > 1 or jobs[0].het_job_id == selector.job):
        command.fail(error_for_several)
    return jobs[0]


def _ids_of(command: CommandInvocation, wanted: Callable[[Job], bool]) -> list[str]:
    def find() -> list[str]:
        return [
            str(job.id) if job.array_task_id is None else f"{job.array_job_id}_{job.array_task_id}"
            for job in command.controller.jobs.values()
            if wanted(job)
        ]

    return command.rpc(find, "slurm_load_jobs error")


def _ids_for_update_by_name(command: CommandInvocation, name: str | None, owner: object) -> str:
    if name is None:
        command.fail("No job ID specified")
    users = command.cluster.machines.users
    user = None if owner is None else users.find(str(owner))
    if owner is not None and user is None:
        command.abort(f"Invalid UserID: {owner}", "Request aborted")
    ids = _ids_of(command, lambda job: job.request.name == name and job.user.uid == (user or job.user).uid)
    if not command.controller.jobs:
        command.fail(f"JobName {name} not found")
    if not ids:
        command.fail(f"No jobs with {f'user ID {user.uid} and ' if user else ''}name '{name}'")
    return ",".join(ids)


def without_id_key(words: list[str]) -> list[str]:
    """Remove `JobId=` or `Job=` from the arguments of hold, release, requeue, suspend and resume."""
    return [re.sub("(?i)^job(id)?=", "", word) for word in words]


def set_priority(
    command: CommandInvocation, words: list[str], priority: int, user_hold: bool = False
) -> None:
    """Hold jobs with priority 0, or release them with INFINITE."""
    request = JobRequest(
        command.user.uid,
        _unset_group(command.release),
        priority=priority,
        typed={"priority": command.args[0]},
    )
    for word in without_id_key(words):
        by_name = re.fullmatch("(?i)(?:job)?name=(.*)", word)
        ids = _ids_by_name(command, by_name[1]) if by_name else [word]
        if ids and (error := _send(command, ids, request, user_hold=user_hold)):
            space = "" if command.release.has(Behaviour.HOLD_ERROR_LACKS_SPACE) else " "
            command.print_error(f"slurm_suspend error:{space}{error}")


def _ids_by_name(command: CommandInvocation, name: str) -> list[str]:
    return _ids_of(command, lambda job: job.request.name == name and not job.finished)


def _send(
    command: CommandInvocation,
    words: list[str],
    request: JobRequest,
    user_hold: bool = False,
    is_update: bool = False,
) -> SlurmError | None:
    # All jobs that one id names share a copy of the request, so each sees what the script wrote before.
    copies: dict[int, tuple[JobSelector, JobRequest]] = {}

    def change(job: Job, selector: JobSelector, messages: list[str]) -> None:
        _, sent = copies.setdefault(id(selector), (selector, request.copy()))
        names_array = job.array_job_id == selector.job and not selector.tasks
        if (
            sent.array_inx is not None
            and not names_array
            and command.release.has(Behaviour.THROTTLE_NEEDS_ARRAY_ID)
        ):
            messages.append("Update of ArrayTaskThrottle is only allowed on ArrayJobId")
            raise SlurmError("ESLURM_NOT_SUPPORTED")
        update_job(command.controller, job, sent, command.user, messages, user_hold)

    return change_each_job(command, words, change, is_update, each_component=True)
