"""Hooks that take too long: past a deadline, for ever, or under the controller's locks."""

from workbench.findings.call_index import CallSummary
from workbench.findings.context import AnalysisContext, Handlers
from workbench.findings.rule import EventRule, join_sentences
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId

STALL_THRESHOLD_US = 1_000_000
_BOUND_COMMANDS = "Bound the command itself, as in `timeout 5 COMMAND`."
_OVERRUNS = {
    "raised": (
        "Slurm raised `timed out` in it.",
        "Give up in time with a code of your own choice, or raise {setting}.",
    ),
    "caught": (
        "A `pcall` swallowed the `timed out` error, "
        "but Slurm remembers it and does not count the call a success.",
        "Return as soon as `pcall` fails, and make the work shorter or raise {setting}.",
    ),
    "outlived": (
        "A blocking call outlived the deadline: Slurm cannot interrupt one, "
        "and takes the late result as it is.",
        _BOUND_COMMANDS,
    ),
    "killed": ("Slurm killed its process.", "Start the work and poll for its end, or raise {setting}."),
}


def _seconds(microseconds: int) -> str:
    return f"{round(microseconds / 1e6, 1):g} s"


def _taken_to_loop(why: str, line_limit: bool) -> str:
    hint = "; if it does end, raise `machine.limits.lines` in the scenario" if line_limit else ""
    return f"The workbench took it for endless, as {why}{hint}."


def describe_slowest_command(call: CallSummary) -> str:
    if call.slowest is None:
        return ""
    line = call.slowest.line
    return f"`{line if len(line) <= 50 else line[:49] + '…'}` took {_seconds(call.slowest_us)}."


class DelayRule(EventRule):
    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._hung: set[int] = set()

    def handlers(self) -> Handlers:
        return {ev.CallEnded: self._call_ended, ev.Observed: self._observed}

    def _call_ended(self, event: ev.CallEnded) -> None:
        call = self.context.call(event.call)
        if call is None or call.id in self._hung:
            return
        took_us = event.time_us - call.start_us
        if event.overrun or event.outcome == "timeout":
            self._timeout(call, event, took_us)
        elif call.locked and took_us >= STALL_THRESHOLD_US:
            message = (
                f"{call.hook.name} held the controller's locks for {_seconds(took_us)}. "
                "Scheduling and most commands wait meanwhile."
            )
            fix = "Move slow work to a hook that holds no lock, or to a process in the background."
            message = join_sentences(message, describe_slowest_command(call))
            self.context.report_at(call, RuleId.CONTROLLER_STALL, message, fix, call.slowest_place, "warning")

    def _timeout(self, call: CallSummary, event: ev.CallEnded, took_us: int) -> None:
        hook, setting = call.hook, call.hook.timeout or "its timeout"
        how, fix = _OVERRUNS[event.overrun or "raised"]
        limit = f" of {_seconds(call.deadline_us - call.start_us)}" if call.deadline_us else ""
        blocked = call.slowest_us * 2 > took_us
        message = join_sentences(
            f"{hook.name} ran for {_seconds(took_us)}, past its {setting}{limit}.",
            describe_slowest_command(call) if blocked else "",
            how,
            hook.on_failure if event.rc else "",
        )
        timeout, fix = event.timeout or ev.Timeout(), fix.format(setting=setting)
        if timeout.cut_short and not blocked:
            fix = join_sentences(fix, _taken_to_loop(timeout.cut_short, timeout.line_limit))
        self.context.report_at(
            call, RuleId.TIMEOUT, message, fix, call.slowest_place if blocked else timeout.place
        )

    def _observed(self, event: ev.Observed) -> None:
        if event.what != "hang":
            return
        fix = join_sentences(
            "Bound the loop, by a count of tries or by `os.time`.",
            _taken_to_loop(event.detail, event.line_limit),
        )
        if call := self.context.call(event.call):
            self._hung.add(call.id)
            stuck = (
                "The whole controller would be stuck." if call.locked else "What waits for it would be stuck."
            )
            message = f"{call.hook.name} never returns, and no deadline ends it. {stuck}"
            self.context.report_at(call, RuleId.HANG, message, fix, event.place)
        elif event.call is None and event.place:
            what = "A `__gc` function" if event.name == "__gc" else "The script's top level"
            message = f"{what} never ends, and no deadline covers it. The daemon would be stuck."
            self.context.report(Problem(RuleId.HANG, message, event.place.file, event.place.line, fix))
