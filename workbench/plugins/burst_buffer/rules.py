"""Traps that only burst_buffer/lua has."""

from collections.abc import Iterator

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext, Handlers
from workbench.findings.rule import CallRule, RuleSet, join_sentences
from workbench.findings.source.facts import ScriptFacts
from workbench.plugins.burst_buffer import hooks
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId

_TESTS = (hooks.TEST_DATA_IN.name, hooks.TEST_DATA_OUT.name)
_RESPONSE_FIX = 'Return the code alone, or give a text: `return code, message or ""`.'
# Slurm's complaints about a response, with the function that gave it and the fix.
_REFUSED_RESPONSES = {
    "_bb_get_pools: ": (hooks.POOLS.name, 'Respond with `{"pools": [{"id": "fast", "quantity": 100}]}`.'),
    "is invalid, discarding result": (
        hooks.REAL_SIZE.name,
        'Respond with digits only: `string.format("%d", size)`.',
    ),
}


class _Responses(CallRule):
    kind = hooks.DECLARATION.kind

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._printed: set[int | None] = set()
        self._last: dict[str, CallSummary] = {}

    def handlers(self) -> Handlers:
        return {**super().handlers(), ev.Printed: self._note_output, ev.Logged: self._logged}

    def _note_output(self, event: ev.Printed) -> None:
        self._printed.add(event.call)

    def check_call(self, call: CallSummary, event: ev.CallEnded) -> None:
        if event.failure:
            return
        name = call.hook.name
        self._last[name] = call
        if len(event.stack) < 2:
            return
        response = event.stack[1]
        if response.type not in ("string", "number"):
            message = (
                f"{name} returned {response.text} as its second result, which Slurm takes as the failure -1."
            )
            self.context.report_at(
                call, RuleId.NON_NUMERIC_RETURN, join_sentences(message, call.hook.on_failure), _RESPONSE_FIX
            )
        elif response.text.upper() == '"BUSY"' and (why := self._why_not_busy(call, event.rc)):
            message = f"{name} responded BUSY, but Slurm does not poll: {why[0]}"
            self.context.report_at(call, RuleId.RESULT_IGNORED, message, why[1])

    def _why_not_busy(self, call: CallSummary, code: int) -> tuple[str, str] | None:
        if call.hook.name not in _TESTS:
            return "BUSY counts only from the two test functions.", f"Respond so from {' or '.join(_TESTS)}."
        if code:
            return "with a failure code it is a failure.", "Return `slurm.SUCCESS, slurm.SLURM_BB_BUSY`."
        if call.id in self._printed:
            return "what the function printed comes first in the response.", "Log with `slurm.log_info`."
        return None

    def _logged(self, event: ev.Logged) -> None:
        for complaint, (name, fix) in _REFUSED_RESPONSES.items() if event.level == "error" else ():
            if event.call is None and complaint in event.text and name in self._last:
                message = f"Slurm could not use the response of {name}, and goes on without it."
                self.context.report_at(self._last[name], RuleId.VALUE_REFUSED, message, fix)


def _hurry_is_text(script: ScriptFacts) -> Iterator[Problem]:
    for fact in script.operations:
        by_truth = fact.operator == "if" or isinstance(fact.other.constant, bool)
        if fact.operand.path == "hurry" and by_truth:
            message = '`hurry` is the text "true" or "false", and both are true in Lua.'
            yield fact.site.problem(RuleId.VALUE_REFUSED, message, 'Test `hurry == "true"`.')


def _response_is_no_text(script: ScriptFacts) -> Iterator[Problem]:
    for fact in script.returns:
        if fact.values[1:] and (kind := fact.values[1].type) in ("nil", "boolean", "table"):
            message = f"The second result is of type {kind}, which Slurm takes as the failure -1."
            yield fact.site.problem(RuleId.NON_NUMERIC_RETURN, message, _RESPONSE_FIX)


RULES = RuleSet(events=(_Responses,), source=(_hurry_is_text,), lint_only=(_response_is_no_text,))
