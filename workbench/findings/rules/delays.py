"""Rules for hooks that exceed a deadline, never return, or hold the controller's locks for too long."""

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext, Handlers
from workbench.findings.rule import EventRule, join_sentences
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId

STALL_THRESHOLD_US = 1_000_000
_NOTICEABLE_DELAY_US = 100_000
# The explanation and the fix for each value of `CallEnded.overrun`.
_OVERRUNS = {
    "raised": (
        "Slurm raised the error `timed out` in the hook.",
        "Return an error code of your own before the deadline, or increase {setting}.",
    ),
    "caught": (
        "A `pcall` caught the `timed out` error, but Slurm still treats the call as failed.",
        "Return as soon as `pcall` fails, and make the hook faster or increase {setting}.",
    ),
    "outlived": (
        "Slurm cannot interrupt a blocking call, so it waited and accepted the late result.",
        "Give the command its own time limit, for example `timeout 5 COMMAND`.",
    ),
    "killed": (
        "Slurm killed the hook's process.",
        "Start the work in the background and poll until it is done, or increase {setting}.",
    ),
}
_NOT_INTERRUPTED = (
    "Slurm accepted the late result, because the hook ended before the next check of the deadline. There is "
    "no such check in a coroutine that the top level created, or after `debug.sethook`.",
    "Make the hook faster, or increase {setting}.",
)
_EITHER_WAY = (
    "Slurm checks the deadline only at every 1,000th Lua instruction, so whether the hook fails depends on "
    "how much code runs after the deadline. A real cluster may go either way."
)


def _seconds(microseconds: int) -> str:
    return f"{round(microseconds / 1e6, 1):g} s"


def _infinite_loop_note(reason: str, line_limit: bool) -> str:
    hint = " If it does end, increase `machine.limits.lines` in the scenario." if line_limit else ""
    return f"The workbench treated this as an infinite loop, because {reason}.{hint}"


def describe_slowest_command(call: CallSummary) -> str:
    if call.slowest is None:
        return ""
    line = call.slowest.line
    return f"`{line if len(line) <= 50 else line[:49] + '…'}` took {_seconds(call.slowest_us)}."


def _where_the_time_went(call: CallSummary, timeout: ev.Timeout, duration_us: int) -> str:
    if call.slowest_us * 2 > duration_us:
        return describe_slowest_command(call)
    if call.commands_us * 2 > duration_us:
        return f"It ran {call.command_count:,} commands, which took {_seconds(call.commands_us)} in all."
    if timeout.cut_short:
        return "It was still in a loop at the deadline."
    return "Most of the time passed in sleeps, Lua code or an added delay, and not in commands."


def _why_not_stopped_at_once(call: CallSummary, event: ev.CallEnded, blocked: bool) -> str:
    late_us = event.time_us - (call.deadline_us or event.time_us)
    if event.overrun not in ("raised", "caught") or late_us < _NOTICEABLE_DELAY_US:
        return ""
    if blocked:
        return "Slurm cannot interrupt a command, so the hook ran on until the command ended."
    return (
        f"It ran {_seconds(late_us)} past the deadline, because Slurm checks the deadline only at every "
        "1,000th Lua instruction, and waiting uses none."
    )


class DelayRule(EventRule):
    """Reports timeouts, hangs and calls that stall the controller."""

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._hung: set[int] = set()

    def handlers(self) -> Handlers:
        return {ev.CallEnded: self._call_ended, ev.Observed: self._observed}

    def _call_ended(self, event: ev.CallEnded) -> None:
        call = self.context.call(event.call)
        if call is None or call.id in self._hung:
            return
        duration_us = event.time_us - call.start_us
        if event.overrun or event.outcome == "timeout":
            self._report_timeout(call, event, duration_us)
        elif call.locked and duration_us >= STALL_THRESHOLD_US:
            message = (
                f"{call.hook.name} held the controller's locks for {_seconds(duration_us)}. "
                "Scheduling and most Slurm commands are blocked during that time."
            )
            fix = "Move the slow work to a hook that holds no locks, or to a background process."
            message = join_sentences(message, describe_slowest_command(call))
            self.context.report_at(call, RuleId.CONTROLLER_STALL, message, fix, call.slowest_place, "warning")

    def _report_timeout(self, call: CallSummary, event: ev.CallEnded, duration_us: int) -> None:
        hook, setting = call.hook, call.hook.timeout or "its timeout"
        limit = f" ({_seconds(call.deadline_us - call.start_us)})" if call.deadline_us else ""
        blocked = call.slowest_us * 2 > duration_us
        explanation, fix = _OVERRUNS[event.overrun or "raised"]
        if event.overrun == "outlived" and not call.slowest:
            explanation, fix = _NOT_INTERRUPTED
        timeout = event.timeout or ev.Timeout()
        # A loop that runs into the deadline is certain to be stopped, unlike the code after a late command.
        is_uncertain = event.overrun == "outlived" or (event.timeout and blocked and not timeout.cut_short)
        message = join_sentences(
            f"{hook.name} ran for {_seconds(duration_us)}, which exceeds {setting}{limit}.",
            _where_the_time_went(call, timeout, duration_us),
            _why_not_stopped_at_once(call, event, blocked),
            explanation,
            hook.on_failure if event.rc else "",
            _EITHER_WAY if is_uncertain else "",
        )
        fix = fix.format(setting=setting)
        if timeout.cut_short and not blocked:
            fix = join_sentences(fix, _infinite_loop_note(timeout.cut_short, timeout.line_limit))
        self.context.report_at(
            call, RuleId.TIMEOUT, message, fix, call.slowest_place if blocked else timeout.place
        )

    def _observed(self, event: ev.Observed) -> None:
        if event.what != "hang":
            return
        fix = join_sentences(
            "Limit the loop with a maximum number of attempts, or with a deadline from `os.time`.",
            _infinite_loop_note(event.detail, event.line_limit),
        )
        if call := self.context.call(event.call):
            self._hung.add(call.id)
            stuck = "The whole controller" if call.locked else "Everything that waits for this hook"
            message = f"{call.hook.name} never returns, and no timeout stops it. {stuck} would hang."
            self.context.report_at(call, RuleId.HANG, message, fix, event.place)
        elif event.call is None and event.place:
            what = "A `__gc` function" if event.name == "__gc" else "The script's top level"
            message = f"{what} never finishes, and no timeout stops it. The daemon would hang."
            self.context.report(Problem(RuleId.HANG, message, event.place.file, event.place.line, fix))
