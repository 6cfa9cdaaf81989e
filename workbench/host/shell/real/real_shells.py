"""Real shells and their journal. Live or replayed, a shell has the same effects in the same order."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from workbench.host.jail.allowed_tools import tool_name
from workbench.host.jail.bubblewrap import JailUnavailable
from workbench.host.jail.status import probe
from workbench.host.limits import HostLimitExceeded
from workbench.host.process import KILLED_STATUS, CommandResult
from workbench.host.shell.context import OutputBuffer, ShellContext
from workbench.host.shell.real.jailed_command import JailedCommand, Serve
from workbench.host.shell.syntax import NeedsRealShell
from workbench.host.stub_suggestions import report_not_modelled, suggest_command_stub
from workbench.host.text import decode
from workbench.trace.events import Journaled
from workbench.trace.journal import ShellRequest, ShellResult
from workbench.util.text import escape_invalid_utf8

Answer = Callable[[ShellContext, Sequence[str]], int]
_NOT_FOUND = re.compile(rb": (?:line )?\d+: ([^\s:]+): (?:command )?not found$", re.MULTILINE)
_BACKGROUND = re.compile(r"(?<![&<>|])&[ \t]*(?:$|\n|\)|\s(?:wait|done|sleep)\b)")


class RealShells:
    """Runs lines in a real shell in the jail, or repeats the results that a journal has recorded."""

    def __init__(self) -> None:
        self._recorded: dict[str, list[ShellResult]] = {}
        self._is_replay = False

    def load_recorded(self, results: Iterable[ShellResult], mark_missing: bool = False) -> None:
        """Use these recorded results from here on. `mark_missing` flags each line that has none."""
        self._recorded = {}
        for result in results:
            self._recorded.setdefault(result.line, []).append(result)
        self._is_replay = mark_missing

    def run(self, context: ShellContext, line: str, answer: Answer) -> int | str:
        """The exit status, or why there is no real shell."""
        if not context.machines.settings.shell:
            return "The scenario has machine.shell: false."
        serve = partial(_serve, context, answer)
        result = self._take(escape_invalid_utf8(line), context.command.id)
        if result is None:
            context.command.not_recorded |= self._is_replay
            result = _run_live(context, line, serve)
        else:
            try:
                for request in result.requests:
                    serve(request)
            finally:
                context.sim.record(Journaled(replace(result, command=context.command.id)))
        return result.detail if result.ended == "no-jail" else _apply_result(context, result)

    def _take(self, line: str, command: int) -> ShellResult | None:
        """A replay of a changed script numbers its commands differently, so there the line is enough."""
        results = self._recorded.get(line, [])
        same = next((n for n, result in enumerate(results) if result.command == command), None)
        if same is None and not (results and self._is_replay):
            return None
        return results.pop(same or 0)


def _run_live(context: ShellContext, line: str, serve: Serve) -> ShellResult:
    session = JailedCommand(
        context,
        line,
        ShellResult(escape_invalid_utf8(line), KILLED_STATUS, command=context.command.id, ended="killed"),
    )
    try:
        if isinstance(system := probe(), str):
            raise JailUnavailable(system)
        session.run(system, serve)
    except (JailUnavailable, OSError) as reason:
        session.result = replace(session.result, ended="no-jail", detail=str(reason))
    finally:
        context.sim.record(Journaled(session.result))
    return session.result


def _serve(context: ShellContext, answer: Answer, request: ShellRequest) -> CommandResult | None:
    context.command.note_answered_by("shell")
    for effect in request.files:
        context.files.apply_effect(effect)
    out, err = (
        OutputBuffer(context.machines.limits.output_mb),
        OutputBuffer(context.machines.limits.output_mb),
    )
    inner = replace(context.child(), out=out, err=err, stdin=request.stdin)
    inner.files.cwd = decode(request.cwd)
    inner.env.update(decode(setting).partition("=")[::2] for setting in request.env)
    words = [decode(word) for word in request.words]
    try:
        return CommandResult(answer(inner, words), bytes(out.data), bytes(err.data))
    except NeedsRealShell:
        if tool_name(words[0]) == "date":
            message = f"`{' '.join(words)}` was answered by the real date, on this machine's clock."
            fix = "Use a plainer form, or add a stub for it."
            report_not_modelled(context.sim, message, fix, context.command.place)
        return None


def _apply_result(context: ShellContext, result: ShellResult) -> int:
    sim, place = context.sim, context.command.place
    context.command.note_answered_by("shell")
    for effect in result.files:
        context.files.apply_effect(effect)
    context.out(result.stdout)
    context.err(result.stderr)
    if result.ended == "limit":
        raise HostLimitExceeded(result.detail)
    asked = {request.words[0] for request in result.requests}
    for name in sorted(set(_NOT_FOUND.findall(result.stderr)) - asked)[:10]:
        context.command.note_answered_by("nobody")
        suggest_command_stub(sim, decode(name), place)
    if _BACKGROUND.search(result.line):
        message = "In a real shell, background commands wait one after another and end with the shell."
        report_not_modelled(sim, message, "Give them a line of their own, such as `tool args &`.", place)
    return result.status
