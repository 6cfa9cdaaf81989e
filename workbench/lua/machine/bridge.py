"""Finds the Python behind a name such as "io.open", and words its failures as Lua's libraries do."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from workbench.host.limits import LimitExceeded
from workbench.lua.machine.files import FileCalls
from workbench.lua.machine.system import SystemCalls
from workbench.lua.port import LimitReached, Port

if TYPE_CHECKING:
    from workbench.lua.machine.children import ChildCalls
    from workbench.lua.machine.modules import ModuleCalls
    from workbench.lua.machine.posix import PosixCalls

_GROUPS = ("io", "os", "package", "posix", "child")


def _as_c_reads(value: object) -> object:
    """Lua 5.1 lets NaN and infinities pass as integers."""
    return -(2**63) if isinstance(value, int | float) and not abs(value) < 2**63 else value


class Bridge(Mapping[str, Callable[..., object]]):
    """Each group is made when a script first needs it, as most states need none."""

    def __init__(self, port: Port) -> None:
        self._port = port
        stubs = port.shell.stubs
        if stubs.ask_lua is None and any(stub.lua for stub in stubs.stubs):
            from workbench.lua.machine.stubs import LuaStubs

            stubs.ask_lua = LuaStubs(port.lua).answer

    @cached_property
    def io(self) -> FileCalls:
        return FileCalls(self._port)

    @cached_property
    def os(self) -> SystemCalls:
        return SystemCalls(self._port, self.io)

    @cached_property
    def package(self) -> "ModuleCalls":
        from workbench.lua.machine.modules import ModuleCalls

        return ModuleCalls(self._port)

    @cached_property
    def posix(self) -> "PosixCalls":
        from workbench.lua.machine.posix import PosixCalls

        return PosixCalls(self._port, self.io)

    @cached_property
    def child(self) -> "ChildCalls":
        from workbench.lua.machine.children import ChildCalls

        return ChildCalls(self._port, self.io)

    def __getitem__(self, name: str) -> Callable[..., object]:
        group, _, method = name.partition(".")
        if group not in _GROUPS or method not in getattr(self, group).CALLS:
            raise KeyError(name)
        call = getattr(getattr(self, group), method)

        def guarded(*arguments: object) -> object:
            try:
                return call(*map(_as_c_reads, arguments))
            except OSError as error:
                return None, error.strerror, error.errno
            except LimitExceeded as limit:
                raise LimitReached(str(limit)) from None

        return guarded

    def __iter__(self) -> Iterator[str]:
        return (f"{group}.{method}" for group in _GROUPS for method in getattr(self, group).CALLS)

    def __len__(self) -> int:
        return sum(1 for _ in self)
