"""Finding rules that apply only to proctrack/lua."""

from workbench.findings.call_index import CallSummary
from workbench.findings.rule import CallRule, RuleSet
from workbench.plugins.proctrack import hooks
from workbench.trace import events as ev
from workbench.util.problems import RuleId

_LARGEST_EXACT = 2**53


def _misinterpretation(hook: str, result: ev.Value) -> tuple[RuleId, str, str] | None:
    """If Slurm misinterprets the result, return the rule, what Slurm treats the result as, and the fix."""
    is_number = result.type == "number"
    if hook == hooks.CREATE.name:
        if result.type in ("boolean", "table"):
            meaning = (
                "success with the container id 0, so it does not signal or wait for any process when the "
                "step ends"
            )
            return RuleId.NON_NUMERIC_RETURN, meaning, "Return the container id, or nil to report a failure."
        if is_number and result.text.startswith("-"):
            return (
                RuleId.RESULT_IGNORED,
                "a container id, not as a failure",
                "Return nil to report a failure.",
            )
        if is_number and result.text.isdecimal() and int(result.text) > _LARGEST_EXACT:
            return RuleId.VALUE_REFUSED, "a float, so the id loses its lowest bits", "Keep ids below 2^53."
    elif hook == hooks.HAS_PID.name and is_number:
        return RuleId.VALUE_REFUSED, "true, because every number is true in Lua", "Return true or false."
    elif hook == hooks.GET_PIDS.name and result.type == "table":
        keys = [field.name.strip("[]") for field in result.fields if field.name.strip("[]…")]
        if keys != [str(position) for position in range(1, len(keys) + 1)]:
            meaning = (
                "a list. Any other key, or a gap, makes a real slurmstepd write past the end of its buffer"
            )
            return RuleId.VALUE_REFUSED, meaning, "Return the pids at the indexes 1, 2, 3 and so on."
    return None


class _ResultRule(CallRule):
    """Reports results that Slurm interprets differently from what the script probably intended."""

    kind = hooks.DECLARATION.kind

    def check_call(self, call: CallSummary, event: ev.CallEnded) -> None:
        if (
            event.outcome == "ok"
            and event.stack
            and (found := _misinterpretation(call.hook.name, event.stack[0]))
        ):
            rule, meaning, fix = found
            message = f"{call.hook.name} returned {event.stack[0].text}, which Slurm treats as {meaning}."
            self.context.report_at(call, rule, message, fix)


RULES = RuleSet(events=(_ResultRule,))
