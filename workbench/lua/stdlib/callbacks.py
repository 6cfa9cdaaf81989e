"""Dispatches a callback such as "io.open" to its Python method, and returns OS errors in Lua's form."""

import math
from typing import Any

from workbench.host.limits import HostLimitExceeded
from workbench.lua.runtime.errors import ScriptLimitExceeded
from workbench.lua.stdlib.context import CallbackContext
from workbench.lua.stdlib.io_calls import IoCalls
from workbench.lua.stdlib.os_calls import OsCalls
from workbench.lua.stdlib.package_calls import PackageCalls
from workbench.lua.stdlib.posix_calls import PosixCalls
from workbench.lua.stdlib.process_calls import ProcessCalls


class LibraryCallbacks:
    """The Python functions that the Lua files in this folder call by name, for one state."""

    def __init__(self, context: CallbackContext) -> None:
        io = self._io = IoCalls(context)
        self._groups: dict[str, Any] = {
            "io": io,
            "os": OsCalls(context, io),
            "package": PackageCalls(context),
            "posix": PosixCalls(context, io),
            "process": ProcessCalls(context, io),
        }

    def call(self, name: str, arguments: tuple[object, ...]) -> object:
        group, _, method = name.partition(".")
        if method not in self._groups[group].CALLS:
            raise KeyError(name)
        try:
            return getattr(self._groups[group], method)(*map(_as_c_argument, arguments))
        except OSError as error:
            self._io.errno = error.errno
            return None, error.strerror, error.errno
        except HostLimitExceeded as limit:
            raise ScriptLimitExceeded(str(limit)) from None


def _as_c_argument(value: object) -> object:
    """Lua 5.1 accepts NaN and infinities as integers, and C converts them to the lowest integer."""
    return -(2**63) if isinstance(value, int | float) and not abs(value) < 2**63 else value


def call_math(name: bytes, *numbers: float) -> object:
    """Call one of the C library's functions that lupa's Lua leaves out."""
    try:
        return getattr(math, name.decode())(*numbers)
    except OverflowError:
        return math.inf if name == b"cosh" else math.copysign(math.inf, numbers[0])
