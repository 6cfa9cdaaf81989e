"""Parses and formats durations and timestamps as Slurm does. All times are in UTC."""

import re
import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from workbench.slurm.constants import INFINITE, NO_VAL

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
_UNIT_SECONDS = {"": 1, "second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_NAMED_HOURS = {"midnight": 0, "elevenses": 11, "noon": 12, "fika": 15, "teatime": 16}
_TIMESTAMP = (
    r"(?:(?P<day>today|tomorrow)|(?P<date>\d{4}-\d\d-\d\d|\d\d[/.]\d\d(?:[/.]\d\d)?))?(?:t(?=\d)|[\s-])?"
    r"(?:(?P<named>[a-z]+)|(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?\s*(?P<half>am|pm)?)?"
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
    text = text.strip().lower()
    if found := re.fullmatch(r"now(?:([+-][0-9]{1,9})\s*(second|minute|hour|day|week)?s?)?", text):
        return max(now + int(found[1] or 0) * _UNIT_SECONDS[found[2] or ""], 0)
    if found := re.fullmatch(r"uts([0-9]{1,10})", text):
        return int(found[1])
    found = re.fullmatch(_TIMESTAMP, text, re.ASCII)
    if not text or not found or (found["named"] and found["named"] not in _NAMED_HOURS):
        return None
    hour = _NAMED_HOURS[found["named"]] if found["named"] else int(found["hour"] or 0)
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "pm")
    try:
        day = _read_day(found["date"] or "", datetime.fromtimestamp(now, UTC))
        moment = day.replace(hour=hour, minute=int(found["minute"] or 0), second=int(found["second"] or 0))
    except ValueError:
        return None
    passed = not found["date"] and not found["day"] and moment.timestamp() <= now
    return int((moment + timedelta(days=passed or found["day"] == "tomorrow")).timestamp())


def _read_day(text: str, today: datetime) -> datetime:
    numbers = [int(part) for part in re.findall(r"\d+", text)]
    if not numbers:
        return today
    if "-" in text:
        return today.replace(*numbers[:3])  # type: ignore[arg-type]
    month, day = numbers[:2]
    next_occurrence_year = today.year + ((month, day) < (today.month, today.day))
    return today.replace(2000 + numbers[2] if numbers[2:] else next_occurrence_year, month, day)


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
