"""Lua errors, scripts that do not load, and jobs that fail again and again."""

import re
from collections import Counter

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext, Handlers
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
_FIXES = (
    (r"field 'user_msg'", f"This plugin cannot send a message to the user. {USER_MESSAGE_FIX}"),
    (r"to 'format' \(no value\)", "Pass a value for each % item. Slurm's log calls lose a trailing nil."),
    (
        r"to 'format' \(string expected",
        "Wrap the value in `tostring`: Lua 5.1 formats no nil, boolean or table.",
    ),
    (r"'end' expected \(to close", "That block, or one inside it, lacks its `end`."),
    (r"no integer representation", "Round the number with `math.floor` first."),
    (r"invalid (conversion|option) .* to 'format'", 'Write a literal % as %%, and log other text with "%s".'),
    (r"nil value|got nil|with nil|compare nil", "Test the value for nil first, or give a default with `or`."),
    (r"not enough memory|stack overflow", "Look for a loop or recursion that does not end."),
)
_LIMIT_FIX = "Make it use less, or raise the limit."
# What happened and the fix, for each kind of failure that no `pcall` catches.
_UNCATCHABLE = {
    "limit": ("was ended by the workbench", _LIMIT_FIX),
    "exit": ("would have ended Slurm's own process", "Return a code instead."),
}


def _quoted(failure: ev.LuaFailure) -> str:
    """Lua's message, without the place that the finding itself gives."""
    return re.sub(r'^(\[string ".*?"\]|\S+):\d+: ', "", failure.message).rstrip(".")


def _fix(message: str, otherwise: str) -> str:
    return next((fix for pattern, fix in _FIXES if re.search(pattern, message)), otherwise)


def missing_hooks_fix(hooks: list[Hook]) -> str:
    added = [f"{hook.name} came with Slurm {change.release}." for hook in hooks for change in hook.changes
             if change.params_before is None]  # fmt: skip
    first = hooks[0]
    stub = (
        f"function {first.name}({', '.join(param.name for param in first.params)}) return slurm.SUCCESS end"
    )
    return join_sentences(*added, f"Add `{stub}`{' and the like' if len(hooks) > 1 else ''}.")


class LuaErrorRule(EventRule):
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
            if failure.kind in _UNCATCHABLE:
                how, remedy = _UNCATCHABLE[failure.kind]
                message = f"{hook.name} {how}: {_quoted(failure)}."
                self.context.report_at(call, RuleId.LUA_ERROR, message, remedy, failure.place)
                return
            message = f"{hook.name} raised an error: {_quoted(failure)}."
            fix = _lost_argument(failure, self.context.script(call.state.state)) or _fix(
                failure.message, "Remove the cause, or catch the error with `pcall` and return a code."
            )
            consequence = hook.on_error or hook.on_failure
            self.context.report_at(
                call, RuleId.LUA_ERROR, join_sentences(message, consequence), fix, failure.place
            )

    def _load_failed(self, event: ev.LoadFailed) -> None:
        place, declaration = event.failure.place, self.context.declarations.get(event.plugin)
        missing = [hook for hook in declaration.hooks if hook.name in event.missing] if declaration else []
        file, line = (place.file, place.line) if place else (event.file, None if event.state is None else 1)
        if missing:
            why, fix = f"it lacks {join_truncated(event.missing)}", missing_hooks_fix(missing)
        elif event.state is None:
            why, fix = _quoted(event.failure), missing_script_fix(event.file, self.context.header.setup.files)
        elif event.failure.kind == "limit":
            why, fix = _quoted(event.failure), _LIMIT_FIX
        else:
            why = _quoted(event.failure)
            fix = _fix(why, "Correct this line." if place else "Check the script's path and its top level.")
        self.context.report(
            Problem(RuleId.LUA_ERROR, f"Slurm could not load {event.file}: {why}.", file, line, fix)
        )
        if event.kept_previous:
            message = (
                f"The edit of {event.file} did not load, so the old script still answers, "
                "and no user is told. "
                "The daemon's next start will be fatal."
            )
            fix = "Repair the script before a restart, and run `slurm-workbench lint` before you install one."
            self.context.report(Problem(RuleId.OLD_SCRIPT, message, file, line, fix))


def _lost_argument(failure: ev.LuaFailure, script: ScriptFacts | None) -> str:
    """Slurm's log calls lose a trailing nil, and the error then names no argument of the script's."""
    lost = re.search(r"bad argument #(\d+) to 'format' \(no value\)", failure.message)
    if not (lost and script and failure.place):
        return ""
    for call in script.calls:
        here = call.site.file == failure.place.file and call.name.startswith("slurm.log_")
        if here and call.site.line <= failure.place.line <= syntax.last_line(call.site.node):
            arguments = syntax.named_children(syntax.child_field(call.site.node, "arguments"))[
                int(lost[1]) - 1 :
            ]
            if arguments and arguments[0].type != "vararg_expression":
                name = syntax.text(arguments[0])
                return (
                    f"`{name}` was nil, and Slurm's log calls lose a trailing nil. Pass `tostring({name})`."
                )
    return ""


class RequeueLoopRule(EventRule):
    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._requeues: Counter[tuple[int, str]] = Counter()

    def handlers(self) -> Handlers:
        return {ev.JobRequeued: self._requeued}

    def _requeued(self, event: ev.JobRequeued) -> None:
        call: CallSummary | None = self.context.call(event.cause.call)
        if not event.by_failure or call is None:
            return
        cause = (event.job, f"{call.hook.name} {call.state.resource} {call.rc}")
        self._requeues[cause] += 1
        if self._requeues[cause] >= REQUEUE_LOOP_THRESHOLD:
            message = (
                f"Job {event.job} was requeued {REQUEUE_LOOP_THRESHOLD} times or more, "
                f"each time because of {call.hook.name}."
            )
            fix = "Refuse such a job earlier, in a hook whose failure rejects or holds it."
            self.context.report_at(
                call, RuleId.REQUEUE_LOOP, join_sentences(message, call.hook.on_failure * bool(call.rc)), fix
            )
