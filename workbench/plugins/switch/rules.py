"""Finding rules that apply only to switch/lua."""

from workbench.findings.call_index import CallSummary
from workbench.findings.rule import CallRule, RuleSet
from workbench.plugins.switch import hooks
from workbench.plugins.switch.script import EAGAIN
from workbench.trace import events as ev
from workbench.util.problems import RuleId

_IGNORE_POSITIVE_CODES = [
    hook.name for hook in (hooks.JOB_COMPLETE, hooks.PREINIT, hooks.INIT, hooks.POSTFINI)
]


class _ResultRule(CallRule):
    """Reports positive codes that Slurm ignores, and a jobinfo that Slurm cannot save."""

    kind = hooks.DECLARATION.kind

    def check_call(self, call: CallSummary, event: ev.CallEnded) -> None:
        if event.outcome != "failed":
            return
        name = call.hook.name
        if (
            name in _IGNORE_POSITIVE_CODES
            and event.rc > 0
            and (name, event.rc) != (hooks.JOB_COMPLETE.name, EAGAIN)
        ):
            message = (
                f"{name} returned {event.rc}, but Slurm only logs a positive code and continues as if the "
                "hook had succeeded."
            )
            self.context.report_at(
                call,
                RuleId.RESULT_IGNORED,
                message,
                "Return `slurm.ERROR` to report a failure.",
                severity="warning",
            )
        elif name == hooks.JOB_START.name and event.stack[0].text in ("0", "0.0"):
            message = (
                f"Slurm cannot save the jobinfo that {name} returned, so the setup fails and is torn down."
            )
            fix = "Return a table of strings, numbers and booleans, with at most 16 levels and 32768 entries."
            self.context.report_at(call, RuleId.VALUE_REFUSED, message, fix)


RULES = RuleSet(events=(_ResultRule,))
