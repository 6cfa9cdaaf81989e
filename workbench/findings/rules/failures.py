"""Rules for Lua errors, scripts that fail to load, and jobs that are requeued repeatedly."""

import re
from collections import Counter

from msgspec.structs import replace

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext, Handlers
from workbench.findings.gaps import NIL_ERROR, is_certain_cause
from workbench.findings.lua_versions import syntax_slip_fix
from workbench.findings.rule import EventRule, join_sentences
from workbench.findings.source import syntax
from workbench.findings.source.facts import ScriptFacts
from workbench.project.script_paths import missing_script_fix
from workbench.slurm.declarations import Hook
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId
from workbench.util.text import join_truncated

REQUEUE_LOOP_THRESHOLD = 3
USER_MESSAGE_FIX = "Use `slurm.log_info`, which writes to the daemon's log."
_UNREADABLE_SCRIPT_FIX = "Make the script and its folders readable for every user that its hooks run as."
# Patterns for the error messages of Lua itself, each with its fix.
_FIXES = (
    (r"field 'user_msg'", f"This plugin cannot send a message to the user. {USER_MESSAGE_FIX}"),
    (
        r"to 'format' \(no value\)",
        "Pass a value for each % placeholder. Slurm's log functions drop a nil at the end of the arguments.",
    ),
    (
        r"to 'format' \(string expected",
        "Wrap the value in `tostring`, because Lua 5.1 cannot format nil, a boolean or a table.",
    ),
    (r"'end' expected \(to close", "Add the missing `end` to that block, or to a block inside it."),
    (r"no integer representation", "Round the number with `math.floor` first."),
    (r"invalid (conversion|option) .* to 'format'", 'Write a literal % as %%, and log other text with "%s".'),
    (NIL_ERROR, "Test the value for nil first, or give a default with `or`."),
    (r"not enough memory|stack overflow", "Look for an infinite loop or infinite recursion."),
)
_LIMIT_FIX = "Change the script so that it stays within the limit, or increase the limit."


def error_text(failure: ev.LuaFailure) -> str:
    """Return Lua's message without the file and line, which the finding already shows."""
    return re.sub(r'^(\[string ".*?"\]|\S+):\d+: ', "", failure.message).rstrip(".")


def _fix_for(message: str, default: str) -> str:
    return next((fix for pattern, fix in _FIXES if re.search(pattern, message)), default)


def missing_hooks_fix(hooks: list[Hook]) -> str:
    added = [
        f"{hook.name} was added in Slurm {change.release}."
        for hook in hooks
        for change in hook.changes
        if change.params_before is None
    ]
    first = hooks[0]
    definition = (
        f"function {first.name}({', '.join(param.name for param in first.params)}) return slurm.SUCCESS end"
    )
    others = ", and define the other missing hooks in the same way" if len(hooks) > 1 else ""
    return join_sentences(*added, f"Add `{definition}`{others}.")


class LuaErrorRule(EventRule):
    """Reports hooks that raise an error and scripts that fail to load."""

    def handlers(self) -> Handlers:
        return {ev.CallEnded: self._call_ended, ev.LoadFailed: self._load_failed}

    def _call_ended(self, event: ev.CallEnded) -> None:
        if (
            not event.failure
            or event.outcome in ("timeout", "killed")
            or event.overrun in ("raised", "killed")
        ):
            return
        if call := self.context.call(event.call):
            failure, hook = event.failure, call.hook
            if failure.kind == "limit":
                message = f"{hook.name} was stopped by the workbench: {error_text(failure)}."
                self.context.report_at(call, RuleId.LUA_ERROR, message, _LIMIT_FIX, failure.place)
                return
            if gap := self.context.gaps.cause_of(failure, call):
                self._report_gap(gap, failure, f"{hook.name} could not be tested")
                return
            message = f"{hook.name} raised an error: {error_text(failure)}."
            fix = _nil_argument_fix(failure, self.context.script(call.state.state)) or _fix_for(
                failure.message, "Fix the cause, or catch the error with `pcall` and return an error code."
            )
            if gap := self.context.gaps.earlier_gap(failure, hook):
                fix += (
                    f" Earlier, {gap.file or 'a script'} used `{gap.subject}`, which is not simulated. "
                    "If this line depends on that result, add a stub instead."
                )
            consequence = hook.on_error or hook.on_failure
            self.context.report_at(
                call, RuleId.LUA_ERROR, join_sentences(message, consequence), fix, failure.place
            )

    def _report_gap(self, gap: Problem, failure: ev.LuaFailure, outcome: str) -> None:
        where = f" at {failure.place.file}:{failure.place.line}" if failure.place else ""
        if gap.subject and is_certain_cause(gap, failure):
            message = (
                f"{outcome}, because it stopped with an error at `{gap.subject}`, which is not simulated. "
                "The script may be correct, and the results that depend on it may be wrong."
            )
        else:
            cause = f"It had used `{gap.subject}`, which is not simulated." if gap.subject else gap.message
            message = (
                f"{outcome}, because it raised an error{where}: {error_text(failure)}. {cause} "
                "Either that caused the error, or the script has a mistake."
            )
        self.context.report(replace(gap, message=message, severity="error", count=1), about=outcome)

    def _load_failed(self, event: ev.LoadFailed) -> None:
        has_run = event.failure.frames and event.failure.kind == "error"
        if gap := has_run and self.context.gaps.cause_of(event.failure, None):
            self._report_gap(gap, event.failure, f"{event.file} could not be loaded")
            return
        place, declaration = event.failure.place, self.context.declarations.get(event.plugin)
        missing = [hook for hook in declaration.hooks if hook.name in event.missing] if declaration else []
        file, line = (place.file, place.line) if place else (event.file, None if event.state is None else 1)
        if missing:
            reason, fix = f"it does not define {join_truncated(event.missing)}", missing_hooks_fix(missing)
        elif event.state is None and event.failure.message.endswith(": Permission denied"):
            reason, fix = error_text(event.failure), _UNREADABLE_SCRIPT_FIX
        elif event.state is None:
            reason, fix = (
                error_text(event.failure),
                missing_script_fix(event.file, self.context.header.setup.files),
            )
        elif event.failure.kind == "limit":
            reason, fix = error_text(event.failure), _LIMIT_FIX
        else:
            reason = error_text(event.failure)
            default = "Correct this line." if place else "Check the script's path and its top-level code."
            slip = syntax_slip_fix(self.context.source(file), self.context.header.setup.lua)
            fix = slip or _fix_for(reason, default)
        self.context.report(
            Problem(RuleId.LUA_ERROR, f"Slurm could not load {event.file}: {reason}.", file, line, fix)
        )
        if event.kept_previous:
            message = (
                f"The edited {event.file} failed to load, so Slurm keeps using the old version. "
                "Users see no error, but the daemon will fail at its next start."
            )
            fix = "Fix the script before the next restart. Check each edit with `slurm-workbench lint` first."
            self.context.report(Problem(RuleId.OLD_SCRIPT, message, file, line, fix))


def _nil_argument_fix(failure: ev.LuaFailure, script: ScriptFacts | None) -> str:
    """Name the nil argument that one of Slurm's log functions dropped. Lua's own error does not name it."""
    lost = re.search(r"bad argument #(\d+) to 'format' \(no value\)", failure.message)
    if not (lost and script and failure.place):
        return ""
    for call in script.calls:
        here = call.site.file == failure.place.file and call.name.startswith("slurm.log_")
        if here and call.site.line <= failure.place.line <= syntax.last_line(call.site.node):
            arguments = syntax.named_children(syntax.child_field(call.site.node, "arguments"))
            dropped = arguments[int(lost[1]) - 1 :]
            if dropped and dropped[0].type != "vararg_expression":
                name = syntax.text(dropped[0])
                return (
                    f"`{name}` was nil, and Slurm's log functions drop a nil at the end of the arguments. "
                    f"Pass `tostring({name})`."
                )
    return ""


class RequeueLoopRule(EventRule):
    """Reports a job that is requeued repeatedly because the same hook fails."""

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._requeues: Counter[tuple[int, str]] = Counter()

    def handlers(self) -> Handlers:
        return {ev.JobRequeued: self._requeued}

    def _requeued(self, event: ev.JobRequeued) -> None:
        call: CallSummary | None = self.context.call(event.cause.call)
        if not event.by_failure or call is None or self.context.gaps.occurred_in(call.id):
            return
        cause = (event.job, f"{call.hook.name} {call.state.resource} {call.rc}")
        self._requeues[cause] += 1
        if self._requeues[cause] >= REQUEUE_LOOP_THRESHOLD:
            message = (
                f"Job {event.job} was requeued at least {REQUEUE_LOOP_THRESHOLD} times, "
                f"each time because of {call.hook.name}."
            )
            fix = "Detect the problem earlier, in a hook whose failure rejects or holds the job."
            message = join_sentences(message, call.hook.on_failure if call.rc else "")
            self.context.report_at(call, RuleId.REQUEUE_LOOP, message, fix)
