"""Rules for variables that are not shared between Lua states, or that leak between jobs."""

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
    channels = "in the payload or in a file" if has_payload else "in a file"
    return f"Pass the value {channels}, or compute it again where it is needed."


def _script_key(call: CallSummary) -> tuple[str, str, str]:
    return call.plugin, call.state.file, call.state.resource


class GlobalVariableRule(EventRule):
    """Reports globals that are read in another Lua state, or that carry one job's data to another job."""

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._setters: dict[tuple[object, ...], CallSummary] = {}  # The last one, by script and name.
        self._nil_reads: dict[int, dict[str, ev.Observed]] = defaultdict(dict)  # By running call.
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
            self._setters[*_script_key(call), event.name] = call
            # In `count = (count or 0) + 1`, the script expects the variable to be nil at first.
            self._nil_reads[call.id].pop(event.name, None)
        elif event.what == "global-absent":
            self._nil_reads[call.id].setdefault(event.name, event)
        elif event.what == "global-read" and event.detail.isdecimal():
            self._check_leak(call, self.context.call(int(event.detail)), event)

    def _call_ended(self, event: ev.CallEnded) -> None:
        for name, nil_read in self._nil_reads.pop(event.call, {}).items():
            call = self.context.calls[event.call]
            setter = self._setters.get((*_script_key(call), name))
            if setter is None or setter.state.state == call.state.state:
                continue
            if (setter.state.kind, setter.state.host) == (call.state.kind, call.state.host):
                reason = "that Lua state was closed, and this call runs in a new one"
            else:
                reason = (
                    f"it ran in the {setter.state.kind} Lua state on {setter.state.host}, "
                    "and Lua states do not share variables"
                )
            message = (
                f"The global `{name}` is nil in {call.hook.name}. {setter.hook.name} set it, but {reason}."
            )
            self.context.report_at(
                call, RuleId.STATE_NOT_SHARED, message, _sharing_fix(self.context, call), nil_read.place
            )

    def _request_of(self, call: CallSummary) -> tuple[int | None, int | None]:
        """Return the call's job or, if it has none, the command that caused it."""
        job = call.job or self._job_of_command.get(call.command)
        return (job, None) if job else (None, call.command)

    def _check_leak(self, call: CallSummary, setter: CallSummary | None, event: ev.Observed) -> None:
        script = self.context.script(call.state.state)
        # Counters, caches and per-job tables are meant to persist, and only static analysis recognises them.
        if not (setter and script and (site := script.job_globals.get(event.name))):
            return
        earlier, now = self._request_of(setter), self._request_of(call)
        if earlier != now and (None, None) not in (earlier, now):
            owner = f"job {earlier[0]}" if earlier[0] else "an earlier request"
            message = (
                f"{call.hook.name} read the global `{event.name}`, "
                f"which {setter.hook.name} had set for {owner}. "
                "The Lua state persists between jobs, so one job's value leaks into the next."
            )
            fix = (
                f"Make `{event.name}` (line {site.line}) a local variable, or store it in a table by job id."
            )
            self.context.report_at(call, RuleId.GLOBAL_LEAK, message, fix, event.place)


class TopLevelVariableRule(EventRule):
    """Reports top-level variables that one hook sets and a hook in another Lua state reads.

    Such a variable exists in every Lua state, so the run observes no nil read. Static analysis finds it.
    """

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        # The first call of each hook, by script and hook name.
        self._first_calls: dict[tuple[str, str, str], dict[str, CallSummary]] = defaultdict(dict)
        self._reused_kinds: set[tuple[str, str]] = set()  # Kinds of Lua state that ran more than one call.
        self._used_states: set[int] = set()

    def handlers(self) -> Handlers:
        return {
            ev.CallStarted: self._call_started,
            ev.StateClosed: lambda event: self._used_states.discard(event.state),
        }

    def _call_started(self, event: ev.CallStarted) -> None:
        if call := self.context.call(event.call):
            self._first_calls[_script_key(call)].setdefault(event.hook, call)
            if event.state in self._used_states:
                self._reused_kinds.add((call.plugin, call.hook.state))
            self._used_states.add(event.state)

    def provisional_problems(self) -> Iterator[Problem]:
        for calls in self._first_calls.values():
            script = self.context.script(next(iter(calls.values())).state.state)
            found = self._unshared_variables(script, calls) if script else ()
            yield from {(problem.file, problem.line): problem for problem in found}.values()

    def _unshared_variables(self, script: ScriptFacts, calls: dict[str, CallSummary]) -> Iterator[Problem]:
        writes: dict[Cell, dict[str, VariableUse]] = defaultdict(dict)
        for use in script.variable_uses:
            if use.writes:
                writes[use.cell].setdefault(use.hook, use)
        for use in script.variable_uses:
            writers, reader = writes.get(use.cell), calls.get(use.hook)
            if not writers or not reader or use.hook in writers:
                continue
            ran = [calls[hook] for hook in writers if hook in calls]
            same_kind = any(script.hook(hook).state == reader.hook.state for hook in writers)
            is_reused = (reader.plugin, reader.hook.state) in self._reused_kinds
            is_shared = is_reused or reader.state.state in self._used_states
            if not ran or (same_kind and is_shared):
                continue
            writer = ran[0].hook.name
            message = (
                f"{use.hook} does not see what {writer} stores in `{writers[writer].site.text}`. It runs in "
                "another Lua state, which has only the values that the script's top-level code sets."
            )
            problem = problem_at(reader, RuleId.STATE_NOT_SHARED, message, _sharing_fix(self.context, reader))
            yield replace(problem, file=use.site.file, line=use.site.line)
            del writes[use.cell]
