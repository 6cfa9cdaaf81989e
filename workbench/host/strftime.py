"""An implementation of glibc's strftime for UTC and the C locale, which is the same on every system."""

import re
import time
from collections.abc import Mapping

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = "January February March April May June July August September October November December"
_SHORTHANDS = {
    "c": "%a %b %e %H:%M:%S %Y",
    "D": "%m/%d/%y",
    "F": "%Y-%m-%d",
    "h": "%b",
    "r": "%I:%M:%S %p",
    "R": "%H:%M",
    "T": "%H:%M:%S",
    "x": "%m/%d/%y",
    "X": "%H:%M:%S",
}
_NUMBERS = "CdgGHIjmMSuUVwWyY"  # Every system's strftime agrees on these.


def is_utc(env: Mapping[str, str]) -> bool:
    """Return whether these environment variables leave the time zone at UTC, the only simulated one."""
    return env.get("TZ", "").removeprefix(":") in ("", "UTC", "UTC0", "Etc/UTC")


def strftime(template: str, unix_time: int) -> str:
    """Format a Unix time. Raises ValueError for an unsupported conversion."""
    moment = time.gmtime(unix_time)
    day, month = _DAYS[moment.tm_wday], _MONTHS.split()[moment.tm_mon - 1]
    conversions = {
        "a": day[:3],
        "A": day,
        "b": month[:3],
        "B": month,
        "e": f"{moment.tm_mday:2}",
        "k": f"{moment.tm_hour:2}",
        "l": f"{(moment.tm_hour - 1) % 12 + 1:2}",
        "n": "\n",
        "p": "AM" if moment.tm_hour < 12 else "PM",
        "s": str(unix_time),
        "t": "\t",
        "z": "+0000",
        ":z": "+00:00",
        "Z": "UTC",
        "%": "%",
    }

    def convert(found: re.Match[str]) -> str:
        letter = found[2]
        if found[1] and (letter in ("z", ":z") or letter in _SHORTHANDS):
            raise ValueError(found[0])
        if letter in _SHORTHANDS:
            return strftime(_SHORTHANDS[letter], unix_time)
        if letter in conversions:
            text = conversions[letter]
        elif letter and letter in _NUMBERS:
            text = time.strftime(f"%{letter}", moment)
        else:
            raise ValueError(found[0])
        return text.lstrip("0 ") or "0" if found[1] else text

    return re.sub(r"%(-?)[EO]?(:z|.?)", convert, template)
