"""The options with which squeue and scancel select jobs."""

import re
from collections.abc import Callable

from workbench.cluster.model.job import Job
from workbench.commands.invocation import CommandInvocation
from workbench.slurm.hostlist import BadHostlist, expand
from workbench.slurm.states import STATE_ABBREVIATIONS
from workbench.util.text import split_commas

JobPredicate = Callable[[Job], bool]
_VALUES_BY_FLAG: dict[str, Callable[[Job], list[str]]] = {
    "account": lambda job: [job.request.account or ""],
    "licenses": lambda job: re.findall(r"(?:^|[,;|])([^:=,;|\[]+)", job.request.licenses or ""),
    "name": lambda job: [job.request.name or ""],
    "partition": lambda job: [job.allocation.partition] if job.allocation else job.partitions,
    "qos": lambda job: [job.request.qos or ""],
    "reservation": lambda job: [job.request.reservation or ""],
}


def job_predicates(command: CommandInvocation, flags: dict[str, str]) -> list[JobPredicate]:
    """Return one predicate for each filter option. A job is selected if it satisfies all of them."""
    predicates = [
        _matches_any(values_of, flags[name]) for name, values_of in _VALUES_BY_FLAG.items() if name in flags
    ]
    if "me" in flags or "user" in flags:
        uids = (
            [command.user.uid]
            if "me" in flags
            else [_find_uid(command, name) for name in split_commas(flags["user"])]
        )
        predicates.append(lambda job: job.user.uid in uids)
    if flags.get("state", "all").lower() != "all":
        states = [_parse_state(command, name) for name in split_commas(flags["state"])]
        predicates.append(lambda job: job.display_state in states or job.state in states)
    if "nodelist" in flags:
        try:
            nodes = expand(flags["nodelist"])
        except BadHostlist:
            command.fail(f"'{flags['nodelist']}' invalid entry for --nodelist")
        predicates.append(
            lambda job: job.allocation is not None and not job.allocation.by_node.keys().isdisjoint(nodes)
        )
    return predicates


def _matches_any(values_of: Callable[[Job], list[str]], text: str) -> JobPredicate:
    wanted = set(split_commas(text.lower()))
    return lambda job: any(word.lower() in wanted for word in values_of(job))


def _find_uid(command: CommandInvocation, name: str) -> int | None:
    if user := command.cluster.machines.find_user(name):
        return user.uid
    if command.name == "scancel":
        command.fail(f"Invalid user name: {name}")
    command.log.error(f"Invalid user: {name}\n")
    return None


def _parse_state(command: CommandInvocation, name: str) -> str:
    state = next(
        (state for state, code in STATE_ABBREVIATIONS.items() if name.upper() in (state, code)), None
    )
    if state is None:
        command.fail(
            f"Invalid job state specified: {name}",
            f"Valid job states include: {','.join(STATE_ABBREVIATIONS)}",
        )
    return state
