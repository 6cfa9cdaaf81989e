"""Whether a replay gave the events of the trace, and whether a fix cured what the trace shows."""

from itertools import zip_longest
from typing import Any

from msgspec import Struct, structs

from workbench.trace.events import CommandEnded, Event
from workbench.trace.model import Trace
from workbench.trace.problems import Problem
from workbench.trace.texts import rewrite


class Mismatch(Struct, frozen=True):
    position: int
    recorded: Event | None
    replayed: Event | None

    def fields(self) -> list[tuple[str, Any, Any]]:
        """Those that differ, where both are events of one type."""
        if self.recorded is None or self.replayed is None or type(self.recorded) is not type(self.replayed):
            return []
        before, after = structs.asdict(self.recorded), structs.asdict(self.replayed)
        return [(name, value, after[name]) for name, value in before.items() if value != after[name]]


class Comparison(Struct, frozen=True):
    first_difference: Mismatch | None
    # Of a redacted trace: events that are alike but for their text, which may be made from a secret.
    uncompared: list[Mismatch]


def compare(recorded: Trace, replayed: Trace) -> Comparison:
    uncompared: list[Mismatch] = []
    for position, (before, after) in enumerate(zip_longest(recorded.events, replayed.events)):
        if before == after:
            continue
        mismatch = Mismatch(position, before, after)
        if not recorded.header.redacted or _without_text(before) != _without_text(after):
            return Comparison(mismatch, uncompared)
        uncompared.append(mismatch)
    return Comparison(None, uncompared)


def _without_text(event: Event | None) -> Event | None:
    if isinstance(event, CommandEnded):
        event = structs.replace(event, afresh=False)  # Its line differed, so the journal had no answer.
    return rewrite(event, lambda text: text[:0])


class Cure(Struct, frozen=True):
    gone: list[Problem]
    remaining: list[Problem]
    new: list[Problem]

    def works(self, failed_before: bool) -> bool:
        """No error is left, and if there was anything to cure, something has gone."""
        left = [problem for problem in (*self.remaining, *self.new) if problem.severity != "note"]
        stuck = not (self.gone or failed_before) and any(problem in left for problem in self.remaining)
        return not stuck and all(problem.severity != "error" for problem in left)


def cure(before: list[Problem], after: list[Problem]) -> Cure:
    """An edit moves lines, so findings are paired by their message, or failing that by their rule."""
    gone, new, remaining = list(before), list(after), []
    for names in (("rule", "message"), ("rule", "file")):
        for problem in list(new):
            twin = next(
                (old for old in gone if all(getattr(old, n) == getattr(problem, n) for n in names)), None
            )
            if twin:
                gone.remove(twin)
                new.remove(problem)
                remaining.append(problem)
    return Cure(gone, remaining, new)
