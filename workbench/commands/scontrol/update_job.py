"""The scontrol subcommands that change jobs: update, hold, release, requeue, suspend and resume."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import REQUEST_FIELDS, JobRequest, SlurmError
from workbench.cluster.slurmctld import job_admin
from workbench.commands.invocation import CommandInvocation
from workbench.commands.output.record_values import time_limit
from workbench.commands.parsing import value_types as v
from workbench.commands.parsing.command_line import abbreviates, full_keyword
from workbench.commands.parsing.job_ids import change_jobs, parse_job_id, split_ids
from workbench.slurm.constants import INFINITE

_YES_NO = v.ValueType(lambda text, _now: int(v.one_of("yes", "no", "1", "0").read(text, 0) in ("yes", "1")))
# For each key: the length of its shortest abbreviation, the job_desc field that it sets, and its type.
JOB_KEYS = (
    ("AdminComment", 6, "admin_comment", v.TEXT),
    ("Comment", 3, "comment", v.TEXT),
    ("Extra", 3, "extra", v.TEXT),
    ("TimeLimit", 5, "time_limit", v.MINUTES),
    ("TimeMin", 5, "time_min", v.MINUTES),
    ("Priority", 2, "priority", v.NUMBER),
    ("Nice", 2, "nice", v.NICE),
    ("CPUsPerTask", 9, "cpus_per_task", v.COUNT),
    ("NumCPUs", 6, "min_cpus", v.COUNT),
    ("NumTasks", 8, "num_tasks", v.COUNT),
    ("Requeue", 4, "requeue", v.NUMBER),
    ("NumNodes", 8, "min_nodes", v.NODE_RANGE),
    ("ReqNodes", 8, "min_nodes", v.NODE_RANGE),
    ("TasksPerNode", 2, "ntasks_per_node", v.COUNT),
    ("MinCPUsNode", 4, "pn_min_cpus", v.COUNT),
    ("MinMemoryNode", 10, "min_mem_per_node", v.MEGABYTES),
    ("MinMemoryCPU", 10, "min_mem_per_cpu", v.MEGABYTES),
    ("MinTmpDiskNode", 5, "pn_min_tmp_disk", v.MEGABYTES),
    ("Partition", 2, "partition", v.TEXT),
    ("QOS", 2, "qos", v.TEXT),
    ("ReservationName", 3, "reservation", v.TEXT),
    ("Name", 2, "name", v.TEXT),
    ("JobName", 4, "name", v.TEXT),
    ("WCKey", 1, "wckey", v.TEXT),
    ("StdErr", 6, "std_err", v.TEXT),
    ("StdIn", 5, "std_in", v.TEXT),
    ("StdOut", 6, "std_out", v.TEXT),
    ("OverSubscribe", 2, "shared", _YES_NO),
    ("Shared", 2, "shared", _YES_NO),
    ("Contiguous", 3, "contiguous", _YES_NO),
    ("TresPerJob", 8, "tres_per_job", v.TEXT),
    ("TresPerNode", 8, "tres_per_node", v.TEXT),
    ("TresPerSocket", 8, "tres_per_socket", v.TEXT),
    ("TresPerTask", 8, "tres_per_task", v.TEXT),
    ("ExcNodeList", 3, "exc_nodes", v.TEXT),
    ("NodeList", 8, "req_nodes", v.TEXT),
    ("ReqNodeList", 8, "req_nodes", v.TEXT),
    ("Features", 1, "features", v.TEXT),
    ("Prefer", 3, "prefer", v.TEXT),
    ("Gres", 2, "tres_per_node", v.GRES),
    ("Account", 1, "account", v.TEXT),
    ("BurstBuffer", 1, "burst_buffer", v.TEXT),
    ("Dependency", 1, "dependency", v.TEXT),
    ("Licenses", 1, "licenses", v.TEXT),
    ("EligibleTime", 2, "begin_time", v.TIMESTAMP),
    ("StartTime", 2, "begin_time", v.TIMESTAMP),
    ("Deadline", 3, "deadline", v.TIMESTAMP),
    ("WorkDir", 2, "work_dir", v.TEXT),
    ("MailType", 5, "mail_type", v.MAIL_TYPE),
    ("MailUser", 5, "mail_user", v.TEXT),
    ("MCSLabel", 4, "mcs_label", v.TEXT),
)
_NOT_MODELLED = (
    "ArrayTaskThrottle Clusters ClusterFeatures CoreSpec CpusPerTres DelayBoot EndTime MemPerTres Reboot "
    "ReqCores ReqSockets ReqThreads SegmentSize SiteFactor Switches ThreadSpec TresBind TresFreq UserID"
)
_NO_GROUP = 99


def update(command: CommandInvocation, pairs: list[tuple[str, str]]) -> None:
    ids = [value for key, value in pairs if abbreviates(key, "JobId", 3)]
    if not ids:  # Without a JobId, JobName selects the jobs.
        name_pair = next(pair for pair in pairs if abbreviates(pair[0], "JobName", 4))
        ids, pairs = [f"Name={name_pair[1]}"], [pair for pair in pairs if pair is not name_pair]
    request = JobRequest(command.user.uid, _NO_GROUP)
    direction = 0  # This is 1 for TimeLimit+=N, and -1 for TimeLimit-=N.
    for key, value in pairs:
        relative = re.fullmatch(r"(\w+)(?:([-+])=|=([-+])(?!1$))(.*)", f"{key}={value}")
        if relative and abbreviates(relative[1], "TimeLimit", 5):
            key, value, direction = relative[1], relative[4], int(f"{relative[2] or relative[3]}1")
        if not abbreviates(key, "JobId", 3):
            _set_field(command, request, key, value)
    if not request.typed:
        command.print_error("No changes specified")
        return

    def adjusted(job: Job) -> JobRequest:
        if not direction:
            return request
        limit = time_limit(command.controller, job)
        if limit == INFINITE or limit + direction * (request.time_limit or 0) <= 0:
            raise SlurmError("ESLURM_INVALID_TIME_LIMIT")
        return replace(request, time_limit=min(limit + direction * (request.time_limit or 0), INFINITE))

    _send_update(command, ids[-1:], adjusted)


def _set_field(command: CommandInvocation, request: JobRequest, key: str, text: str) -> None:
    found = next((entry for entry in JOB_KEYS if abbreviates(key, entry[0], entry[1])), None)
    if found is None:
        if full_keyword(key, _NOT_MODELLED.split(), 3):
            command.fail_not_modelled(f"update {key}")
        command.abort(f"Update of this parameter is not supported: {key}={text}", "Request aborted")
    name, _, field, value_type = found
    try:
        value = value_type.read(text, command.controller.now)
    except v.BadOptionValue:
        command.fail(f"Invalid {name} value" + f": {text}" * (value_type is not v.MINUTES))
    if value_type is v.NODE_RANGE:
        value, request.max_nodes = value[0], value[1] or None
    if field not in REQUEST_FIELDS and field not in ("extra", "wckey"):
        command.not_modelled(f"update {name}", "The new value does not affect how the job runs.")
    request.set(field, value)
    request.typed[field] = f"{key}={text}"


def set_priority(
    command: CommandInvocation, words: list[str], priority: int, user_hold: bool = False
) -> None:
    """Hold jobs with priority 0, or release them with INFINITE."""
    request = JobRequest(command.user.uid, _NO_GROUP, priority=priority, typed={"priority": command.args[0]})
    if error := _send_update(command, words, lambda _job: request, user_hold):
        command.print_error(f"slurm_suspend error:{error}")


def _send_update(
    command: CommandInvocation,
    words: list[str],
    request_for: Callable[[Job], JobRequest],
    user_hold: bool = False,
) -> SlurmError | None:
    def change(job: Job) -> None:
        request, messages = request_for(job), list[str]()
        sent = replace(request, other=dict(request.other))
        try:
            job_admin.update_job(command.controller, job, sent, command.user, messages, user_hold)
        finally:
            command.log_plugin_messages(messages, "error")

    return change_each_job(command, words, change)


def change_each_job(
    command: CommandInvocation, words: list[str], change: Callable[[Job], object]
) -> SlurmError | None:
    """Apply `change` to each job that the words name. Print each error, and return the last one."""
    last_error = None
    for text in [text for word in words for text in _job_ids_in(command, word)]:
        try:
            if (selector := parse_job_id(text)) is None or selector.step:
                raise SlurmError("ESLURM_INVALID_JOB_ID")
            change_jobs(command, selector, change)
        except SlurmError as error:
            command.print_error(f"{error} for job {text}")
            last_error = error
    return last_error


def _job_ids_in(command: CommandInvocation, word: str) -> list[str]:
    key, equals, value = word.partition("=")
    if not equals or key.lower() not in ("name", "jobname"):
        return split_ids([value if equals and abbreviates(key, "JobId", 3) else word]) or [word]

    def find_by_name() -> list[str]:
        jobs = command.controller.jobs.values()
        return [str(job.id) for job in jobs if job.request.name == value and not job.finished]

    return command.rpc(find_by_name, "slurm_load_jobs error")
