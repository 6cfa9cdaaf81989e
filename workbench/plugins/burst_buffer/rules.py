"""Finding rules that apply only to burst_buffer/lua."""

import re
from collections.abc import Iterator

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext, Handlers
from workbench.findings.rule import CallRule, RuleSet, join_sentences
from workbench.findings.source.facts import ScriptFacts
from workbench.plugins.burst_buffer import hooks
from workbench.plugins.burst_buffer.parameter_rule import parameters_under_other_names
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId

_TEST_HOOKS = (hooks.TEST_DATA_IN.name, hooks.TEST_DATA_OUT.name)
_RESPONSE_FIX = 'Return only the code, or make the second result a string: `return code, message or ""`.'
# Maps part of Slurm's log line about an invalid response to the hook that returned it, and the fix.
_INVALID_RESPONSES = {
    "_bb_get_pools: ": (
        hooks.POOLS.name,
        'Return JSON such as `{"pools": [{"id": "fast", "quantity": 100}]}`.',
    ),
    "is invalid, discarding result": (
        hooks.REAL_SIZE.name,
        'Return the size as digits only: `string.format("%d", size)`.',
    ),
}


class _ResponseRule(CallRule):
    """Reports responses that Slurm rejects, and BUSY responses that have no effect."""

    kind = hooks.DECLARATION.kind

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._printed: set[int | None] = set()
        self._last_call_by_hook: dict[str, CallSummary] = {}

    def handlers(self) -> Handlers:
        return {**super().handlers(), ev.Printed: self._note_output, ev.Logged: self._logged}

    def _note_output(self, event: ev.Printed) -> None:
        self._printed.add(event.call)

    def check_call(self, call: CallSummary, event: ev.CallEnded) -> None:
        if event.failure:
            return
        name = call.hook.name
        self._last_call_by_hook[name] = call
        if len(event.stack) < 2:
            return
        response = event.stack[1]
        if response.type not in ("string", "number"):
            message = (
                f"{name} returned {response.text} as its second result, which Slurm treats as the failure "
                "SLURM_ERROR (-1)."
            )
            self.context.report_at(
                call, RuleId.NON_NUMERIC_RETURN, join_sentences(message, call.hook.on_failure), _RESPONSE_FIX
            )
        elif response.text.upper() == '"BUSY"' and (
            explanation := self._explain_ignored_busy(call, event.rc)
        ):
            message = f"{name} returned BUSY, but Slurm does not call it again, because {explanation[0]}"
            self.context.report_at(call, RuleId.RESULT_IGNORED, message, explanation[1])

    def _explain_ignored_busy(self, call: CallSummary, code: int) -> tuple[str, str] | None:
        if call.hook.name not in _TEST_HOOKS:
            return "only the two test hooks can return BUSY.", f"Return BUSY from {' or '.join(_TEST_HOOKS)}."
        if code:
            return "it also returned a failure code.", "Return `slurm.SUCCESS, slurm.SLURM_BB_BUSY`."
        if call.id in self._printed:
            return (
                "the hook's printed output is put in front of the response.",
                "Use `slurm.log_info` instead of printing.",
            )
        return None

    def _logged(self, event: ev.Logged) -> None:
        for log_text, (name, fix) in _INVALID_RESPONSES.items() if event.level == "error" else ():
            if event.call is None and log_text in event.text and name in self._last_call_by_hook:
                message = f"Slurm could not parse the response of {name}, and ignores it."
                self.context.report_at(self._last_call_by_hook[name], RuleId.VALUE_REFUSED, message, fix)


def _hurry_used_as_boolean(script: ScriptFacts) -> Iterator[Problem]:
    uses = [fact for fact in script.operations if fact.operand.path == "hurry"]
    if any(fact.other.text in ("true", "false") for fact in uses):
        return
    for fact in uses:
        is_default = re.search(r"""\bor ["']\w*["']$""", fact.site.text)
        if (fact.operator == "if" and not is_default) or isinstance(fact.other.constant, bool):
            message = '`hurry` is the string "true" or "false", and Lua treats both as true.'
            yield fact.site.problem(RuleId.VALUE_REFUSED, message, 'Test `hurry == "true"`.')


def _non_string_response(script: ScriptFacts) -> Iterator[Problem]:
    for fact in script.returns:
        if fact.values[1:] and (kind := fact.values[1].type) in ("nil", "boolean", "table"):
            message = (
                f"The second return value has the type {kind}, but Slurm expects a string. "
                "Slurm treats the call as failed, with SLURM_ERROR (-1)."
            )
            yield fact.site.problem(RuleId.NON_NUMERIC_RETURN, message, _RESPONSE_FIX)


RULES = RuleSet(
    events=(_ResponseRule,),
    source=(_hurry_used_as_boolean, parameters_under_other_names),
    lint_only=(_non_string_response,),
)
