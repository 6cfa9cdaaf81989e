"""Runs or replays real shell commands. Both have the same effects in the same order."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from workbench.host.jail.allowed_tools import REAL_TOOLS, SIMULATED_TOOLS
from workbench.host.jail.bubblewrap import JailUnavailable
from workbench.host.jail.status import probe
from workbench.host.limits import HostLimitExceeded
from workbench.host.process import KILLED_STATUS, CommandResult
from workbench.host.shell.context import Output, OutputBuffer, ShellContext
from workbench.host.shell.real.descriptor_locks import DescriptorLocks
from workbench.host.shell.real.differences import LineDifferences, report_tool_difference
from workbench.host.shell.real.jailed_command import JailedCommand, RequestHandler
from workbench.host.shell.real.refusals import report_refusals
from workbench.host.shell.redirections import FileOutput
from workbench.host.shell.syntax import NeedsRealShell
from workbench.host.stub_suggestions import CHOOSE_SHELL_FIX, report_not_modelled, suggest_command_stub
from workbench.host.text import decode, encode
from workbench.trace.events import Journaled
from workbench.trace.journal import ShellRequest, ShellResult
from workbench.util.text import escape_invalid_utf8

SimulatedRunner = Callable[[ShellContext, Sequence[str]], int]
_NOT_FOUND = re.compile(rb": (?:line )?\d+: ([^\s:]+): (?:command )?not found$", re.MULTILINE)
_NOT_FOUND_BY_WRAPPER = re.compile(
    r"^(?:\S*/)?(?:env|nice|nohup|setsid|stdbuf|xargs): (?:failed to (?:run command|execute) )?"
    r"['\u2018]?([^\s:'\u2019]+)['\u2019]?: No such file",
    re.MULTILINE,
)
_ONLY_IN_BASH = (b"[[", b"source", b"function", b"declare")
_OTHER_SHELL_FIX = "Install the missing shell, or set `machine.sh` in the scenario to the one that you have."
_LATE_OUTPUT = (
    "The output of this line may be in the wrong order. A real shell delivers its output only when it ends, "
    "and another command wrote to the same output while it was running."
)
_LATE_OUTPUT_FIX = "Redirect the output of each background command to a file of its own."
_UNFINISHED = (
    "A real shell was still running this line when the run ended, so the trace does not have its results. "
    "This run cannot be replayed exactly, because a replay must run the line again."
)
_UNFINISHED_FIX = "Let the scenario wait until the command ends, or add a stub that matches the whole line."


class RealShells:
    """Runs lines in a real shell in the jail, or repeats the results that a journal has recorded."""

    def __init__(self) -> None:
        self._recorded: dict[str, list[ShellResult]] = {}
        self._is_replay = False
        self._running: dict[LineDifferences, ShellContext] = {}

    def load_recorded(self, results: Iterable[ShellResult], mark_missing: bool = False) -> None:
        """Use these recorded results for later commands. `mark_missing` flags each command that has none."""
        self._recorded = {}
        for result in results:
            self._recorded.setdefault(result.line, []).append(result)
        self._is_replay = mark_missing

    def report_unfinished(self) -> None:
        """Report the shells that are still running when the run ends. The journal lacks their results."""
        for context in self._running.values():
            context.report(_UNFINISHED, _UNFINISHED_FIX)
        self._running.clear()

    def run(self, context: ShellContext, line: str, run_simulated: SimulatedRunner) -> int | str:
        """Run the line and return its exit status, or the reason why no real shell is available."""
        if not context.machines.settings.shell:
            return "The scenario sets `machine.shell: false`."
        context.report_missing_input(line)
        simulated_errors: set[bytes] = set()
        locks = DescriptorLocks(context)
        differences = LineDifferences(context, escape_invalid_utf8(line))
        sizes_at_start = _size_of(context.out), _size_of(context.err)
        has_started = False

        def handle_request(request: ShellRequest) -> CommandResult | None:
            nonlocal has_started
            if not has_started:  # The jail works, and from now on the shell can wait and may never end.
                has_started = True
                self._running[differences] = context
                differences.report_new()
            response = _handle_request(context, run_simulated, request, locks)
            if response:
                errors = response.stdout if request.merges_output else response.stderr
                simulated_errors.update(errors.splitlines())
            return response

        try:
            result = self._run_or_replay(context, line, handle_request, locks)
        finally:
            self._running.pop(differences, None)
            locks.release(list(locks.held))
        if result.ended == "no-jail":
            return result.detail
        if (result.stdout and _size_of(context.out) != sizes_at_start[0]) or (
            result.stderr and _size_of(context.err) != sizes_at_start[1]
        ):
            context.report(_LATE_OUTPUT, _LATE_OUTPUT_FIX)
        status = _apply_result(context, result, differences)
        if context.files.checker:
            errors = result.stderr + result.stdout * (context.out is context.err or "2>&1" in line)
            report_refusals(
                context.files, (text for text in errors.splitlines() if text not in simulated_errors)
            )
        return status

    def _run_or_replay(
        self, context: ShellContext, line: str, handle_request: RequestHandler, locks: DescriptorLocks
    ) -> ShellResult:
        result = self._pop_recorded(escape_invalid_utf8(line), context.command.id)
        if result is None:
            context.command.not_recorded |= self._is_replay
            return _run_live(context, line, handle_request, locks)
        try:
            for request in result.requests:
                handle_request(request)
        finally:
            context.sim.record(Journaled(replace(result, command=context.command.id)))
        return result

    def _pop_recorded(self, line: str, command: int) -> ShellResult | None:
        """Remove and return the recorded result for a command.

        A changed script numbers its commands differently, so a replay also accepts a match of the line alone.
        """
        results = self._recorded.get(line, [])
        index = next((n for n, result in enumerate(results) if result.command == command), None)
        if index is None and not (results and self._is_replay):
            return None
        return results.pop(index or 0)


def _run_live(
    context: ShellContext, line: str, handle_request: RequestHandler, locks: DescriptorLocks
) -> ShellResult:
    jailed = JailedCommand(
        context,
        line,
        locks,
        ShellResult(escape_invalid_utf8(line), KILLED_STATUS, command=context.command.id, ended="killed"),
    )
    try:
        if isinstance(bubblewrap := probe(), str):
            raise JailUnavailable(bubblewrap)
        jailed.run(bubblewrap, handle_request)
    except (JailUnavailable, OSError) as reason:
        jailed.result = replace(jailed.result, ended="no-jail", detail=str(reason))
    finally:
        context.sim.record(Journaled(jailed.result))
    return jailed.result


def _handle_request(
    context: ShellContext, run_simulated: SimulatedRunner, request: ShellRequest, locks: DescriptorLocks
) -> CommandResult | None:
    context.command.note_answered_by("shell")
    for effect in request.files:
        context.files.apply_effect(effect)
    locks.release([decode(path) for path in request.unlocked])
    limit_mb = context.machines.limits.output_mb
    out, err = OutputBuffer(limit_mb), OutputBuffer(limit_mb)
    inner = replace(
        context.child(), out=out, err=out if request.merges_output else err, stdin=request.stdin, argv=()
    )
    inner.lacks_input = request.has_unread_input
    inner.files.cwd = inner.env["PWD"] = decode(request.cwd)
    if request.umask is not None:
        inner.files.umask = request.umask & 0o777
    for name in request.unset:
        inner.env.pop(decode(name), None)
    inner.env.update(decode(setting).partition("=")[::2] for setting in request.env)
    words = [decode(word) for word in request.words]
    try:
        return CommandResult(run_simulated(inner, words), bytes(out.data), bytes(err.data))
    except NeedsRealShell:
        if request.lock_file:
            with suppress(NeedsRealShell):
                status = locks.acquire(decode(request.lock_file), words[1:])
                return None if status is None else CommandResult(status)
        report_tool_difference(inner, words)
        return None


def _size_of(output: Output) -> int:
    """Return the size of the file or buffer behind an output, or 0 if the output is discarded."""
    if isinstance(output, FileOutput):
        return len(output.node.content)
    return len(output.data) if isinstance(output, OutputBuffer) else 0


def _apply_result(context: ShellContext, result: ShellResult, differences: LineDifferences) -> int:
    sim, place = context.sim, context.command.place
    context.command.note_answered_by("shell")
    for effect in result.files:
        context.files.apply_effect(effect)
    context.out(result.stdout)
    context.err(result.stderr)
    differences.report_new()
    if result.ended == "limit":
        raise HostLimitExceeded(result.detail)
    simulated_names = {request.words[0] for request in result.requests}
    missing = set(_NOT_FOUND.findall(result.stderr))
    # If a wrapper cannot find a tool that the jail has, the script's own PATH is the cause.
    by_wrappers = set(_NOT_FOUND_BY_WRAPPER.findall(decode(result.stderr)))
    missing.update(map(encode, by_wrappers.difference(REAL_TOOLS, SIMULATED_TOOLS, context.programs)))
    for name in sorted(missing - simulated_names)[:10]:
        context.command.note_answered_by("nobody")
        if name in _ONLY_IN_BASH:
            message = f"`{decode(name)}` exists only in bash, so dash failed with status 127."
            report_not_modelled(sim, message, CHOOSE_SHELL_FIX, place, subject=decode(name))
        else:
            suggest_command_stub(sim, decode(name), place)
    if result.detail:
        report_not_modelled(sim, result.detail, _OTHER_SHELL_FIX, place)
    return result.status
