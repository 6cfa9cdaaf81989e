"""Traps that only the task stack has."""

from workbench.findings.rule import EventRule, Handlers, Rules
from workbench.plugins.task import hooks
from workbench.trace import events as ev


class _IgnoredCodes(EventRule):
    def handlers(self) -> Handlers:
        return {ev.CallEnded: self._call_ended}

    def _call_ended(self, event: ev.CallEnded) -> None:
        call = self.run.call(event.call)
        if call is None or event.outcome != "failed":
            return
        name = call.hook.name
        if name == hooks.PRE_LAUNCH_PRIV.name and event.rc > 0:
            fix = "Return `slurm.ERROR` to stop the step."
        elif name == hooks.BATCH_REQUEST.name:
            fix = f"Refuse the step in {hooks.PRE_SETUID.name}, or the job in job_submit.lua."
        else:
            return
        message = f"{name} returned {event.rc}, which only stops the stack: the step starts all the same."
        self.run.report_at(call, "result-ignored", message, fix, None, "warning")


RULES = Rules(events=(_IgnoredCodes,))
