"""The rule for a run that ends without having called a script, or some of its hooks."""

from collections.abc import Iterator

from workbench.findings.context import AnalysisContext, Handlers
from workbench.findings.rule import EventRule
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId
from workbench.util.text import join_truncated


class UncalledHooksRule(EventRule):
    """Reports a scenario that calls no hook at all, and the hooks that generated steps did not reach."""

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._has_ended = self._has_failed_to_start = False

    def handlers(self) -> Handlers:
        return {
            ev.RunEnded: self._run_ended,
            ev.LoadFailed: self._load_failed,
            ev.DaemonChanged: self._daemon_changed,
        }

    def _run_ended(self, event: ev.RunEnded) -> None:
        self._has_ended = event.reason != "limit"

    def _load_failed(self, _event: ev.LoadFailed) -> None:
        self._has_failed_to_start = True

    def _daemon_changed(self, event: ev.DaemonChanged) -> None:
        self._has_failed_to_start |= event.state == "refused"

    def provisional_problems(self) -> Iterator[Problem]:
        context, setup = self.context, self.context.header.setup
        if not self._has_ended or self._has_failed_to_start or not context.declarations:
            return
        if not context.calls:
            titles = join_truncated(declaration.title for declaration in context.declarations.values())
            message = f"No step of the scenario made Slurm call a hook of {titles}, so no hook was tested."
            fix = "Add a step that submits a job which uses the plugin."
            yield Problem(RuleId.SCRIPT_NOT_CALLED, message, setup.scenario, fix=fix, severity="warning")
        elif setup.scenario in setup.generated_files:
            called = {call.hook.name for call in context.calls.values() if call.checked}
            for script in context.scripts.values():
                reachable = [name for name in script.hooks if not script.hook(name).never_called]
                missed = [name for name in reachable if name not in called]
                if missed and script.file not in setup.generated_files:
                    message = (
                        f"The generated steps did not reach {join_truncated(missed)}. "
                        "Write a scenario to test the rest of the script."
                    )
                    yield Problem(RuleId.SCRIPT_NOT_CALLED, message, script.file, severity="note")
