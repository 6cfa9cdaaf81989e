"""Finding rules that apply only to task/lua."""

from workbench.findings.call_index import CallSummary
from workbench.findings.rule import CallRule, RuleSet
from workbench.plugins.task import hooks
from workbench.trace import events as ev
from workbench.util.problems import RuleId


class _IgnoredCodeRule(CallRule):
    """Reports failure codes that do not stop the step."""

    kind = hooks.DECLARATION.kind

    def check_call(self, call: CallSummary, event: ev.CallEnded) -> None:
        if event.outcome != "failed":
            return
        name = call.hook.name
        if name == hooks.PRE_LAUNCH_PRIV.name and event.rc > 0:
            fix = "Return `slurm.ERROR` to stop the step."
        elif name == hooks.BATCH_REQUEST.name:
            fix = f"Reject the step in {hooks.PRE_SETUID.name}, or reject the job in job_submit.lua."
        else:
            return
        message = (
            f"{name} returned {event.rc}, which only skips the remaining task plugins. The step still starts."
        )
        self.context.report_at(call, RuleId.RESULT_IGNORED, message, fix, severity="warning")


RULES = RuleSet(events=(_IgnoredCodeRule,))
