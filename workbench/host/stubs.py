"""The scenario's stand-ins for commands."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from workbench.host.process import Process
from workbench.project.scenario.machine import StubReply, Stubs
from workbench.trace.journal import InjectCommandFault


class StubCall(Struct, frozen=True):
    """What a stub that is written in Lua gets to know."""

    process: Process
    line: str
    words: Sequence[str]
    stdin: bytes


class StubTable:
    """The stubs of a scenario, with the number of times that each has been used."""

    def __init__(self, stubs: Stubs) -> None:
        self.commands = stubs.commands
        self.modules = stubs.modules
        # Runs the function of a project file. `lua` sets it, since this package knows no Lua.
        self.lua_handler: Callable[[str, StubCall], StubReply] | None = None
        self._patterns = [re.compile(stub.match) for stub in stubs.commands]
        self._uses: Counter[int] = Counter()
        self._pending_faults: list[InjectCommandFault] = []

    def matching(self, spellings: Iterable[str]) -> list[int]:
        """The numbers of the stubs that are found in any of these texts, first match first."""
        texts = set(spellings)
        return [n for n, pattern in enumerate(self._patterns) if any(map(pattern.search, texts))]

    def has_program(self, name: str) -> bool:
        """Return whether a stub matches this name, in which case the program counts as installed."""
        return bool(self.matching([name, f"{name} "]))

    def inject_fault(self, action: InjectCommandFault) -> None:
        self._pending_faults.append(action)

    def answer(self, number: int, call: StubCall) -> StubReply:
        spoiler = self._pending_faults.pop(0) if self._pending_faults else InjectCommandFault()
        stub = self.commands[number]
        reply: StubReply = (
            stub.replies[min(self._uses[number], len(stub.replies) - 1)] if stub.replies else stub
        )
        if spoiler.fails:
            # The tool did nothing, so a stub with state is not told.
            return StubReply(exit=1, takes=reply.takes * spoiler.slowdown)
        self._uses[number] += 1
        if stub.lua:
            assert self.lua_handler, "only a script runs commands"
            reply = self.lua_handler(stub.lua, call)
        return reply if spoiler.slowdown == 1 else replace(reply, takes=reply.takes * spoiler.slowdown)
