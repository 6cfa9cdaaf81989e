"""Unknown names, dropped writes and listed proxies as a run met them, also where the source hides them."""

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

_IN_SOURCE = {
    "field-absent": (fields.unknown_fields, names.unknown_slurm_names),
    "write-dropped": (fields.dropped_writes,),
    "proxy-listed": (fields.proxy_iterations,),
}


def _resolve(call: CallSummary, steps: list[str]) -> AbstractValue:
    root = steps[0]
    base = next(
        (declared_value(root, param) for param in call.hook.params if param.name == root),
        AbstractValue(path=root),
    )
    for step in steps[1:]:
        base = member_value(base, None if step.startswith("[") else step) if base.field else base
    return base


def _was_followed(script: ScriptFacts, event: ev.Observed, place: ev.Place, name: str) -> bool:
    """Whether reading the source showed this very use."""
    if event.what == "proxy-listed":
        sites = [call.site for call in script.calls if call.args and call.args[0].field]
    else:
        known = (access for access in script.accesses if access.base.field or access.base.library == "slurm")
        sites = [access.site for access in known if access.key == name]
    return any(
        site.file == place.file and site.line <= place.line <= syntax.last_line(site.node) for site in sites
    )


class ObservationRule(EventRule):
    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._verdicts: dict[tuple[object, ...], Problem | None] = {}

    def handlers(self) -> Handlers:
        return {ev.Observed: self._observed}

    def _observed(self, event: ev.Observed) -> None:
        call = self.context.call(event.call)
        if event.what == "not-modelled":
            self._not_modelled(event, call)
        if event.what not in _IN_SOURCE or not call or not event.place:
            return
        key = (event.what, event.name, event.place, call.hook.name)
        if key not in self._verdicts:
            self._verdicts[key] = self._judge(call, event, event.place)
        if found := self._verdicts[key]:
            problem = replace(found, file=event.place.file, line=event.place.line, call=call.id, job=call.job)
            self.context.report(problem, about=problem.subject)

    def _not_modelled(self, event: ev.Observed, call: CallSummary | None) -> None:
        file, line = (event.place.file, event.place.line) if event.place else (None, None)
        message = f"`{event.name}` is not as in Slurm's Lua: {event.detail.rstrip('.')}."
        fix = "Try what depends on it on a real cluster."
        job = call.job if call else None
        self.context.report(Problem(RuleId.NOT_MODELLED, message, file, line, fix, "note", event.call, job))

    def _judge(self, call: CallSummary, event: ev.Observed, place: ev.Place) -> Problem | None:
        unread = ScriptFacts(
            call.state.file, self.context.declarations[call.plugin], self.context.header.setup.lua
        )
        script = self.context.script(event.state) or unread
        steps = re.findall(r"\[\d+\]|[^.\[]+", event.name) or [""]
        name = steps[-1]
        if parameter_mismatch(script, call.hook.name):
            return None
        if _was_followed(script, event, place, name):
            # The source tells a mistake from an idiom. The run adds who met it, and how often.
            for problem in check_source(script, _IN_SOURCE[event.what]):
                is_here = (problem.file, problem.line) == (place.file, place.line)
                if is_here and f".{problem.subject}".endswith(f".{name}"):
                    return problem
            return None
        if event.what == "proxy-listed":
            return fields.proxy_iteration(AbstractValue(path=event.name))
        base = _resolve(call, steps[:-1] or steps)
        if event.what == "write-dropped":
            return fields.dropped_write(base, name)
        if event.name == "slurm.user_msg":
            return None  # `slurm.log_user` looked for it, and the error that follows says so.
        if base.path == "slurm":
            return names.unknown_slurm_name(script, name)
        return (
            fields.unknown_field(base, name) if fields.lacks_field(base, name) and name[:1] != "[" else None
        )
