"""The rule for mistakes that were observed during a run, including those that static analysis misses."""

import re

from msgspec.structs import replace

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext, Handlers
from workbench.findings.rule import EventRule, check_source
from workbench.findings.rules import fields, names
from workbench.findings.rules.hooks import parameter_mismatch
from workbench.findings.source import syntax
from workbench.findings.source.facts import ScriptFacts
from workbench.findings.source.values import AbstractValue, declared_value, member_value
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId

_SOURCE_RULES = {
    "field-absent": (fields.unknown_fields, names.unknown_slurm_names),
    "write-dropped": (fields.dropped_writes,),
    "proxy-listed": (fields.proxy_iterations,),
}


def _resolve_path(call: CallSummary, steps: list[str]) -> AbstractValue:
    root = steps[0]
    base = next(
        (declared_value(root, param) for param in call.hook.params if param.name == root),
        AbstractValue(path=root),
    )
    for step in steps[1:]:
        base = member_value(base, None if step.startswith("[") else step) if base.field else base
    return base


def _unknown_item_field(script: ScriptFacts, table_name: str, name: str) -> Problem | None:
    """Return the problem with a nil field of an item of `slurm.jobs` or `slurm.reservations`, if any."""
    declaration = script.declaration
    table = next((field for field in declaration.slurm_adds if field.name == table_name), None)
    if table and table_name == "jobs":  # Each job has the fields of the `job_rec` parameter.
        params = (param for hook in declaration.hooks for param in hook.params)
        table = replace(table, fields=next(param.fields for param in params if param.name == "job_rec"))
    if table is None:
        return None
    item = member_value(declared_value(f"slurm.{table_name}", table), None)
    return fields.unknown_field(item, name) if fields.is_unknown_field(item, name) else None


def _was_analysed(script: ScriptFacts, event: ev.Observed, place: ev.Place, name: str) -> bool:
    """Return whether static analysis saw the same use that the run observed."""
    if event.what == "proxy-listed":
        sites = [call.site for call in script.calls if call.args and call.args[0].field]
    else:
        known = (access for access in script.accesses if access.base.field or access.base.library == "slurm")
        sites = [access.site for access in known if access.key == name]
    return any(
        site.file == place.file and site.line <= place.line <= syntax.last_line(site.node) for site in sites
    )


class ObservationRule(EventRule):
    """Reports unknown names, ignored assignments, iterations over proxies and unsimulated functions."""

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._cache: dict[tuple[object, ...], Problem | None] = {}

    def handlers(self) -> Handlers:
        return {ev.Observed: self._observed}

    def _observed(self, event: ev.Observed) -> None:
        call = self.context.call(event.call)
        if event.what == "not-modelled":
            self._not_modelled(event, call)
        if event.what not in _SOURCE_RULES or not call or not event.place:
            return
        key = (event.what, event.name, event.place, call.hook.name)
        if key not in self._cache:
            self._cache[key] = self._find_problem(call, event, event.place)
        if found := self._cache[key]:
            problem = replace(found, file=event.place.file, line=event.place.line, call=call.id, job=call.job)
            self.context.report(problem, about=problem.subject)

    def _not_modelled(self, event: ev.Observed, call: CallSummary | None) -> None:
        file, line = (event.place.file, event.place.line) if event.place else (None, None)
        message = f"`{event.name}` behaves differently here than in Slurm: {event.detail.rstrip('.')}."
        fix = "Test the code that depends on it on a real cluster."
        job = call.job if call else None
        self.context.report(
            Problem(RuleId.NOT_MODELLED, message, file, line, fix, severity="note", call=event.call, job=job)
        )

    def _find_problem(self, call: CallSummary, event: ev.Observed, place: ev.Place) -> Problem | None:
        no_facts = ScriptFacts(
            call.state.file, self.context.declarations[call.plugin], self.context.header.setup.lua
        )
        script = self.context.script(event.state) or no_facts
        steps = re.findall(r"\[\d+\]|[^.\[]+", event.name) or [""]
        name = steps[-1]
        if parameter_mismatch(script, call.hook.name):
            return None
        if _was_analysed(script, event, place, name):
            # Static analysis can tell a mistake from an idiom. The run only adds the call and the count.
            for problem in check_source(script, _SOURCE_RULES[event.what]):
                is_here = (problem.file, problem.line) == (place.file, place.line)
                if is_here and f".{problem.subject}".endswith(f".{name}"):
                    return problem
            return None
        if event.what == "proxy-listed":
            return fields.proxy_iteration(AbstractValue(path=event.name))
        if steps[0] == "slurm" and len(steps) > 2:
            return _unknown_item_field(script, steps[1], name)
        base = _resolve_path(call, steps[:-1] or steps)
        if event.what == "write-dropped":
            return fields.dropped_write(base, name)
        if event.name == "slurm.user_msg":
            return None  # `slurm.log_user` looked it up, and the Lua error that follows is reported.
        if base.path == "slurm":
            return names.unknown_slurm_name(script, name)
        return (
            fields.unknown_field(base, name)
            if fields.is_unknown_field(base, name) and name[:1] != "["
            else None
        )
