"""Results that proctrack/lua reads otherwise than they look."""

from workbench.findings.call_index import CallSummary
from workbench.findings.rule import CallRule, RuleSet
from workbench.plugins.proctrack import hooks
from workbench.trace import events as ev
from workbench.util.problems import RuleId

_LARGEST_EXACT = 2**53


def _misread(hook: str, result: ev.Value) -> tuple[RuleId, str, str] | None:
    """The rule, what Slurm makes of the result, and the fix."""
    is_number = result.type == "number"
    if hook == hooks.CREATE.name:
        if result.type in ("boolean", "table"):
            what = "a success with the id 0, so nothing is signalled or waited for at the step's end"
            return RuleId.NON_NUMERIC_RETURN, what, "Return the id, or nil to fail."
        if is_number and result.text.startswith("-"):
            return RuleId.RESULT_IGNORED, "an id, not a failure", "Return nil to fail."
        if is_number and result.text.isdecimal() and int(result.text) > _LARGEST_EXACT:
            return RuleId.VALUE_REFUSED, "a float, which loses the id's low bits", "Keep ids below 2^53."
    elif hook == hooks.HAS_PID.name and is_number:
        return RuleId.VALUE_REFUSED, "yes, since every number is true in Lua", "Return true or false."
    elif hook == hooks.GET_PIDS.name and result.type == "table":
        keys = [field.name.strip("[]") for field in result.fields if field.name.strip("[]…")]
        if keys != [str(position) for position in range(1, len(keys) + 1)]:
            what = "a list. Other keys, or holes, make a real slurmstepd write past its buffer"
            return RuleId.VALUE_REFUSED, what, "Return the pids at 1, 2, 3 and so on."
    return None


class _Quirks(CallRule):
    kind = hooks.DECLARATION.kind

    def check_call(self, call: CallSummary, event: ev.CallEnded) -> None:
        if event.outcome == "ok" and event.stack and (found := _misread(call.hook.name, event.stack[0])):
            rule, what, fix = found
            message = f"{call.hook.name} returned {event.stack[0].text}, which Slurm takes as {what}."
            self.context.report_at(call, rule, message, fix)


RULES = RuleSet(events=(_Quirks,))
