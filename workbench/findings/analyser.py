"""Applies the rules to a run, as its events come in."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from workbench.findings.call_index import CallIndex
from workbench.findings.context import AnalysisContext
from workbench.findings.rule import NO_RULES, RuleSet, check_source
from workbench.findings.rules.common import COMMON_RULES
from workbench.findings.source.facts import ScriptFacts
from workbench.trace.events import Event
from workbench.trace.model import TraceHeader
from workbench.util.problems import Problem


class Analyser:
    """`rules` has the plugin kinds' own rules, by `Declaration.kind`."""

    def __init__(self, header: TraceHeader, rules: Mapping[str, RuleSet] | None = None) -> None:
        self.index = CallIndex(header)
        self._run = AnalysisContext(header, self.index)
        self._own = {kind: (rules or {}).get(kind, NO_RULES) for kind in self._run.declarations}
        kinds = (rule for each in (COMMON_RULES, *self._own.values()) for rule in each.events)
        self._rules = [rule(self._run) for rule in kinds]
        self._in_source: dict[tuple[str, str, int], list[Problem]] = {}
        self._handlers: dict[type[Event], list[Callable[[Any], None]]] = defaultdict(list)
        for handlers in (
            self.index.handlers(),
            self._run.handlers(),
            *(rule.handlers() for rule in self._rules),
        ):
            for event_type, handler in handlers.items():
                self._handlers[event_type].append(handler)

    def feed(self, events: Iterable[Event]) -> None:
        handlers_of = self._handlers.get
        for event in events:
            for handler in handlers_of(type(event), ()):
                handler(event)

    def problems(self) -> list[Problem]:
        """The findings so far: those that the run met, in that order, then those seen only in the source."""
        problems = list(self._run.found.values())
        taken = {(problem.rule, problem.file, problem.line) for problem in problems}
        for key, script in self._run.scripts.items():
            if key not in self._in_source:
                self._in_source[key] = self._check_source(script)
        standing = [list(rule.provisional_problems()) for rule in self._rules]
        for group in (*standing, *self._in_source.values()):
            new = [problem for problem in group if (problem.rule, problem.file, problem.line) not in taken]
            taken.update((problem.rule, problem.file, problem.line) for problem in new)
            problems += new
        return problems

    def _check_source(self, script: ScriptFacts) -> list[Problem]:
        return check_source(script, (*COMMON_RULES.source, *self._own[script.declaration.kind].source))
