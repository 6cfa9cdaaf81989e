"""The stubs with which a scenario mocks commands."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from workbench.host.process import Process
from workbench.project.scenario.machine import StubReply, Stubs
from workbench.trace.journal import InjectCommandFault


class StubCall(Struct, frozen=True):
    """The details of a command that are passed to a stub written in Lua."""

    process: Process
    line: str
    words: Sequence[str]
    stdin: bytes


class StubTable:
    """The stubs of a scenario, with the number of times that each has been used."""

    def __init__(self, stubs: Stubs) -> None:
        self.commands = stubs.commands
        self.modules = stubs.modules
        # Runs a stub that is written in Lua. The `lua` package sets it, because this one cannot import Lua.
        self.lua_handler: Callable[[str, StubCall], StubReply] | None = None
        self._patterns = [re.compile(stub.match) for stub in stubs.commands]
        self._uses: Counter[int] = Counter()
        self._pending_faults: list[InjectCommandFault] = []

    def matching(self, command_texts: Iterable[str]) -> list[int]:
        """Return the indexes of the stubs that match any of these texts, in the scenario's order."""
        texts = set(command_texts)
        return [index for index, pattern in enumerate(self._patterns) if any(map(pattern.search, texts))]

    def has_program(self, name: str) -> bool:
        """Return whether a stub matches this name, in which case the program counts as installed."""
        return bool(self.matching([name, f"{name} "]))

    def names_program(self, path: str, or_its_folder: bool = False) -> bool:
        """Return whether a stub's match covers a program's whole name, which is the last part of a path.

        A pattern for every file of a folder, such as `^/opt/vendor/.*`, counts only with `or_its_folder`.
        """
        folder = path[: path.rfind("/") + 1]
        patterns = (each for each in self._patterns if or_its_folder or not each.fullmatch(f"{folder}\0"))
        matches = (pattern.search(text) for pattern in patterns for text in (path, f"{path} "))
        ends = (len(path), len(path) + 1, *([len(folder)] if or_its_folder else []))
        return any(found and found.start() <= len(folder) and found.end() in ends for found in matches)

    def inject_fault(self, action: InjectCommandFault) -> None:
        self._pending_faults.append(action)

    def answer(self, index: int, call: StubCall) -> StubReply:
        """Return a stub's reply to a call, after applying the next injected fault if there is one."""
        fault = self._pending_faults.pop(0) if self._pending_faults else InjectCommandFault()
        stub = self.commands[index]
        reply: StubReply = (
            stub.replies[min(self._uses[index], len(stub.replies) - 1)] if stub.replies else stub
        )
        if fault.fails:
            # The failed command had no effect, so the stub's state does not advance.
            return StubReply(exit=1, takes=reply.takes * fault.slowdown)
        self._uses[index] += 1
        if stub.lua:
            assert self.lua_handler, "only a script runs commands"
            reply = self.lua_handler(stub.lua, call)
        return reply if fault.slowdown == 1 else replace(reply, takes=reply.takes * fault.slowdown)
