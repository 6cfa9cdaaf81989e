"""Applies the finding rules to the events of a run as they arrive."""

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
    """Collects the findings of one run. `rules` has each plugin kind's own rules, by the kind's name."""

    def __init__(self, header: TraceHeader, rules: Mapping[str, RuleSet] | None = None) -> None:
        self.index = CallIndex(header)
        self._context = AnalysisContext(header, self.index)
        self._kind_rules = {kind: (rules or {}).get(kind, NO_RULES) for kind in self._context.declarations}
        rule_classes = (
            rule for rule_set in (COMMON_RULES, *self._kind_rules.values()) for rule in rule_set.events
        )
        self._rules = [rule(self._context) for rule in rule_classes]
        self._source_problems: dict[tuple[str, str, int], list[Problem]] = {}
        self._handlers: dict[type[Event], list[Callable[[Any], None]]] = defaultdict(list)
        for handlers in (
            self.index.handlers(),
            self._context.handlers(),
            *(rule.handlers() for rule in self._rules),
        ):
            for event_type, handler in handlers.items():
                self._handlers[event_type].append(handler)

    def feed(self, events: Iterable[Event]) -> None:
        get_handlers = self._handlers.get
        for event in events:
            for handler in get_handlers(type(event), ()):
                handler(event)

    def problems(self) -> list[Problem]:
        """Return the findings so far: first those from events, in order, then those from static analysis."""
        problems = list(self._context.found.values())
        reported = {(problem.rule, problem.file, problem.line) for problem in problems}
        for key, script in self._context.scripts.items():
            if key not in self._source_problems:
                self._source_problems[key] = self._check_source(script)
        provisional = [list(rule.provisional_problems()) for rule in self._rules]
        for group in (*provisional, *self._source_problems.values()):
            new = [problem for problem in group if (problem.rule, problem.file, problem.line) not in reported]
            reported.update((problem.rule, problem.file, problem.line) for problem in new)
            problems += new
        return problems

    def _check_source(self, script: ScriptFacts) -> list[Problem]:
        return check_source(script, (*COMMON_RULES.source, *self._kind_rules[script.declaration.kind].source))
