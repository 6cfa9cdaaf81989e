"""The value types of job options. Each one parses its value from text and formats it again."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from workbench.slurm import times, timestamps
from workbench.slurm.constants import INFINITE, NO_VAL

MAIL_TYPES = {
    "ARRAY_TASKS": 512, "INVALID_DEPEND": 1024, "BEGIN": 1, "END": 2, "FAIL": 4, "REQUEUE": 8,
    "STAGE_OUT": 256, "TIME_LIMIT_50": 128, "TIME_LIMIT_80": 64, "TIME_LIMIT_90": 32, "TIME_LIMIT": 16,
}  # fmt: skip
_ALL_MAIL = 1024 | 1 | 2 | 4 | 8 | 256
SHARING_MODES = ("exclusive", "oversubscribe", "user", "mcs", "topo")  # Indexed by Slurm's code.
EXPEDITED_REQUEUE = 2  # The value of --requeue=expedite.
_INT_MAX = 2**31 - 1


class BadOptionValue(ValueError):
    """An option's value is invalid. `{}` in the message is replaced with the option's name.

    A `fatal` error ends the command even if a cli_filter script set the value. The command prints `detail`
    first, without its own name.
    """

    def __init__(
        self, message: str = "Invalid {} specification", fatal: bool = False, detail: str = ""
    ) -> None:
        super().__init__(message)
        self.fatal, self.detail = fatal, detail


class ValueType(Struct, frozen=True):
    """The functions that parse and format one type of option value."""

    read: Callable[[str, int], Any]  # Takes the text ("" if none was given) and the current time.
    show: Callable[[Any], str] = str


def read_count(text: str, minimum: int = 1) -> int:
    if not re.fullmatch(r"\s*\+?[0-9]{1,30}", text) or int(text) < minimum:
        raise BadOptionValue(f'Invalid numeric value "{text}" for {{}}.', fatal=True)
    if int(text) >= _INT_MAX:
        raise BadOptionValue(f"Numeric argument ({int(text)}) too large for {{}}.", fatal=True)
    return int(text)


def read_megabytes(text: str) -> int:
    found = re.fullmatch(r"\s*\+?([0-9]{1,12})(?:([kmgt])b?)?", text.lower())
    if not found:
        raise BadOptionValue
    return -(-(int(found[1]) << 10 * "kmgt".index(found[2] or "m")) // 1024)


def _show_megabytes(size: int) -> str:
    for unit in ("", "G", "T", "P"):
        if size % 1024 or unit == "P":
            break
        size //= 1024
    return f"{size}{unit if size else '?'}"  # For 0, Slurm runs out of units and prints "?".


def format_size(megabytes: int) -> str:
    """Format an amount of memory as scontrol and squeue do: `4000M`, `1G`, `1.50G`."""
    size, unit = float(megabytes), 0
    while size >= 1024 and size % 512 == 0 and unit < 3:
        size, unit = size / 1024, unit + 1
    return f"{size:.{0 if size.is_integer() else 2}f}{'MGTP'[unit] if size else ''}"


def read_minutes(text: str) -> int:
    minutes = times.parse_time_limit(text)
    if minutes is None:
        raise BadOptionValue
    return minutes or INFINITE


def _read_seconds(text: str, _now: int) -> int:
    if (seconds := times.parse_seconds(text)) < 0:
        raise BadOptionValue
    return seconds


def read_timestamp(text: str, now: int) -> int:
    try:
        timestamp = timestamps.read_timestamp(text, now)
    except timestamps.InvalidTimestamp as error:
        raise BadOptionValue(detail=str(error)) from None
    if not timestamp:
        raise BadOptionValue
    return timestamp


def _read_node_count(text: str, if_empty: int) -> int:
    if not text:
        return if_empty
    if not (found := re.fullmatch(r"\s*([0-9]{1,9})([km]?)\s*", text.lower())):
        raise BadOptionValue(f'"{text}" is not a valid node count')
    return int(int(found[1]) * 1024 ** " km".index(found[2] or " "))


def _read_node_count_list(text: str) -> tuple[int, int]:
    """Return the smallest and the largest number of a list such as `1,2,4` or `2-8:2`."""
    counts: list[int] = []
    for item in text.split(","):
        if not (found := re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4})(?::([1-9][0-9]{0,3}))?)?", item)):
            raise BadOptionValue(f'"{item}" is not a valid node count')
        counts += range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1))
    if not counts:
        raise BadOptionValue(f'"{text}" is not a valid node count')
    return min(counts), max(counts)


def read_node_range(text: str) -> tuple[int, int]:
    """Return the minimum and maximum node count. A maximum of 0 means that there is none."""
    if "," in text or ":" in text:
        return _read_node_count_list(text)
    if not text:
        raise BadOptionValue('"" is not a valid node count')
    first, dash, last = text.partition("-")
    minimum = _read_node_count(first, if_empty=1)
    maximum = _read_node_count(last, if_empty=-1) if dash else minimum
    if maximum and maximum < minimum:
        raise BadOptionValue(f"Maximum node count {maximum} is less than minimum node count {minimum}")
    return minimum, maximum


def read_mail_type(text: str) -> int:
    names = text.upper().split(",")
    mask = 0
    for name in names:
        mask |= _ALL_MAIL if name == "ALL" else MAIL_TYPES.get(name, 0)
    if not mask and "NONE" not in names:
        raise BadOptionValue
    return 0 if "NONE" in names else mask


def format_mail_type(mask: int) -> str:
    return ",".join(name for name, bit in MAIL_TYPES.items() if mask & bit) or "NONE"


def _leading_number(text: str) -> int:
    found = re.match(r"\s*[-+]?[0-9]{1,30}", text)
    return int(found[0]) if found else 0


def read_nice(text: str) -> int:
    nice = _leading_number(text)
    if abs(nice) > _INT_MAX - 2:
        raise BadOptionValue(f"Invalid --nice value, out of range (+/- {_INT_MAX - 2})")
    return nice


def _read_priority(text: str, _now: int) -> int:
    priority = NO_VAL - 1 if text.upper() == "TOP" else _leading_number(text)
    if not 0 <= priority < NO_VAL:
        raise BadOptionValue("Priority must be >= 0" if priority < 0 else f"Priority must be < {NO_VAL}")
    return priority


def _read_sharing(text: str, _now: int) -> int:
    if text.lower() == "allocation":
        return 0
    if text.lower() not in SHARING_MODES:
        raise BadOptionValue
    return SHARING_MODES.index(text.lower())


def _read_requeue(text: str, _now: int) -> int:
    if text.lower() not in ("", "expedite"):
        raise BadOptionValue
    return EXPEDITED_REQUEUE if text else 1


def one_of(*choices: str) -> ValueType:
    def read(text: str, _now: int) -> str:
        if text.lower() not in choices:
            raise BadOptionValue
        return text.lower()

    return ValueType(read)


def _simple_type(read: Callable[[str], Any], show: Callable[[Any], str] = str) -> ValueType:
    """Return a type whose parser does not need the current time."""
    return ValueType(lambda text, _now: read(text), show)


TEXT = _simple_type(str)
SWITCH = _simple_type(lambda _text: 1, lambda _value: "set")
LEVEL = _simple_type(lambda _text: 1)
COUNT = _simple_type(read_count)
NUMBER = _simple_type(lambda text: read_count(text, minimum=0))
MEGABYTES = _simple_type(read_megabytes, _show_megabytes)
MINUTES = _simple_type(read_minutes, times.format_minutes)
SECONDS = ValueType(_read_seconds, times.format_seconds)
TIMESTAMP = ValueType(read_timestamp, times.format_timestamp)
NODE_RANGE = _simple_type(read_node_range, lambda pair: "-".join(map(str, dict.fromkeys(pair))))
MAIL_TYPE = _simple_type(read_mail_type, format_mail_type)
NICE = _simple_type(read_nice)
PRIORITY = ValueType(_read_priority, lambda priority: str(priority - 2**32 * (priority > _INT_MAX)))
EXCLUSIVE = ValueType(_read_sharing, SHARING_MODES.__getitem__)
OVERSUBSCRIBE = _simple_type(lambda _text: 1, SHARING_MODES.__getitem__)
REQUEUE = ValueType(_read_requeue, ("no-requeue", "requeue", "expedite").__getitem__)
NO_REQUEUE = _simple_type(lambda _text: 0, REQUEUE.show)
GRES = _simple_type(str)  # `ParsedOptions` adds the prefix, which depends on the release.
FILE = _simple_type(lambda text: "/dev/null" if text.lower() == "none" else text)
OPEN_MODE = _simple_type(lambda text: one_of("a", "t").read(text[:1], 0))
