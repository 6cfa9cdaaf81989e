"""The note that a run without a chosen release depends on something that differs between releases."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from workbench.findings.context import AnalysisContext, Handlers
from workbench.findings.rule import EventRule
from workbench.findings.source.facts import ScriptFacts, SourceSite, TableAccess
from workbench.slurm.codes import codes_by_name
from workbench.slurm.releases import Behaviour, availability, slurm_table_of
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId

_FIX = (
    "Select the release that your site runs with `--slurm RELEASE`, with the key `slurm` in the scenario or "
    "in workbench.yaml, or in the window's toolbar."
)
# A sentence about a difference, and the line that meets it.
_Difference = tuple[str, ev.Place | None]


class ReleaseNoteRule(EventRule):
    """Reports the first difference between releases that the run meets, if no release was chosen."""

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._from_events: _Difference | None = None
        self._codes_by_hook: dict[str, set[int]] = defaultdict(set)  # It has each hook that was called.
        self._given: set[str] | None = None  # The fields and options that users gave, if a script saw them.
        self._reconfigured = False

    def handlers(self) -> Handlers:
        if self.context.header.setup.slurm_chosen:
            return {}
        return {
            ev.CallEnded: self._call_ended,
            ev.LoadFailed: self._load_failed,
            ev.RequestReviewed: self._reviewed,
            ev.CommandStarted: self._command_started,
        }

    def _call_ended(self, event: ev.CallEnded) -> None:
        if call := self.context.call(event.call):
            self._codes_by_hook[call.hook.name].add(event.rc)
            behaviour = Behaviour.LUA_ERROR_REJECTS_REQUEST
            if event.failure and event.failure.kind == "error" and call.plugin in behaviour.value.kinds:
                self._from_events = self._from_events or (
                    behaviour.value.before_with_release,
                    event.failure.place,
                )

    def _load_failed(self, event: ev.LoadFailed) -> None:
        for name in event.missing:
            if releases := availability("hook", name):
                self._from_events = self._from_events or (f"The script lacks {name}. {releases}", None)

    def _reviewed(self, event: ev.RequestReviewed) -> None:
        self._given = self._given or set()
        self._given.update(field.name for field in event.fields if field.typed or field.got != field.left)

    def _command_started(self, event: ev.CommandStarted) -> None:
        self._reconfigured |= bool(re.match(r"scontrol\s+rec", event.line))

    def provisional_problems(self) -> Iterable[Problem]:
        setup = self.context.header.setup
        if setup.slurm_chosen:
            return
        in_scripts = (found for script in self.context.scripts.values() for found in self._in_script(script))
        if difference := self._from_events or next(in_scripts, None):
            text, place = difference
            message = f"This run simulates Slurm {setup.slurm}, but other releases differ. {text}"
            file, line = (place.file, place.line) if place else (None, None)
            yield Problem(RuleId.RELEASE_DEPENDENT, message, file, line, _FIX, "note")

    def _in_script(self, script: ScriptFacts) -> Iterator[_Difference]:
        """Yield the differences in the hooks that were called, and in the script's top level."""
        kind = script.declaration.kind
        if not availability("plugin", kind) and not script.declaration.caveat:
            for access in script.accesses:
                is_called = not access.hook or access.hook in self._codes_by_hook
                if is_called and (text := self._describe_access(script, access)):
                    yield text, _place(access.site)
        behaviour = Behaviour.RECONFIGURE_RESTARTS_CONTROLLER
        for access in script.accesses if self._reconfigured and kind in behaviour.value.kinds else ():
            if access.hook in self._codes_by_hook and access.written and access.base.library == "_G":
                yield behaviour.value.before_with_release, _place(access.site)

    def _describe_access(self, script: ScriptFacts, access: TableAccess) -> str:
        kind, name = script.declaration.kind, str(access.key)
        if access.base.library == "slurm":
            code = codes_by_name().get(name)
            is_unused_code = code is not None and code not in self._codes_by_hook.get(access.hook, ())
            is_handled = is_unused_code or f"slurm.{name}" in script.tested_names
            releases = "" if is_handled else availability(slurm_table_of(kind, name), name)
            return releases and f"The script uses `slurm.{name}`. {releases}"
        if not access.base.field:
            return ""
        record = access.base.record
        for table, key, path in ((record, name, f"{record}.{name}"), (access.hook, record, record)):
            if releases := availability(table, key):
                return f"The script uses `{path}`. {releases}"
        for behaviour in Behaviour:
            if self._applies(behaviour, kind, record, access):
                return behaviour.value.before_with_release
        return ""

    def _applies(self, behaviour: Behaviour, kind: str, record: str, access: TableAccess) -> bool:
        change = behaviour.value
        return (
            change.affects_field(record, access.key)
            and (not access.written or behaviour is Behaviour.GRES_PREFIX_HAS_SLASH)
            and change.affects_kind(kind)
            and change.affects_hook(access.hook)
            and (self._given is None or not change.only_with or not self._given.isdisjoint(change.only_with))
        )


def _place(site: SourceSite) -> ev.Place:
    return ev.Place(site.file, site.line)
