"""The different options with which a user can request the same job."""

import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from workbench.explore.bypass.job_summary import JobSummary
from workbench.explore.bypass.submit_command import OptionChanges, SubmitCommand
from workbench.project.scenario.scenario import EquivalenceName
from workbench.slurm.releases import Release
from workbench.slurm.tres import gres_prefix

_GPU_OPTIONS = ("gres", "gpus", "gpus-per-node", "gpus-per-task", "gpus-per-socket")
_MEMORY_OPTIONS = ("mem", "mem-per-cpu", "mem-per-gpu")
_COUNT_OPTIONS = ("nodes", "ntasks", "ntasks-per-node")
# The keys of `scontrol update` for the settings that only one option requests.
_UPDATE_KEYS = {
    "time": "TimeLimit",
    "cpus-per-task": "CPUsPerTask",
    "account": "Account",
    "qos": "QOS",
    "constraint": "Features",
    "licenses": "Licenses",
    "reservation": "ReservationName",
    "nodelist": "ReqNodeList",
    "exclude": "ExcNodeList",
    "nice": "Nice",
}
_MAX_OTHER_PARTITIONS = 4


class Spelling(NamedTuple):
    """Another command line for a request."""

    kind: EquivalenceName
    command: SubmitCommand


class Update(NamedTuple):
    """A job that lacks one setting of a request, and the `scontrol update` that adds the setting."""

    setting: str
    submission: SubmitCommand
    assignment: str


def spellings(
    command: SubmitCommand, job: JobSummary, partitions: Iterable[str], default_partition: str
) -> Iterator[Spelling]:
    """Yield the other command lines for `job`, which is what Slurm makes of `command` without a script."""
    groups: dict[EquivalenceName, Iterable[OptionChanges]] = {
        "default-partition": _default_partition(command, job, default_partition),
        "partition-list": _partition_lists(job, partitions),
        "gpus": _gpu_options(command, job).values(),
        "memory": _memory_options(job, round_up=True).values(),
        "counts": _count_options(command, job),
    }
    for kind, group in groups.items():
        others = (command.changed(changes) for changes in group)
        yield from (Spelling(kind, other) for other in others if other != command)


def _default_partition(command: SubmitCommand, job: JobSummary, default: str) -> Iterator[OptionChanges]:
    if job.partitions == (default,):
        yield {"partition": None if command.has_any("partition") else default}


def _other_partitions(job: JobSummary, partitions: Iterable[str]) -> list[str]:
    return [name for name in partitions if name not in job.partitions][:_MAX_OTHER_PARTITIONS]


def _partition_lists(job: JobSummary, partitions: Iterable[str]) -> Iterator[OptionChanges]:
    own = job.partitions
    lists = [own[::-1]] if len(own) > 1 else []
    for other in _other_partitions(job, partitions) or own[:1]:
        lists += [(*own, other), (other, *own)]
    return ({"partition": ",".join(names)} for names in dict.fromkeys(lists))


def _other_gres(command: SubmitCommand) -> list[str]:
    items = command.options.get("gres", "").split(",")
    return [item for item in items if item and "gpu" not in item.replace("/", ":").split(":")[:2]]


def _without_gpus(command: SubmitCommand) -> dict[str, str | int | None]:
    return {**dict.fromkeys(_GPU_OPTIONS), "gres": ",".join(_other_gres(command)) or None}


def _gpu_options(command: SubmitCommand, job: JobSummary) -> dict[str, OptionChanges]:
    """Return the changes that request the job's GPUs, for each option that can express their number."""
    if not job.gpus or "," in job.gpu_type or "gpu" in command.options.get("tres-per-task", ""):
        return {}
    gpu_type = f"{job.gpu_type}:" if job.gpu_type else ""
    found: dict[str, OptionChanges] = {"gpus": {"gpus": f"{gpu_type}{job.gpus}"}}
    if job.gpus % job.nodes == 0:
        per_node = f"{gpu_type}{job.gpus // job.nodes}"
        nodes = {"nodes": job.nodes} if job.nodes > 1 else {}
        found["gres"] = {"gres": ",".join([f"gpu:{per_node}", *_other_gres(command)]), **nodes}
        found["gpus-per-node"] = {"gpus-per-node": per_node, **nodes}
        found["gpus-per-socket"] = {"gpus-per-socket": per_node, "sockets-per-node": 1, **nodes}
    if job.gpus % job.tasks == 0:
        found["gpus-per-task"] = {"gpus-per-task": f"{gpu_type}{job.gpus // job.tasks}", "ntasks": job.tasks}
    return {name: {**_without_gpus(command), **changes} for name, changes in found.items()}


def _memory_options(job: JobSummary, round_up: bool = False) -> dict[str, OptionChanges]:
    """Return the changes that request the job's memory, for each option that can express the amount.

    With `round_up`, an amount that cannot be divided evenly among the CPUs or GPUs is raised until it can.
    """
    gpus_per_node = 0 if job.gpus % job.nodes else job.gpus // job.nodes
    divisors = {"mem": 1, "mem-per-cpu": job.cpus_per_node, "mem-per-gpu": gpus_per_node}
    return {
        name: {**dict.fromkeys(_MEMORY_OPTIONS), name: _size(-(-job.memory_mb // divisor))}
        for name, divisor in divisors.items()
        if job.memory_mb and divisor and (round_up or job.memory_mb % divisor == 0)
    }


def _size(megabytes: int) -> str:
    return f"{megabytes}M" if megabytes % 1024 else f"{megabytes // 1024}G"


def _count_options(command: SubmitCommand, job: JobSummary) -> Iterator[OptionChanges]:
    if not command.has_any(*_COUNT_OPTIONS):
        return
    tasks = job.tasks
    found: list[OptionChanges] = [{"ntasks": tasks}, {"nodes": job.nodes, "ntasks": tasks}]
    # A request for tasks alone leaves the number of nodes open.
    node_counts = [job.nodes] if command.has_any("nodes", "ntasks-per-node") else [job.nodes, 2, tasks]
    for nodes in dict.fromkeys(count for count in node_counts if tasks % count == 0):
        found += [{"nodes": nodes}] * (nodes == tasks)
        found += [{"nodes": nodes, "ntasks-per-node": tasks // nodes}]
        found += [{"ntasks": tasks, "ntasks-per-node": tasks // nodes}]
        found += [{"ntasks-per-node": tasks}] * (nodes == 1)
    if job.nodes > 1:
        found.append({"nodes": f"1-{job.nodes}", "ntasks": None if tasks == job.nodes else tasks})
    yield from ({**dict.fromkeys(_COUNT_OPTIONS), **changes} for changes in found)


def respell(command: SubmitCommand, job: JobSummary, settings: set[str]) -> SubmitCommand:
    """Return `command` with the job's values for some settings, using the options that it already has."""
    changes: dict[str, str | int | None] = {
        name: job.options[name] for name in job.options if name in settings
    }
    if "partition" in settings:
        changes["partition"] = ",".join(job.partitions)
    if settings & {"nodes", "tasks"}:
        by_node = command.has_any("ntasks-per-node") and job.tasks % job.nodes == 0
        needs_tasks = command.has_any("ntasks") or not (by_node or job.tasks == job.nodes)
        changes["nodes"] = job.nodes if "nodes" in settings or command.has_any("nodes") else None
        changes["ntasks"] = job.tasks if needs_tasks else None
        changes["ntasks-per-node"] = job.tasks // job.nodes if by_node else None
    if settings & {"gpus", "nodes", "tasks"}:
        changes |= _in_same_option(command, _gpu_options(command, job)) or _without_gpus(command)
    if settings & {"memory", "gpus", "nodes", "tasks", "cpus-per-task", "cpus-per-gpu", "exclusive"}:
        all_or_default = {**dict.fromkeys(_MEMORY_OPTIONS), "mem": job.memory_mb}
        changes |= _in_same_option(command, _memory_options(job)) or all_or_default
    return command.changed(changes)


def _in_same_option(command: SubmitCommand, by_option: dict[str, OptionChanges]) -> OptionChanges | None:
    names = sorted(by_option, key=lambda name: not command.has_any(name))
    return by_option[names[0]] if names else None


def updates(
    command: SubmitCommand, job: JobSummary, overridden: set[str], partitions: Iterable[str], release: Release
) -> Iterator[Update]:
    """Yield the ways to get `job` by submitting a held job that differs in one setting, and updating it.

    `overridden` has the settings that the script changed, which the command need not have an option for.
    """

    def each(setting: str, submissions: list[OptionChanges], values: dict[str, object]) -> Iterator[Update]:
        # The unchanged command is for a script that accepts the request and overrides the setting.
        changed = (command.changed({**changes, "hold": ""}) for changes in (*submissions, {}))
        for submission in {other.line: other for other in changed}.values():
            for key, value in values.items():
                yield Update(setting, submission, shlex.quote(f"{key}={value}"))

    others: list[OptionChanges] = [{"partition": name} for name in _other_partitions(job, partitions)]
    yield from each("partition", others, {"Partition": ",".join(job.partitions)})
    for name, key in _UPDATE_KEYS.items():
        if (command.has_any(name) or name in overridden) and job.options[name] is not None:
            yield from each(name, [{name: 1 if name == "time" else None}], {key: job.options[name]})
    yield from each("memory", [{**dict.fromkeys(_MEMORY_OPTIONS), "mem": "100M"}], _memory_keys(job))
    no_gpus = {**_without_gpus(command), "mem-per-gpu": None, "cpus-per-gpu": None}
    yield from each("gpus", [no_gpus], _gpu_keys(command, job, release))
    if job.nodes > 1:
        yield from each("nodes", [{"nodes": 1}], {"NumNodes": job.nodes})
    if job.tasks > job.nodes:
        yield from each("tasks", [{"ntasks": job.nodes, "ntasks-per-node": None}], {"NumTasks": job.tasks})


def update_spellings(
    job: JobSummary, settings: set[str], partitions: Iterable[str], release: Release
) -> Iterator[tuple[EquivalenceName, str]]:
    """Yield the assignments of `scontrol update` that give one of these settings the value that `job` has."""
    if "partition" in settings:
        for changes in _partition_lists(job, partitions):
            yield "partition-list", f"Partition={changes['partition']}"
    if "memory" in settings:
        yield from (("memory", f"{key}={value}") for key, value in _memory_keys(job).items())
    if "gpus" in settings:
        keys = _gpu_keys(SubmitCommand("sbatch", {}, ()), job, release)
        yield from (("gpus", f"{key}={value}") for key, value in keys.items())


def _memory_keys(job: JobSummary) -> dict[str, object]:
    divisors = {"MinMemoryNode": 1, "MinMemoryCPU": job.cpus_per_node}
    return {
        key: job.memory_mb // divisor
        for key, divisor in divisors.items()
        if job.memory_mb and divisor and job.memory_mb % divisor == 0
    }


def _gpu_keys(command: SubmitCommand, job: JobSummary, release: Release) -> dict[str, object]:
    if "gres" not in (by_option := _gpu_options(command, job)):
        return {}
    total = f"{gres_prefix(release)}gpu:{by_option['gpus']['gpus']}"
    return {"Gres": by_option["gres"]["gres"], "TresPerJob": total}
