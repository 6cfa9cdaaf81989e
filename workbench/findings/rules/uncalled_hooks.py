"""The rule for a run that ends without having called a script, or some of its hooks."""

from collections.abc import Iterator

from workbench.findings.context import AnalysisContext, Handlers
from workbench.findings.rule import EventRule
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId, Severity
from workbench.util.text import join_truncated

_UNREACHED_FIX = (
    "Check whether a job was rejected or stayed pending, and whether the configuration lets Slurm call each "
    "hook. Write a scenario to test the rest of the script."
)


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
        if not self._has_ended or self._has_failed_to_start:
            return
        if not context.declarations:
            # This finding comes after the last step, so `expect_no_findings` passes without a script.
            if all(problem.rule != RuleId.SCRIPT_NOT_CALLED for problem in context.found.values()):
                message = "The configuration does not enable any Lua plugin, so no script was tested."
                fix = "Copy the script into this folder and enable it, or open the script itself."
                yield Problem(RuleId.SCRIPT_NOT_CALLED, message, fix=fix, severity="warning")
        elif setup.scenario in setup.generated_files or setup.steps_for_all_hooks:
            yield from self._missed_by_generated_steps()
        elif not context.calls:
            titles = join_truncated(declaration.title for declaration in context.declarations.values())
            message = f"No step of the scenario made Slurm call a hook of {titles}, so no hook was tested."
            fix = "Add a step that submits a job which uses the plugin."
            yield Problem(RuleId.SCRIPT_NOT_CALLED, message, setup.scenario, fix=fix, severity="warning")

    def _missed_by_generated_steps(self) -> Iterator[Problem]:
        context, setup = self.context, self.context.header.setup
        scripts = {
            (plugin, file): script
            for (plugin, file, _), script in context.scripts.items()
            if file in setup.files and file not in setup.generated_files
        }
        loaded = {state.plugin for state in context.states.values()}
        for declaration in (each for kind, each in context.declarations.items() if kind not in loaded):
            message = f"The generated steps never made Slurm load {declaration.title}, so it was not tested."
            file = declaration.script if declaration.script in setup.files else setup.scenario
            yield Problem(RuleId.SCRIPT_NOT_CALLED, message, file, fix=_UNREACHED_FIX, severity="warning")
        for key, script in scripts.items():
            calls = [call for call in context.calls.values() if (call.plugin, call.state.file) == key]
            called = {call.hook.name for call in calls}
            missed = [
                name for name in script.hooks if name not in called and not script.hook(name).never_called
            ]
            if missed:
                message = f"The generated steps did not reach {join_truncated(missed)}."
                severity: Severity = "note"
                if not any(call.job is not None or call.hook.family == "submit" for call in calls):
                    message, severity = f"{message} The script was not called for any job.", "warning"
                yield Problem(RuleId.SCRIPT_NOT_CALLED, message, script.file, None, _UNREACHED_FIX, severity)
