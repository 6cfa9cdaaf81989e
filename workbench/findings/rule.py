"""The base classes of the finding rules."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext, Handlers
from workbench.findings.source.facts import ScriptFacts
from workbench.trace.events import CallEnded
from workbench.util.problems import Problem

SourceRule = Callable[[ScriptFacts], Iterable[Problem]]


class EventRule:
    """A rule that handles a run's events one by one, and reports its findings to the context."""

    def __init__(self, context: AnalysisContext) -> None:
        self.context = context

    def handlers(self) -> Handlers:
        raise NotImplementedError

    def provisional_problems(self) -> Iterable[Problem]:
        """Return findings that are true so far, but that a later event may withdraw."""
        return ()


class CallRule(EventRule):
    """A rule that checks each call of one plugin kind when the call ends."""

    kind: str

    def handlers(self) -> Handlers:
        return {CallEnded: self._call_ended}

    def _call_ended(self, event: CallEnded) -> None:
        call = self.context.call(event.call)
        if call and call.plugin == self.kind:
            self.check_call(call, event)

    def check_call(self, call: CallSummary, event: CallEnded) -> None:
        raise NotImplementedError


class RuleSet(Struct, frozen=True):
    """A set of rules. A plugin kind adds its own to the common ones."""

    events: tuple[type[EventRule], ...] = ()
    source: tuple[SourceRule, ...] = ()  # For both `lint` and `run`.
    lint_only: tuple[SourceRule, ...] = ()  # A run detects these mistakes more reliably from its events.


NO_RULES = RuleSet()


def check_source(script: ScriptFacts, rules: Iterable[SourceRule]) -> list[Problem]:
    """Apply source rules to a script. Each problem is listed once, in the order of files and lines."""
    found = (problem for rule in rules for problem in rule(script)) if script.analysed else ()
    return sorted(dict.fromkeys(found), key=lambda problem: (problem.file or "", problem.line or 0))


def join_sentences(*parts: str) -> str:
    return " ".join(part for part in parts if part)
