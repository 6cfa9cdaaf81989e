"""Traps that only switch/lua has."""

from workbench.findings.call_index import CallSummary
from workbench.findings.rule import CallRule, RuleSet
from workbench.plugins.switch import hooks
from workbench.trace import events as ev
from workbench.util.problems import RuleId

_EAGAIN = 11
_ONLY_NEGATIVE = [hook.name for hook in (hooks.JOB_COMPLETE, hooks.PREINIT, hooks.INIT, hooks.POSTFINI)]


class _Results(CallRule):
    kind = hooks.DECLARATION.kind

    def check_call(self, call: CallSummary, event: ev.CallEnded) -> None:
        if event.outcome != "failed":
            return
        name = call.hook.name
        if name in _ONLY_NEGATIVE and event.rc > 0 and (name, event.rc) != (hooks.JOB_COMPLETE.name, _EAGAIN):
            message = (
                f"{name} returned {event.rc}. Slurm logs a positive code, and goes on as after a success."
            )
            self.context.report_at(
                call, RuleId.RESULT_IGNORED, message, "Return `slurm.ERROR` to fail.", None, "warning"
            )
        elif name == hooks.JOB_START.name and event.stack[0].text in ("0", "0.0"):
            message = (
                f"Slurm cannot keep the jobinfo that {name} returned, so the setup fails and is torn down."
            )
            fix = "Return a table of texts, numbers and booleans, of at most 16 levels and 32768 entries."
            self.context.report_at(call, RuleId.VALUE_REFUSED, message, fix)


RULES = RuleSet(events=(_Results,))
