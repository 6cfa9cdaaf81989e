"""The Python half of os.lua."""

import re
import time
from datetime import date

from workbench.host.fs.file_system import temporary_suffix
from workbench.host.strftime import is_utc, strftime
from workbench.host.stub_suggestions import report_not_modelled
from workbench.host.text import decode
from workbench.lua.runtime.errors import ScriptExit
from workbench.lua.stdlib.context import CallbackContext
from workbench.lua.stdlib.io_calls import IoCalls, c_string
from workbench.sim import SECOND

# This matches the specifiers that C99 allows in `strftime`. Group 1 captures an invalid one.
_C99 = re.compile("%(?:[aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyYzZ%]|E[cCxXyY]|O[deHImMSuUVwWy])|%(.*)", re.DOTALL)
_MAX_TIME = 67_768_036_191_676_799  # The last second whose year fits in C's int.
_DAYS_IN_400_YEARS = 146_097  # The calendar repeats after this period.


class OsCalls:
    """Implements the functions of Lua's `os` library."""

    CALLS = frozenset(
        {"execute", "exit", "getenv", "remove", "rename", "tmpname"}
        | {"time", "clock", "date", "fields", "timegm", "check_time_zone"}
    )

    def __init__(self, context: CallbackContext, io: IoCalls) -> None:
        self._context = context
        self._io = io

    def execute(self, command: bytes) -> int:
        return self._io.run(c_string(command))

    def exit(self, status: int) -> None:
        self._io.flush_all()
        raise ScriptExit(int(status))

    def getenv(self, name: bytes) -> str | None:
        return self._context.machines.environment(self._context.process).get(c_string(name))

    def remove(self, path: bytes) -> bool:
        self._io.file_system().remove(c_string(path))
        return True

    def rename(self, old: bytes, new: bytes) -> bool:
        self._io.file_system().rename(c_string(old), c_string(new))
        return True

    def tmpname(self) -> str:
        path = f"/tmp/lua_{temporary_suffix(self._context.sim, 6)}"
        return self._io.file_system().open_to_write(path, truncate=True, mode=0o600)[0]

    def time(self) -> int:
        return self._context.sim.unix_time

    def check_time_zone(self) -> None:
        context = self._context
        if not is_utc(context.machines.environment(context.process)):
            message = "TZ is set, but time zones are not simulated, so this local time is in UTC."
            report_not_modelled(context.sim, message, "Remove TZ to test in UTC.", context.place())

    def clock(self) -> float:
        return self._context.sim.now_us / SECOND

    def date(self, template: bytes, timestamp: int, utc: bool) -> str | tuple[None, str] | None:
        """Format a time. Return nil if it is out of range, or nil and the specifier if that is invalid."""
        if not -_MAX_TIME // 2 <= timestamp <= _MAX_TIME:
            return None
        text = decode(template)
        if self._context.version != "5.1":
            for match in _C99.finditer(text):
                if match[1] is not None:
                    return None, match[1]

        def convert(match: re.Match[str]) -> str:
            try:
                return "GMT" if utc and match[0] == "%Z" else strftime(match[0], int(timestamp))
            except ValueError:
                return match[0]

        return re.sub("%." if self._context.version == "5.1" else "%[EO]?.", convert, text)

    def fields(self, timestamp: int) -> tuple[int, ...] | None:
        """Return the values for `os.date("*t")`, in the order of `FIELDS` in os.lua."""
        if not -_MAX_TIME // 2 <= timestamp <= _MAX_TIME:
            return None
        parts = time.gmtime(timestamp)
        return (*parts[:6], (parts.tm_wday + 1) % 7 + 1, parts.tm_yday)

    def timegm(self, year: int, month: int, day: int, hour: int, minute: int, second: int) -> int:
        """Convert a UTC date to a timestamp. A field that is out of range carries over, as in `mktime`."""
        year, month = divmod(int(year) * 12 + int(month) - 1, 12)
        periods, year = divmod(year - 1, 400)
        days = (date(year + 1, month + 1, 1) - date(1970, 1, 1)).days + int(day) - 1
        days += periods * _DAYS_IN_400_YEARS
        return ((days * 24 + int(hour)) * 60 + int(minute)) * 60 + int(second)
