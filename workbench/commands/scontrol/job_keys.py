"""The keys of `scontrol update job`, and the way in which scontrol reads each value."""

import re
from collections.abc import Callable

from msgspec import Struct

from workbench.commands.parsing import value_types
from workbench.commands.parsing.command_line import abbreviates
from workbench.slurm import times
from workbench.slurm.constants import INFINITE, INFINITE16, NICE_OFFSET, NO_VAL, NO_VAL16
from workbench.slurm.job_flags import JobFlag

Fields = dict[str, str | int | None]  # Values for fields of job_desc, by name.
Reader = Callable[[str, int], Fields]  # Takes the text and the current time. May raise InvalidValue.
_INT_MAX = 2**31 - 1


class InvalidValue(ValueError):
    """scontrol cannot read a value. The arguments are error lines, and `{key}` and `{value}` are filled in.

    Slurm prints a few of these errors without the usual prefix, and exits with 0 after others.
    """

    def __init__(self, *lines: str, prefixed: bool = True, status: int = 1) -> None:
        self.lines = lines or ("Invalid {key} value: {value}",)
        self.prefixed, self.status = prefixed, status


class JobKey(Struct, frozen=True):
    """A key of `scontrol update job`."""

    name: str
    min_length: int  # The length of its shortest abbreviation.
    read: Reader


def _leading_number(text: str) -> int:
    found = re.match(r"\s*[-+]?[0-9]{1,30}", text)
    return int(found[0]) if found else 0


def _read_unsigned(text: str, limit: int) -> int:
    """Read a whole number below `limit`. Like scontrol, this accepts no unit, and takes "" as 0."""
    if not re.fullmatch(r"(\s*[-+]?[0-9]{1,30})?", text) or not 0 <= _leading_number(text) < limit:
        raise InvalidValue
    return _leading_number(text)


def _text(field: str) -> Reader:
    return lambda text, _now: {field: text}


def _number(field: str, limit: int = NO_VAL16) -> Reader:
    return lambda text, _now: {field: _read_unsigned(text, limit)}


def _memory(field: str) -> Reader:
    unset: Fields = {"min_mem_per_node": None, "min_mem_per_cpu": None}
    return lambda text, _now: unset | {field: _read_unsigned(text, 2**63 - 1)}


def _signed(field: str, key: str) -> Reader:
    def read(text: str, _now: int) -> Fields:
        if abs(number := _leading_number(text)) > NICE_OFFSET - 3:
            raise InvalidValue(f"{key} value out of range (+/- {NICE_OFFSET - 3}). Value ignored")
        return {field: number}

    return read


def _read_yes_no(text: str) -> int | None:
    return 1 if abbreviates(text, "yes", 1) else 0 if abbreviates(text, "no", 1) else None


def _switch(field: str) -> Reader:
    def read(text: str, _now: int) -> Fields:
        answer = _read_yes_no(text)
        return {field: _read_unsigned(text, NO_VAL16) if answer is None else answer}

    return read


def _flag(set_bit: int, reset_bit: int) -> Reader:
    def read(text: str, _now: int) -> Fields:
        if (answer := _read_yes_no(text)) is None:
            raise InvalidValue
        return {"bitflags": int(set_bit if answer else reset_bit)}

    return read


def _specialized(field: str) -> Reader:
    """Return the reader of CoreSpec or ThreadSpec. `*` and `-1` remove the specialization."""
    return lambda text, _now: (
        {"thread_spec": INFINITE16 >> 1} if text in ("*", "-1") else {field: _read_unsigned(text, NO_VAL16)}
    )


def _minutes(field: str) -> Reader:
    def read(text: str, _now: int) -> Fields:
        if (minutes := times.parse_time_limit(text)) is None:
            raise InvalidValue("Invalid {key} value")
        return {field: minutes}

    return read


def _timestamp(field: str) -> Reader:
    def read(text: str, now: int) -> Fields:
        if not (moment := times.parse_timestamp(text, now)):
            raise InvalidValue("Invalid time specification (pos=0): {value}", prefixed=False, status=0)
        return {field: max(moment, now) if field == "begin_time" else moment}

    return read


def _read_delay_boot(text: str, _now: int) -> Fields:
    if (seconds := times.parse_seconds(text) % 2**32) == NO_VAL:
        raise InvalidValue("Invalid {key} value")
    return {"delay_boot": seconds}


def _read_throttle(text: str, _now: int) -> Fields:
    if _leading_number(text) < 0:
        raise InvalidValue("Invalid {key} value")
    return {"array_inx": text}


def _read_cpu_range(text: str, _now: int) -> Fields:
    if text[:1] in ("", "*"):
        return {"min_cpus": 1, "max_cpus": _INT_MAX}
    found = re.fullmatch(r"\+?([0-9]{1,9})([km]?)(?:-(0*[1-9][0-9]{0,8})([km]?))?", text.lower())
    if not found:
        raise InvalidValue('Invalid numeric value "{value}" for {key}.', "Invalid {key} value: {value}")
    low, high = (int(found[i] or 0) * 1024 ** " km".index(found[i + 1] or " ") for i in (1, 3))
    if not 0 < low <= (high or low) <= _INT_MAX:
        raise InvalidValue
    return {"min_cpus": low, "max_cpus": high or None}


def _read_node_count(text: str, now: int) -> Fields:
    if text.lower() in ("0", "all"):
        return {"min_nodes": 0 if text == "0" else INFINITE}
    try:
        low, high, *_ = value_types.NODE_RANGE.read(text, now)
    except value_types.BadOptionValue as error:
        raise InvalidValue(str(error), status=0) from None
    return {"min_nodes": low, "max_nodes": high}


def _read_switches(text: str, _now: int) -> Fields:
    _, has_wait, wait = text.partition("@")
    wait_s = times.parse_minutes(wait) * 60 % 2**32 if has_wait else None
    return {"req_switch": _leading_number(text) % 2**32, "wait4switch": wait_s}


def _read_gres(text: str, _now: int) -> Fields:
    return {"gres": text}  # The caller adds the prefix, which depends on the release.


def _read_mail_type(text: str, now: int) -> Fields:
    try:
        return {"mail_type": value_types.MAIL_TYPE.read(text, now)}
    except value_types.BadOptionValue:
        raise InvalidValue("Invalid MailType: {value}", prefixed=False) from None


# An abbreviation means the first key in this list that it fits.
JOB_KEYS = (
    JobKey("JobId", 3, _text("job_id")),
    JobKey("AdminComment", 6, _text("admin_comment")),
    JobKey("SiteFactor", 5, _signed("site_factor", "SiteFactor")),
    JobKey("ArrayTaskThrottle", 10, _read_throttle),
    JobKey("Comment", 3, _text("comment")),
    JobKey("Clusters", 8, _text("clusters")),
    JobKey("ClusterFeatures", 8, _text("cluster_features")),
    JobKey("DelayBoot", 5, _read_delay_boot),
    JobKey("Extra", 3, _text("extra")),
    JobKey("TimeLimit", 5, _minutes("time_limit")),
    JobKey("TimeMin", 5, _minutes("time_min")),
    JobKey("Priority", 2, _number("priority", NO_VAL)),
    JobKey("Nice", 2, _signed("nice", "Nice")),
    JobKey("CPUsPerTask", 9, _number("cpus_per_task")),
    JobKey("CpusPerTres", 9, _text("cpus_per_tres")),
    JobKey("NumCPUs", 6, _read_cpu_range),
    JobKey("NumTasks", 8, _number("num_tasks", NO_VAL)),
    JobKey("ReqProcs", 8, _number("num_tasks", NO_VAL)),
    JobKey("Requeue", 4, _number("requeue")),
    JobKey("ReqNodes", 8, _read_node_count),
    JobKey("NumNodes", 8, _read_node_count),
    JobKey("ReqSockets", 4, _number("sockets_per_node")),
    JobKey("ReqCores", 4, _number("cores_per_socket")),
    JobKey("TasksPerNode", 2, _number("ntasks_per_node")),
    JobKey("ReqThreads", 4, _number("threads_per_core")),
    JobKey("MinCPUsNode", 4, _number("pn_min_cpus")),
    JobKey("MinMemoryNode", 10, _memory("min_mem_per_node")),
    JobKey("MinMemoryCPU", 10, _memory("min_mem_per_cpu")),
    JobKey("MinTmpDiskNode", 5, _number("pn_min_tmp_disk", NO_VAL)),
    JobKey("Partition", 2, _text("partition")),
    JobKey("QOS", 2, _text("qos")),
    JobKey("ReservationName", 3, _text("reservation")),
    JobKey("Name", 2, _text("name")),
    JobKey("JobName", 4, _text("name")),
    JobKey("WCKey", 1, _text("wckey")),
    JobKey("SegmentSize", 7, _number("segment_size")),
    JobKey("SpreadSegments", 6, _flag(JobFlag.SPREAD_SEGMENTS, JobFlag.RESET_SPREAD_SEGMENTS)),
    JobKey(
        "ConsolidateSegments", 11, _flag(JobFlag.CONSOLIDATE_SEGMENTS, JobFlag.RESET_CONSOLIDATE_SEGMENTS)
    ),
    JobKey("StdErr", 6, _text("std_err")),
    JobKey("StdIn", 5, _text("std_in")),
    JobKey("StdOut", 6, _text("std_out")),
    JobKey("Switches", 5, _read_switches),
    JobKey("wait-for-switch", 5, _number("wait4switch", NO_VAL)),
    JobKey("OverSubscribe", 2, _switch("shared")),
    JobKey("Shared", 2, _switch("shared")),
    JobKey("Contiguous", 3, _switch("contiguous")),
    JobKey("CoreSpec", 4, _specialized("core_spec")),
    JobKey("MemPerTres", 5, _text("mem_per_tres")),
    JobKey("ThreadSpec", 4, _specialized("thread_spec")),
    JobKey("TresBind", 5, _text("tres_bind")),
    JobKey("TresFreq", 5, _text("tres_freq")),
    JobKey("TresPerJob", 8, _text("tres_per_job")),
    JobKey("TresPerNode", 8, _text("tres_per_node")),
    JobKey("TresPerSocket", 8, _text("tres_per_socket")),
    JobKey("TresPerTask", 8, _text("tres_per_task")),
    JobKey("ExcNodeList", 3, _text("exc_nodes")),
    JobKey("NodeList", 8, _text("req_nodes")),
    JobKey("ReqNodeList", 8, _text("req_nodes")),
    JobKey("Features", 1, _text("features")),
    JobKey("Prefer", 3, _text("prefer")),
    JobKey("Gres", 2, _read_gres),
    JobKey("Account", 1, _text("account")),
    JobKey("BurstBuffer", 1, _text("burst_buffer")),
    JobKey("Dependency", 1, _text("dependency")),
    JobKey("Licenses", 1, _text("licenses")),
    JobKey("EligibleTime", 2, _timestamp("begin_time")),
    JobKey("StartTime", 2, _timestamp("begin_time")),
    JobKey("EndTime", 2, _timestamp("end_time")),
    JobKey("Reboot", 3, _switch("reboot")),
    JobKey("UserID", 3, _text("job_user")),
    JobKey("Deadline", 3, _timestamp("deadline")),
    JobKey("WorkDir", 2, _text("work_dir")),
    JobKey("MailType", 5, _read_mail_type),
    JobKey("MailUser", 5, _text("mail_user")),
    JobKey("MCSLabel", 4, _text("mcs_label")),
)
# The name by which an error message refers to a key, if that is not the key's own name.
NAMES_IN_ERRORS = {"ReqProcs": "NumTasks", "Shared": "OverSubscribe", "Reboot": "reboot"}


def find_key(word: str) -> JobKey | None:
    return next((key for key in JOB_KEYS if abbreviates(word, key.name, key.min_length)), None)
