"""Variables that do not reach as far as the script thinks, or reach further."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext, Handlers, problem_at
from workbench.findings.rule import EventRule
from workbench.findings.source.facts import ScriptFacts, VariableUse
from workbench.findings.source.values import Cell
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId


def _sharing_fix(context: AnalysisContext, call: CallSummary) -> str:
    has_payload = any("payload" in hook.results for hook in context.declarations[call.plugin].hooks)
    return f"Pass the value {'in the payload or ' * has_payload}in a file, or work it out where it is needed."


def _script_of(call: CallSummary) -> tuple[str, str, str]:
    return call.plugin, call.state.file, call.state.resource


class GlobalVariableRule(EventRule):
    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._setters: dict[tuple[object, ...], CallSummary] = {}  # The last one, by script and name.
        self._missed: dict[int, dict[str, ev.Observed]] = defaultdict(dict)  # By running call.
        self._job_of_command: dict[int | None, int] = {}

    def handlers(self) -> Handlers:
        return {ev.Observed: self._observed, ev.CallEnded: self._call_ended, ev.JobSubmitted: self._submitted}

    def _submitted(self, event: ev.JobSubmitted) -> None:
        if event.command is not None:
            self._job_of_command[event.command] = event.job

    def _observed(self, event: ev.Observed) -> None:
        call = self.context.call(event.call)
        if call is None:
            return
        if event.what == "global-set":
            self._setters[*_script_of(call), event.name] = call
            # As in `count = (count or 0) + 1`: the script expects to start afresh.
            self._missed[call.id].pop(event.name, None)
        elif event.what == "global-absent":
            self._missed[call.id].setdefault(event.name, event)
        elif event.what == "global-read" and event.detail.isdecimal():
            self._check_leak(call, self.context.call(int(event.detail)), event)

    def _call_ended(self, event: ev.CallEnded) -> None:
        for name, missed in self._missed.pop(event.call, {}).items():
            call = self.context.calls[event.call]
            setter = self._setters.get((*_script_of(call), name))
            if setter is None or setter.state.state == call.state.state:
                continue
            if (setter.state.kind, setter.state.host) == (call.state.kind, call.state.host):
                why = "that Lua state is gone, and this call has a new one"
            else:
                why = (
                    f"that was in the {setter.state.kind} state on {setter.state.host}, "
                    "and Lua states share nothing"
                )
            message = f"The global `{name}` is nil in {call.hook.name}. {setter.hook.name} set it, but {why}."
            self.context.report_at(
                call, RuleId.STATE_NOT_SHARED, message, _sharing_fix(self.context, call), missed.place
            )

    def _request(self, call: CallSummary) -> tuple[int | None, int | None]:
        """The job that a call is about or, if there is none, the command that it answers."""
        job = call.job or self._job_of_command.get(call.command)
        return (job, None) if job else (None, call.command)

    def _check_leak(self, call: CallSummary, setter: CallSummary | None, event: ev.Observed) -> None:
        script = self.context.script(call.state.state)
        # Counters, caches and tables by job are meant to last: only the source tells them apart.
        if not (setter and script and (site := script.job_globals.get(event.name))):
            return
        earlier, now = self._request(setter), self._request(call)
        if earlier != now and (None, None) not in (earlier, now):
            whose = f"job {earlier[0]}" if earlier[0] else "an earlier request"
            message = (
                f"{call.hook.name} read the global `{event.name}`, "
                f"which {setter.hook.name} had set for {whose}. "
                "The Lua state lasts from job to job, so one job's value reaches the next."
            )
            fix = f"Make `{event.name}` (line {site.line}) local to the call, or keep it in a table by job."
            self.context.report_at(call, RuleId.GLOBAL_LEAK, message, fix, event.place)


class TopLevelVariableRule(EventRule):
    """What the top level makes is in every state, so no read finds it absent. The source shows it."""

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._first: dict[tuple[str, str, str], dict[str, CallSummary]] = defaultdict(
            dict
        )  # By script and hook.
        self._lasting: set[tuple[str, str]] = set()  # Kinds of state that served more than one call.
        self._used: set[int] = set()

    def handlers(self) -> Handlers:
        return {
            ev.CallStarted: self._call_started,
            ev.StateClosed: lambda event: self._used.discard(event.state),
        }

    def _call_started(self, event: ev.CallStarted) -> None:
        if call := self.context.call(event.call):
            self._first[_script_of(call)].setdefault(event.hook, call)
            if event.state in self._used:
                self._lasting.add((call.plugin, call.hook.state))
            self._used.add(event.state)

    def provisional_problems(self) -> Iterator[Problem]:
        for calls in self._first.values():
            script = self.context.script(next(iter(calls.values())).state.state)
            found = self._unshared(script, calls) if script else ()
            yield from {(problem.file, problem.line): problem for problem in found}.values()

    def _unshared(self, script: ScriptFacts, calls: dict[str, CallSummary]) -> Iterator[Problem]:
        writes: dict[Cell, dict[str, VariableUse]] = defaultdict(dict)
        for use in script.variable_uses:
            if use.writes:
                writes[use.cell].setdefault(use.hook, use)
        for use in script.variable_uses:
            writers, reader = writes.get(use.cell), calls.get(use.hook)
            if not writers or not reader or use.hook in writers:
                continue
            ran = [calls[hook] for hook in writers if hook in calls]
            alike = any(script.hook(hook).state == reader.hook.state for hook in writers)
            is_shared = (
                reader.plugin,
                reader.hook.state,
            ) in self._lasting or reader.state.state in self._used
            if not ran or (alike and is_shared):
                continue
            writer = ran[0].hook.name
            message = (
                f"{use.hook} does not see what {writer} stores in `{writers[writer].site.text}`. It runs in "
                "another Lua state, which has only what the script's top level makes."
            )
            problem = problem_at(reader, RuleId.STATE_NOT_SHARED, message, _sharing_fix(self.context, reader))
            yield replace(problem, file=use.site.file, line=use.site.line)
            del writes[use.cell]
