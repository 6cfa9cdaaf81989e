"""Reads and formats the `KEY=VALUE` settings of accounting records, for sacctmgr and for its dump file."""

import re
from collections.abc import Collection

from workbench.project.accounting.database import Account, AccountingUser, Association, Limits, Qos
from workbench.slurm.constants import INFINITE
from workbench.slurm.times import format_minutes, parse_time_limit
from workbench.util.text import split_commas

Record = Qos | Account | AccountingUser | Association
# Each item is KEYWORD/LENGTH, where LENGTH is the length of its shortest abbreviation. `>NAME` follows if it
# is another name for a setting, and `:TRES` if it sets that limit for one TRES. The first match wins.
_GROUP_KEYS = """GrpCPUMins/7>GrpTRESMins:cpu GrpCPURunMins/7>GrpTRESRunMins:cpu GrpCPUs/7>GrpTRES:cpu
    GrpJobs/4 GrpJobsAccrue/8 GrpMemory/4>GrpTRES:mem GrpNodes/4>GrpTRES:node GrpSubmitJobs/4 GrpTRES/7
    GrpTRESMins/8 GrpTRESRunMins/8 GrpWall/4"""
_PER_JOB_KEYS = """MaxCPUMinsPerJob/7>MaxTRESMinsPerJob:cpu MaxCPUsPerJob/7>MaxTRESPerJob:cpu
    MaxNodesPerJob/4>MaxTRESPerJob:node MaxTRESPerJob/7 MaxTRESPJ/9>MaxTRESPerJob MaxTRESPerNode/11
    MaxTRESPN/9>MaxTRESPerNode MaxTRESMinsPerJob/8 MaxTRESMinsPJ/13>MaxTRESMinsPerJob MaxWallDurationPerJob/4
    MinPrioThreshold/4"""
_KEYS: dict[type[Record], str] = {
    Account: "Description/1 Organization/1",
    AccountingUser: "AdminLevel/2 DefaultAccount/8 DefaultWCKey/8 WCKeys/1 Coordinator/3",
    Association: f"""Comment/2 DefaultQOS/8 Fairshare/1 Shares/1>Fairshare {_GROUP_KEYS} {_PER_JOB_KEYS}
        MaxCPURunMins/7>MaxTRESRunMins:cpu MaxJobs/4 MaxJobsAccrue/8 MaxSubmitJobs/4 MaxTRESRunMins/8
        Priority/2 QOSLevel/1>QOS""",
    Qos: f"""Description/1 Flags/2 GraceTime/3 {_GROUP_KEYS} {_PER_JOB_KEYS} LimitFactor/6
        MaxCPUsPerUser/11>MaxTRESPerUser:cpu MaxCPUsPU/9>MaxTRESPerUser:cpu MaxJobsAccruePerAccount/17
        MaxJobsAccruePA/15>MaxJobsAccruePerAccount MaxJobsAccruePerUser/17
        MaxJobsAccruePU/15>MaxJobsAccruePerUser MaxJobsPerAccount/11 MaxJobsPA/9>MaxJobsPerAccount
        MaxJobsPerUser/4 MaxJobsPU/4>MaxJobsPerUser MaxNodesPerUser/8>MaxTRESPerUser:node
        MaxNodesPU/8>MaxTRESPerUser:node MaxSubmitJobsPerAccount/17
        MaxSubmitJobsPA/15>MaxSubmitJobsPerAccount MaxSubmitJobsPerUser/4
        MaxSubmitJobsPU/4>MaxSubmitJobsPerUser MaxTRESPerAccount/11 MaxTRESPA/9>MaxTRESPerAccount
        MaxTRESPerUser/11 MaxTRESPU/9>MaxTRESPerUser MaxTRESRunMinsPerAccount/24
        MaxTRESRunMinsPerAcct/20>MaxTRESRunMinsPerAccount MaxTRESRunMinsPA/16>MaxTRESRunMinsPerAccount
        MaxTRESRunMinsPerUser/20 MaxTRESRunMinsPU/16>MaxTRESRunMinsPerUser MinCPUsPerJob/7>MinTRESPerJob:cpu
        MinTRESPerJob/7 PreemptMode/8 Preempt/7 PreemptExemptTime/8 Priority/3 UsageFactor/6
        UsageThreshold/6""",
}
QOS_FLAGS = (
    "DenyOnLimit", "EnforceUsageThreshold", "PartitionMinNodes", "PartitionMaxNodes", "PartitionTimeLimit",
    "RequiresReservation", "OverPartQOS", "PartQOS", "NoReserve", "NoDecay", "Relative", "UsageFactorSafe",
)  # fmt: skip
# The TRES that every cluster tracks, in the order of their ids.
STANDARD_TRES = ("cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages")
_UNITS = "KMGTP"


class InvalidSetting(ValueError):
    """A setting has a value that sacctmgr does not accept. `name` is the setting's full name."""

    def __init__(self, name: str, value: str) -> None:
        super().__init__(f"`{value[:80]}` is not a valid value for {name}.")
        self.name, self.value = name, value


def match_keyword(word: str, keywords: str) -> str | None:
    """Return the name that a word stands for, among keywords that are written as in `_KEYS`."""
    for item in keywords.split():
        keyword, _, rest = item.partition("/")
        length, _, name = rest.partition(">")
        if len(word) >= int(length) and keyword.lower().startswith(word.lower()):
            return name or keyword
    return None


def setting_name(kind: type[Record], key: str) -> str | None:
    """Return the full name of a setting, or None if this kind of record has no such setting."""
    return match_keyword(key.rstrip("+-"), _KEYS[kind])


def apply_setting(record: Record, key: str, value: str) -> bool:
    """Apply `key=value`, and return False if the record has no such setting. It can raise InvalidSetting.

    A key may be abbreviated, and the key of a list may end with `+` or `-`. The value -1 removes a limit.
    """
    name = setting_name(type(record), key)
    if name is None:
        return False
    operator = key[-1] if key[-1] in "+-" else ""
    match record, name:
        case Account() | Qos(), "Description":
            record.description = value
        case Account(), _:
            record.organization = value
        case AccountingUser(), "DefaultAccount":
            record.default_account = value.lower()
        case AccountingUser(), "AdminLevel":
            record.admin_level = _parse_admin_level(value)
        case Association(), "QOS":
            change_qos_list(record, operator, value)
        case Association(), "DefaultQOS":
            record.default_qos = "" if value == "-1" else value.lower()
        case Association(), "Comment":
            record.comment = value
        case Qos(), "Priority":
            record.priority = _parse_count(name, value) or 0
        case Qos(), "Flags":
            flags = {_parse_flag(word) for word in split_commas(value) if word != "-1"}
            record.flags = {"+": record.flags | flags, "-": record.flags - flags}.get(operator, flags)
        case Association() | Qos(), _ if is_limit(name):
            _set_limit(record.limits, name, value)
        case AccountingUser() | Association() | Qos(), _:
            record.other[name] = "" if value == "-1" else value
    return True


def is_limit(name: str) -> bool:
    return name.startswith(("Grp", "Max", "Min"))


def change_qos_list(association: Association, operator: str, text: str) -> None:
    """Replace an association's QOS list, or change it if the operator or the names have a `+` or `-`."""
    items = [item if item[0] in "+-" else operator + item for item in split_commas(text.lower())]
    if not any(item[0] in "+-" for item in items):
        association.qos, association.qos_added, association.qos_removed = set(items) or None, set(), set()
        return
    added = {item.lstrip("+") for item in items if item[0] != "-"}
    removed = {item[1:] for item in items if item[0] == "-"}
    if association.qos is None:
        association.qos_added = (association.qos_added - removed) | added
        association.qos_removed = (association.qos_removed - added) | removed
    else:
        association.qos = (association.qos | added) - removed or None


def _parse_admin_level(text: str) -> str:
    level = match_keyword(text[:1], "None/1 Operator/1 Administrator/1 SuperUser/1>Administrator")
    if level is None:
        raise InvalidSetting("AdminLevel", text)
    return level


def _parse_flag(word: str) -> str:
    flag = next((flag for flag in QOS_FLAGS if flag.lower().startswith(word.strip().lower())), None)
    if flag is None:
        raise InvalidSetting("Flags", word)
    return flag


def _parse_count(name: str, text: str) -> int | None:
    """Return a number, or None for a negative one, which removes the setting."""
    if not re.fullmatch("-?[0-9]{1,18}", text):
        raise InvalidSetting(name, text)
    return None if text.startswith("-") else int(text)


def _set_limit(limits: Limits, name: str, text: str) -> None:
    name, _, tres = name.partition(":")
    values: dict[str, int | None]
    if "TRES" in name:
        values = _parse_tres(name, f"{tres}={text}" if tres else text)
    elif "Wall" in name:
        minutes = parse_time_limit(text)
        if minutes is None:
            raise InvalidSetting(name, text)
        values = {"": None if minutes == INFINITE else minutes}
    else:
        values = {"": _parse_count(name, text)}
    for tres, value in values.items():
        if value is None:
            limits.pop((name, tres), None)
        else:
            limits[name, tres] = value


def _parse_tres(name: str, text: str) -> dict[str, int | None]:
    counts: dict[str, int | None] = {}
    for item in split_commas(text):
        found = re.fullmatch(rf"([^=\s]+)=(-?[0-9]{{1,18}}(?:\.[0-9]+)?)([{_UNITS}]?)", item, re.IGNORECASE)
        if not found:
            raise InvalidSetting(name, text)
        tres, count = found[1].lower(), float(found[2])
        if found[3]:
            count *= 1024 ** (_UNITS.index(found[3].upper()) + (-1 if _is_in_mib(tres) else 1))
        counts[tres] = None if count < 0 else int(count)
    return counts


def _is_in_mib(tres: str) -> bool:
    return tres == "mem" or tres.startswith("bb/")


def limit_counts(limits: Limits, name: str) -> dict[str, int]:
    """Return the values of one limit by TRES, in the order in which Slurm checks them."""
    counts = {tres: value for (limit, tres), value in limits.items() if limit == name}
    order = [tres for tres in STANDARD_TRES if tres in counts] + sorted(counts.keys() - STANDARD_TRES)
    return {tres: counts[tres] for tres in order}


def format_tres(counts: dict[str, int]) -> str:
    """Format TRES counts as sacct and sacctmgr do, for example `cpu=8,mem=4G`."""
    return ",".join(
        f"{tres}={format_memory(count) if _is_in_mib(tres) else count}"
        for tres, count in sorted(counts.items())
    )


def format_memory(mib: int) -> str:
    """Format a size in the largest unit that shows it exactly, or with a half, such as `1.50G`."""
    size, unit = float(mib), 1
    while size >= 1024 and size % 512 == 0 and unit < len(_UNITS) - 1:
        size, unit = size / 1024, unit + 1
    return f"{size:.{0 if size.is_integer() else 2}f}{_UNITS[unit]}" if mib else "0"


def format_limit(limits: Limits, name: str) -> str:
    """Return a limit as `sacctmgr show` prints it, or an empty string if it is not set."""
    name, _, tres = name.partition(":")
    if "TRES" in name and not tres:
        return format_tres(limit_counts(limits, name))
    value = limits.get((name, tres))
    if value is None:
        return ""
    return format_minutes(value) if "Wall" in name else format_memory(value) if tres == "mem" else str(value)


def format_flags(flags: Collection[str]) -> str:
    return ",".join(sorted(flags))


def format_own_qos(association: Association) -> str:
    """Return the QOS list that is set in an association itself, such as `high,normal` or `+high,-low`."""
    if association.qos is not None:
        return ",".join(sorted(association.qos))
    changes = [f"+{name}" for name in association.qos_added] + [
        f"-{name}" for name in association.qos_removed
    ]
    return ",".join(sorted(changes))
