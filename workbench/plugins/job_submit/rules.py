"""Traps that only job_submit/lua has."""

import re
from collections.abc import Iterator

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext, Handlers, problem_at
from workbench.findings.rule import EventRule, RuleSet
from workbench.findings.source import syntax
from workbench.findings.source.facts import ScriptFacts, SourceSite
from workbench.plugins.common.request_rules import (
    ancestors,
    leaking_globals,
    leaking_locals,
    missing_gres_prefix,
    unchecked_nil,
)
from workbench.plugins.job_submit.hooks import SUBMIT
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId


class _Fates(EventRule):
    """What became of the requests that the script accepted: no job, or one that the user never hears of."""

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._waiting: dict[int | None, CallSummary] = {}  # By command.
        self._given_up: set[int | None] = set()
        self._jobless: dict[int, int] = {}  # How many, by Lua state.

    def handlers(self) -> Handlers:
        return {
            ev.CallStarted: self._call_started,
            ev.RequestReviewed: self._reviewed,
            ev.JobSubmitted: self._submitted,
            ev.CommandEnded: self._command_ended,
        }

    def _call_started(self, event: ev.CallStarted) -> None:
        if event.hook == SUBMIT.name and (call := self.context.call(event.call)):
            self._waiting[event.command] = call

    def _reviewed(self, event: ev.RequestReviewed) -> None:
        call = self._waiting.get(event.command)
        if call and call.id == event.call and not event.accepted:
            del self._waiting[event.command]
            self._check_bookings(call, event.place)

    def _command_ended(self, event: ev.CommandEnded) -> None:
        if "Socket timed out" in event.stderr:
            self._given_up.add(event.command)
        elif call := self._waiting.pop(event.command, None):
            self._jobless[call.state.state] = self._jobless.get(call.state.state, 0) + 1

    def _submitted(self, event: ev.JobSubmitted) -> None:
        call = self._waiting.pop(event.command, None)
        if call and event.command in self._given_up:
            message = (
                f"The command gave up after MessageTimeout and reported a failure, yet job {event.job} was "
                "created when the script returned. A user who tries again has two jobs."
            )
            fix = "Answer from a file or a table that something else keeps up to date."
            self.context.report(
                problem_at(call, RuleId.CONTROLLER_STALL, message, fix, call.slowest_place), "ghost"
            )

    def _check_bookings(self, call: CallSummary, refusal: ev.Place | None) -> None:
        script, jobless = self.context.script(call.state.state), self._jobless.get(call.state.state)
        if not (script and jobless and refusal):
            return
        for name, site in _bookings(script):
            if _decides(script, name, refusal):
                message = (
                    f"`{name}` also counts {jobless} request(s) that never became a job, and line "
                    f"{refusal.line} refused a later one for that. The script is called for --test-only, "
                    "and for requests that Slurm refuses afterwards."
                )
                fix = "Count what exists instead, from `slurm.jobs`."
                self.context.report_at(call, RuleId.GLOBAL_LEAK, message, fix, ev.Place(site.file, site.line))


def _bookings(script: ScriptFacts) -> Iterator[tuple[str, SourceSite]]:
    """Where a submission changes something that outlasts it, with that variable's name."""
    sites = [use.site for use in script.variable_uses if use.writes and use.hook == SUBMIT.name]
    sites += [
        access.site
        for access in script.accesses
        if access.hook == SUBMIT.name and access.written and access.base.library == "_G"
    ]
    for site in dict.fromkeys(sites):
        statement = next((it for it in ancestors(site.node) if it.type == "assignment_statement"), site.node)
        name = re.match(r"(?:table\.insert\s*\(\s*)?(\w+)", site.text)
        if name and re.search(r"[+-]|table\.insert", syntax.text(statement)):
            yield name[1], site


def _decides(script: ScriptFacts, name: str, refusal: ev.Place) -> bool:
    """Whether a test of the variable, or of a local that is made of it, leads to that line."""
    source = script.sources.get(refusal.file, b"").decode(errors="replace")
    names = [name, *re.findall(rf"local\s+(\w+)\s*=(?=[^\n]*\b{name}\b)", source)]
    returns = (
        it.site for it in script.returns if (it.site.file, it.site.line) == (refusal.file, refusal.line)
    )
    tests = (it.child_by_field_name("condition") for site in returns for it in ancestors(site.node))
    return any(test and syntax.mentions(test, word) for test in tests for word in names)


def _keyed_by_name(script: ScriptFacts) -> Iterator[Problem]:
    """`part_list` and `slurm.jobs` look like lists, and are none."""
    listings = [(it.site, it.args[0]) for it in script.calls if it.name == "ipairs" and it.args]
    listings += [(it.site, it.operand) for it in script.operations if it.operator == "#"]
    for site, table in listings:
        name = table.path or table.library
        if name in ("part_list", "slurm.jobs", "slurm.reservations"):
            message = f"The keys of `{name}` are strings, so `ipairs` and `#` find nothing in it."
            yield site.problem(RuleId.PROXY_LISTED, message, f"Go through it with `pairs({name})`.")


def _zero_is_true(script: ScriptFacts) -> Iterator[Problem]:
    uses = [use for use in script.operations if use.operand.path.endswith(".flag_default")]
    if all(use.operator == "if" or isinstance(use.other.constant, bool) for use in uses):
        for use in uses:
            message = "`flag_default` is 0 or 1, and both are true in Lua."
            yield use.site.problem(RuleId.VALUE_REFUSED, message, "Test `flag_default == 1`.")


def _sleeps(script: ScriptFacts) -> Iterator[Problem]:
    for call in script.calls:
        command = call.args[0].text if call.args and call.name in ("os.execute", "io.popen") else None
        if call.hook and re.search(r"(^|[;&|]\s*)(/\S*/)?sleep\s+[1-9][\d.]*\s*($|;|&&)", command or ""):
            message = (
                f"This sleeps while {call.hook} holds the controller's locks. After 10 s sbatch gives up."
            )
            yield call.site.problem(RuleId.CONTROLLER_STALL, message, "Refuse or accept at once.", "warning")


def _nil_assigned(script: ScriptFacts) -> Iterator[Problem]:
    for access in script.accesses:
        field = access.base.field if access.base.path == "job_desc" else None
        target = next((it for it in field.fields if it.name == access.key), None) if field else None
        if target and target.writable and access.written and access.written.type == "nil":
            empty = '`""`' if "string" in target.type else f"`slurm.{target.unset}`" if target.unset else "0"
            message = f"Assigning nil to `job_desc.{target.name}` raises an error, which refuses the request."
            yield access.site.problem(
                RuleId.LUA_ERROR, message, f"Clear it with {empty.replace('slurm.0', '0')}."
            )


RULES = RuleSet(
    events=(_Fates,),
    source=(missing_gres_prefix, leaking_locals, _keyed_by_name, _zero_is_true),
    lint_only=(unchecked_nil, leaking_globals, _sleeps, _nil_assigned),
)
