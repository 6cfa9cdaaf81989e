"""Rules for return values and payloads that Slurm interprets differently from what the script intends."""

from collections.abc import Iterator

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext, Handlers
from workbench.findings.rule import EventRule, join_sentences
from workbench.findings.source import syntax
from workbench.findings.source.facts import ScriptFacts, SourceSite
from workbench.slurm.declarations import Hook
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId

_NIL = ev.Value("nil", "nil")
_MORE_RESULTS = ev.Value("", "…")  # Represents the results beyond those that Slurm keeps.
_LITERALS = {
    "nil": "nil",
    "true": "boolean",
    "false": "boolean",
    "string": "string",
    "table_constructor": "table",
}
_PAYLOAD_FIX = "Return a string. Encode a table with `slurm.to_json`, and decode it with `slurm.from_json`."


def _non_numeric_result(hook: Hook, results: list[ev.Value], failed: bool) -> tuple[str, str] | None:
    """Return the end of the sentence "HOOK returned …" and the fix, or None if the result is valid."""
    code = results[0] if results else None
    is_numeric = code and (code.type == "number" or syntax.number_value(code.text.strip("\"'")) is not None)
    if is_numeric or not hook.on_non_numeric:
        return None
    is_empty = code is None or code.text == "true" or all(value.type == "nil" for value in results)
    if is_empty and hook.may_return_nothing and not failed:
        return None
    shown = f"`{', '.join(value.text for value in results)}`" if results else "nothing"
    fix = "Return `slurm.SUCCESS`. To fail, log the reason and return `slurm.ERROR` or another error code."
    if code and code.type == "string" and "payload" in hook.results:
        fix = (
            f"Return the payload as the second value: `return slurm.SUCCESS, {code.text}`. "
            "To fail, return an error code."
        )
    message = join_sentences(f"{shown}, which is not a number.", hook.on_non_numeric)
    payload = _payload(hook, results)
    if payload.type in ("string", "number") and not failed:
        message += f" The payload is {payload.text}."
    return message, fix


def _is_nonzero(value: ev.Value) -> bool:
    return value.type == "number" and bool(syntax.number_value(value.text))


def _payload(hook: Hook, results: list[ev.Value]) -> ev.Value:
    named = dict(zip(hook.results, results, strict=False))
    return named.get("payload", _NIL)


def _describe_invalid_payload(payload: ev.Value) -> str:
    if payload.type in ("nil", "string", "number"):
        return ""
    return (
        f"a {payload.type} as its payload. Slurm silently drops a payload that is not a string or a number."
    )


def _returned_values(call: CallSummary, event: ev.CallEnded) -> list[ev.Value]:
    """Return the hook's results, without the arguments below them on the stack and the padding nils."""
    parameters = [param.name for param in call.hook.params]
    results = [value for value in event.stack if value.name not in parameters][: event.returned]
    return [*results, _MORE_RESULTS] if event.returned > len(results) else results


class ReturnValueRule(EventRule):
    """Reports non-numeric results, truncated codes and dropped payloads."""

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._with_payload: set[int] = set()  # Calls that returned a payload.

    def handlers(self) -> Handlers:
        return {ev.CallEnded: self._call_ended, ev.CallDropped: self._call_dropped}

    def _call_ended(self, event: ev.CallEnded) -> None:
        call = self.context.call(event.call)
        if call is None or event.failure or event.outcome not in ("ok", "failed", "dropped"):
            return
        hook, results = call.hook, _returned_values(call, event)
        if results and results[0].text in ("0", "0.0") and len(results) == 1:
            return
        if found := _non_numeric_result(hook, results, failed=event.rc != 0):
            self.context.report_at(
                call, RuleId.NON_NUMERIC_RETURN, f"{hook.name} returned {found[0]}", found[1]
            )
        elif hook.results[0] == "code" and event.rc == 0 and results and _is_nonzero(results[0]):
            message = (
                f"{hook.name} returned {results[0].text}, which Slurm truncates to 0 and treats as success."
            )
            self.context.report_at(
                call, RuleId.VALUE_REFUSED, message, "To fail, return `slurm.ERROR` or another error code."
            )
        if event.rc == 0:
            self._check_payload(call, _payload(hook, results))
        if _payload(hook, results).type != "nil":
            self._with_payload.add(call.id)
        if event.outcome == "dropped":
            self._report_late_result(call.id, reason="")

    def _check_payload(self, call: CallSummary, payload: ev.Value) -> None:
        if what := _describe_invalid_payload(payload):
            self.context.report_at(
                call, RuleId.PAYLOAD_DROPPED, f"{call.hook.name} returned {what}", _PAYLOAD_FIX
            )
        elif payload.text == '""' and call.had_payload:
            message = f"{call.hook.name} returned an empty payload, which does not clear the earlier payload."
            fix = 'To replace the payload, return a placeholder such as "none".'
            self.context.report_at(call, RuleId.PAYLOAD_DROPPED, message, fix, severity="warning")

    def _call_dropped(self, event: ev.CallDropped) -> None:
        self._report_late_result(event.call, event.reason)

    def _report_late_result(self, call_id: int, reason: str) -> None:
        if call_id not in self._with_payload:
            return
        self._with_payload.remove(call_id)
        call = self.context.calls[call_id]
        if call.job in self.context.demo_jobs:
            return
        message = join_sentences(
            f"The result of {call.hook.name} for job {call.job} arrived too late.",
            reason,
            "No cleanup hook receives the payload, so this call must release what it acquired.",
        )
        fix = (
            "Before the hook returns, check whether the job has ended. "
            "If it has, undo the work and return no payload."
        )
        self.context.report_at(call, RuleId.PAYLOAD_DROPPED, message, fix, severity="warning")


def literal_return_values(script: ScriptFacts) -> Iterator[Problem]:
    """Find non-numeric results and invalid payloads in `return` statements, without a run."""
    # A helper that tests the type of a table may return it only if it is not one.
    type_tested = {
        arg.table for call in script.calls if call.name == "type" for arg in call.args if arg.table
    }
    for fact in script.returns:
        hook = script.hook(fact.hook)
        written = [
            ev.Value(_LITERALS.get(node.type, "string"), SourceSite("", node).text) for node in fact.nodes
        ]
        is_literal = not fact.nodes or fact.nodes[0].type in _LITERALS
        if is_literal and (found := _non_numeric_result(hook, written, failed=False)):
            yield fact.site.problem(RuleId.NON_NUMERIC_RETURN, f"This line returns {found[0]}", found[1])
        types = ("" if value.table in type_tested else value.type for value in fact.values)
        payload = _payload(hook, [ev.Value(kind or "nil", "") for kind in types])
        if (what := _describe_invalid_payload(payload)) and fact.values[0].library in ("", "slurm.SUCCESS"):
            yield fact.site.problem(RuleId.PAYLOAD_DROPPED, f"This line returns {what}", _PAYLOAD_FIX)
    for name in sorted(script.hooks_without_return):
        function = script.hooks[name]
        if found := _non_numeric_result(script.hook(name), [], failed=False):
            message = f"{name} can reach its end and return {found[0]}"
            yield Problem(
                RuleId.NON_NUMERIC_RETURN, message, function.file, syntax.last_line(function.node), found[1]
            )
