"""The Python half of os.lua."""

import re
import time
from datetime import date

from workbench.host.fs.file_system import temporary_suffix
from workbench.host.strftime import strftime
from workbench.host.text import decode
from workbench.lua.runtime.errors import ScriptExit
from workbench.lua.stdlib.context import CallbackContext
from workbench.lua.stdlib.io_calls import IoCalls, c_string
from workbench.sim import SECOND

_C99 = re.compile("%(?:[aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyYzZ%]|E[cCxXyY]|O[deHImMSuUVwWy])|%(.*)", re.DOTALL)
_YEAR_1, _YEAR_10000 = -62135596800, 253402300800


class OsCalls:
    """The functions behind `os`."""

    CALLS = frozenset(
        {
            "execute",
            "exit",
            "getenv",
            "remove",
            "rename",
            "tmpname",
            "time",
            "clock",
            "date",
            "fields",
            "timegm",
        }
    )

    def __init__(self, context: CallbackContext, files: IoCalls) -> None:
        self._context = context
        self._files = files

    def execute(self, command: bytes) -> int:
        return self._files.run(c_string(command))

    def exit(self, status: int) -> None:
        self._files.flush_all()
        raise ScriptExit(int(status))

    def getenv(self, name: bytes) -> str | None:
        return self._context.machines.environment(self._context.process).get(c_string(name))

    def remove(self, path: bytes) -> bool:
        self._files.tree().remove(c_string(path))
        return True

    def rename(self, old: bytes, new: bytes) -> bool:
        self._files.tree().rename(c_string(old), c_string(new))
        return True

    def tmpname(self) -> str:
        path = f"/tmp/lua_{temporary_suffix(self._context.sim, 6)}"
        return self._files.tree().open_to_write(path, truncate=True, mode=0o600)[0]

    def time(self) -> int:
        return self._context.sim.unix_time

    def clock(self) -> float:
        return self._context.sim.now_us / SECOND

    def date(self, form: bytes, timestamp: int, utc: bool) -> str | tuple[None, str] | None:
        """The text; or nil and the bad conversion; or only nil, for a time out of range."""
        if not _YEAR_1 <= timestamp < _YEAR_10000:
            return None
        text = decode(form)
        if self._context.version != "5.1":
            for found in _C99.finditer(text):
                if found[1] is not None:
                    return None, found[1]

        def convert(found: re.Match[str]) -> str:
            try:
                return "GMT" if utc and found[0] == "%Z" else strftime(found[0], int(timestamp))
            except ValueError:
                return found[0]

        return re.sub("%." if self._context.version == "5.1" else "%[EO]?.", convert, text)

    def fields(self, timestamp: int) -> tuple[int, ...] | None:
        if not _YEAR_1 <= timestamp < _YEAR_10000:
            return None
        parts = time.gmtime(timestamp)
        return (*parts[:6], (parts.tm_wday + 1) % 7 + 1, parts.tm_yday)

    def timegm(self, year: int, month: int, day: int, hour: int, minute: int, second: int) -> int | None:
        """Fields beyond their range carry over, as in mktime."""
        year, month = divmod(int(year) * 12 + int(month) - 1, 12)
        if not 1 <= year <= 9999:
            return None
        days = (date(year, month + 1, 1) - date(1970, 1, 1)).days + int(day) - 1
        return ((days * 24 + int(hour)) * 60 + int(minute)) * 60 + int(second)
