"""Parses and formats durations and timestamps as Slurm does. All times are in UTC."""

import re
import time
from functools import lru_cache

from workbench.slurm.constants import INFINITE, NO_VAL
from workbench.slurm.timestamps import InvalidTimestamp, read_timestamp

# Slurm's time parsers return a C int, in which INFINITE reads as -1 and NO_VAL as -2.
_SIGNED_INFINITE = INFINITE - 2**32
_SIGNED_NO_VAL = NO_VAL - 2**32

_N = "([0-9]{1,18})"
_DURATION_FORMATS = (
    (f"{_N}", (60,)),
    (f"{_N}:{_N}", (60, 1)),
    (f"{_N}:{_N}:{_N}", (3600, 60, 1)),
    (f"-{_N}", (-86400,)),
    (f"{_N}-", (86400,)),
    (f"{_N}-{_N}", (86400, 3600)),
    (f"{_N}-{_N}:{_N}", (86400, 3600, 60)),
    (f"{_N}-{_N}:{_N}:{_N}", (86400, 3600, 60, 1)),
)


@lru_cache(maxsize=64)
def parse_seconds(text: str) -> int:
    """Parse `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`. Return -1 if unlimited and -2 if invalid."""
    if text.lower() in ("-1", "infinite", "unlimited"):
        return _SIGNED_INFINITE
    for pattern, units in _DURATION_FORMATS:
        if found := re.fullmatch(pattern, text):
            seconds = sum(int(number) * unit for number, unit in zip(found.groups(), units, strict=True))
            return (seconds + 2**31) % 2**32 - 2**31  # Slurm's sum overflows like a C int.
    return _SIGNED_NO_VAL


def parse_minutes(text: str) -> int:
    """Parse a duration like Slurm's time_str2mins, which rounds seconds up to a whole minute."""
    seconds = parse_seconds(text)
    return seconds if seconds in (_SIGNED_INFINITE, _SIGNED_NO_VAL) else int((seconds + 59) / 60)


def parse_time_limit(text: str) -> int | None:
    """Return a time limit in minutes, INFINITE if it is unlimited, or None if the text is invalid."""
    minutes = parse_minutes(text)
    if minutes == _SIGNED_INFINITE:
        return INFINITE
    return minutes if minutes >= 0 else None


def parse_timestamp(text: str, now: int) -> int | None:
    """Return the Unix time of `now+5minutes`, `16:00`, `tomorrow` or `2027-01-02T08:00`; None if invalid."""
    try:
        return read_timestamp(text, now) or None
    except InvalidTimestamp:
        return None


def format_seconds(seconds: int) -> str:
    """Format a duration as scontrol does, for example `00:10:00` or `1-02:00:00`."""
    days, rest = divmod(seconds, 86400)
    clock = f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"
    return f"{days}-{clock}" if days else clock


def format_minutes(minutes: int) -> str:
    return "UNLIMITED" if minutes in (INFINITE, _SIGNED_INFINITE) else format_seconds(minutes * 60)


def format_short_duration(seconds: int) -> str:
    """Format a duration as squeue and sinfo do, for example `0:02`, `1:00:00` or `1-02:00:00`."""
    if seconds >= 86400:
        return format_seconds(seconds)
    hours, minutes = divmod(seconds // 60, 60)
    return f"{hours}:{minutes:02}:{seconds % 60:02}" if hours else f"{minutes}:{seconds % 60:02}"


def format_timestamp(unix_time: int | None, unset: str = "Unknown") -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(unix_time)) if unix_time else unset
