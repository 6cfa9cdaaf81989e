"""Runs a command line with stubs, Slurm's commands and built-in tools, or else in a real shell."""

import shlex
from collections.abc import Sequence
from posixpath import basename

from msgspec.structs import replace

from workbench.host.background import BackgroundProcess, script_sleep
from workbench.host.errors import failure
from workbench.host.fs.permissions import EXECUTE
from workbench.host.jail.allowed_tools import REAL_TOOLS, tool_name
from workbench.host.limits import HostLimitExceeded
from workbench.host.shell.command_search import commands_in
from workbench.host.shell.context import OutputBuffer, ShellContext, ShellExit
from workbench.host.shell.expansion import UNSUPPORTED_GLOB, expand, expand_text
from workbench.host.shell.parser import depends_on_bash_redirection, parse
from workbench.host.shell.real.real_shells import RealShells
from workbench.host.shell.redirections import redirect, report_output_used_as_input
from workbench.host.shell.support import can_separate_background, is_supported
from workbench.host.shell.syntax import AndOrList, NeedsRealShell, Pipeline, ShellScript, SimpleCommand
from workbench.host.shell.tools import SHELL_BUILT_INS, SHELL_TOOLS, TOOLS
from workbench.host.shell.tools.basics import dash_echo
from workbench.host.shell.wrappers import WRAPPERS, is_outside_path, is_replaced_in_path, print_start_error
from workbench.host.stub_suggestions import (
    CHOOSE_SHELL_FIX,
    REDIRECTION_IN_DASH,
    suggest_command_stub,
)
from workbench.host.stubs import StubCall
from workbench.host.text import encode
from workbench.sim import SECOND

NOT_EXECUTABLE, NOT_FOUND = 126, 127
_SPECIAL_BUILT_INS = (":", "exec", "exit", "export")  # A failed redirection of these ends `sh`.
_NO_REAL_SHELL = "It needs a real shell, which is not available. "

_STUB_FOR_WHOLE_LINE = (
    "The stub for one command replaced this whole line, so the rest of the line did not run. "
    "The line needs a real shell, which is not available. "
)
_STUB_FOR_WHOLE_LINE_FIX = "Add a stub for each other program, or one that matches only the whole line."
_ENDED_BACKGROUND_FIX = "If the command is meant to run for ever, add a stub that matches the whole line."


class ShellInterpreter:
    """Runs the command lines that it can simulate, and hands the others to a real shell."""

    def __init__(self, real_shells: RealShells) -> None:
        self._real_shells = real_shells

    def run_line(self, context: ShellContext, line: str) -> int:
        stubs = context.stubs
        line_stubs = stubs.matching([line])
        context.start_shell()
        script = parse(line, context.is_bash)
        if script.needs_real_shell:
            parts = [command.text for command in commands_in(line)] if line_stubs else []
        else:
            parts = [command.source for command in script.commands]
        # A stub that matches the line, but none of its individual commands, replaces the whole line.
        if line_stubs and parts != [line] and line_stubs[0] not in stubs.matching(parts):
            return _run_stub(context, line_stubs[0], line, line.split())
        if not context.is_bash and depends_on_bash_redirection(line):
            context.report(REDIRECTION_IN_DASH, CHOOSE_SHELL_FIX)
        if is_supported(context, script):
            return self._run_chains(context, script.chains)
        if can_separate_background(context, script):  # A real shell would end them when it exits.
            return self._run_chains(context, script.chains, line)
        status = self._real_shells.run(context, line, self.run_simulated)
        if isinstance(status, int):
            return status
        if line_stubs:
            if not _is_one_simple_command(script):
                context.report(_STUB_FOR_WHOLE_LINE + status, _STUB_FOR_WHOLE_LINE_FIX)
            return _run_stub(context, line_stubs[0], line, line.split())
        return _report_not_found(context, _program_to_stub(context, line), _NO_REAL_SHELL + status)

    def run_words(self, context: ShellContext, words: Sequence[str], source: str = "") -> int:
        """Run one command, in a real shell if it cannot be simulated."""
        try:
            return self.run_simulated(context, words, source)
        except NeedsRealShell:
            report_output_used_as_input(context, words)
            line = _line_for_real_shell(context, words, is_started_by_shell=bool(source))
            status = self._real_shells.run(context, line, self.run_simulated)
            if isinstance(status, int):
                return status
            return _report_not_found(context, words[0], _NO_REAL_SHELL + status)

    def run_simulated(self, context: ShellContext, words: Sequence[str], source: str = "") -> int:
        """Run one command in the simulation. Raises NeedsRealShell if it needs a real program.

        Only a command that the shell itself starts has a `source`, and can be one of the shell's built-ins.
        """
        name = tool_name(words[0])
        stubs = context.stubs.matching(filter(None, (source, *_spellings(words))))
        if name in WRAPPERS:
            # In `timeout 5 tool`, a stub for the tool must not replace timeout as well.
            inner = [source.partition(" ")[2], *_spellings(words[1:])]
            stubs = [index for index in stubs if index not in context.stubs.matching(inner)]
        # For root, the real shell refuses a file that is not executable. A wrapper has its own message.
        checks_execution = context.files.checker or (context.argv and not stubs)
        if checks_execution and (status := _refuse_execution(context, words[0], has_stub=bool(stubs))):
            return status
        if stubs:
            return _run_stub(context, stubs[0], source or " ".join(words), words)
        if program := context.programs.get(words[0].rpartition("/")[2]):
            process = replace(context.process, env=context.env, cwd=context.files.cwd)
            result = program(process, [words[0].rpartition("/")[2], *words[1:]], context.stdin)
            if result.status and basename(words[0]) == "sbatch":  # It may have needed a script as input.
                context.report_missing_input("sbatch")
            context.out(result.stdout)
            context.err(result.stderr)
            return result.status
        is_built_in = bool(source) and words[0] in SHELL_BUILT_INS
        if name in SHELL_BUILT_INS - REAL_TOOLS and not is_built_in:
            return _report_not_found(context, words[0])
        if not is_built_in and (is_outside_path(context, words[0]) or is_replaced_in_path(context, words[0])):
            raise NeedsRealShell
        if not is_built_in and name in SHELL_BUILT_INS and list(words[1:]) in (["--help"], ["--version"]):
            raise NeedsRealShell
        caller, context = context, replace(context, argv=words)
        try:
            if name == "pwd" and not is_built_in and len(words) == 1:
                return context.print(context.files.cwd)  # Unlike the built-in, the program resolves links.
            if name == "echo" and is_built_in and not context.is_bash:
                return dash_echo(context, list(words[1:]))
            if name in WRAPPERS:
                return WRAPPERS[name](context.child(), list(words[1:]), self)
            if name in TOOLS:
                return TOOLS[name](context, list(words[1:]))
        except NeedsRealShell:
            if name in REAL_TOOLS or name == "command":
                raise
            reason = "The built-in version does not support these arguments."
            return _report_not_found(caller, words[0], reason)
        if name in REAL_TOOLS or context.find_program(words[0]) or ("/" in name and context.files.find(name)):
            raise NeedsRealShell
        return _report_not_found(caller, words[0])

    def _run_chains(self, context: ShellContext, chains: list[AndOrList], line: str = "") -> int:
        """Run the chains in order. With the `line` that they are from, background ones get a new shell."""
        try:
            for chain in chains:
                if chain.background:
                    self._start_in_background(context, chain, line)
                    context.status = 0
                    continue
                for pipeline in chain.pipelines:
                    if not pipeline.after or (pipeline.after == "&&") == (context.status == 0):
                        status = self._run_pipeline(context, pipeline)
                        context.status = int(not status) if pipeline.negated else status
        except ShellExit as shell_exit:
            return shell_exit.status
        return context.status

    def _start_in_background(self, context: ShellContext, chain: AndOrList, line: str) -> None:
        child, first = replace(context.child(), stdin=b""), chain.pipelines[0].commands[0]

        def run() -> int:
            try:
                if line:  # The line breaks keep the line numbers in the shell's errors.
                    return self.run_line(child, "\n" * line.count("\n", 0, chain.start) + chain.source)
                return self._run_chains(child, [AndOrList(chain.pipelines)])
            except HostLimitExceeded as limit:  # Only `wait` would pass this error on to the script.
                child.report(f"A background command was ended. {limit}", _ENDED_BACKGROUND_FIX)
                raise

        process = BackgroundProcess(
            context.sim, first.name if isinstance(first, SimpleCommand) else "sh", run
        )
        context.background.append(process)
        if not any(r.fd == 1 for r in chain.pipelines[-1].commands[-1].redirections):
            context.command.background_writers.append(process)

    def _run_pipeline(self, context: ShellContext, pipeline: Pipeline) -> int:
        commands = pipeline.simple_commands
        if len(commands) == 1:
            return self._run_simple(context, commands[0])
        stdin, status = context.stdin, 0
        for command in commands:
            pipe = OutputBuffer(context.machines.limits.output_mb)
            out = context.out if command is commands[-1] else pipe
            status = self._run_chains(
                replace(context.child(), stdin=stdin, out=out), [AndOrList([Pipeline(commands=[command])])]
            )
            stdin = bytes(pipe.data)
        return status

    def _run_simple(self, context: ShellContext, command: SimpleCommand) -> int:
        if command.name == "export":  # Its arguments are assignments, which are not split.
            words = [expand_text(word, context.variable) for word in command.words]
        else:
            words = [text for word in command.words for text in expand(word, context.variable, context.files)]
            _report_unsupported_globs(context, command)
        # Only the shell's built-in commands can change its working directory and variables.
        inner = replace(context) if not words or words[0] in SHELL_TOOLS else context.child()
        inner.line_number = command.line_number
        for redirection in command.redirections:
            if status := redirect(inner, redirection):
                if words and words[0] in _SPECIAL_BUILT_INS and context.is_posix_shell:
                    raise ShellExit(status)
                return status
        for name, word in command.assignments:
            if words:
                inner.env[name] = expand_text(word, inner.variable)
            else:
                inner.assign(name, expand_text(word, inner.variable))
        if words[:1] == ["exec"]:
            if not words[1:] or words[1].startswith("-"):
                return _report_not_found(inner, "exec", "It must be followed by the name of a program.")
            raise ShellExit(self.run_words(replace(inner, argv=words), words[1:]))
        return self.run_words(inner, words, command.source) if words else 0


def _is_one_simple_command(script: ShellScript) -> bool:
    """Return whether a line has one command, which is not inside a compound command or a substitution."""
    pipelines = [pipeline for chain in script.chains for pipeline in chain.pipelines]
    outermost = [command for pipeline in pipelines for command in pipeline.commands]
    return len(outermost) == 1 and outermost == script.commands


def _line_for_real_shell(context: ShellContext, words: Sequence[str], is_started_by_shell: bool) -> str:
    """Return a line that makes a new shell run one command as the current process would."""
    if is_started_by_shell:  # The shell's own errors contain the line number.
        return "\n" * (context.line_number - 1) + shlex.join(words)
    if "PWD" not in context.env:  # This follows `env -i`. The new shell would add its own variables.
        return shlex.join(
            ["/usr/bin/env", "-i", *(f"{name}={value}" for name, value in context.env.items()), *words]
        )
    return shlex.join(["env", *words] if words[0] in SHELL_BUILT_INS else words)


def _report_unsupported_globs(context: ShellContext, command: SimpleCommand) -> None:
    """Report a pattern in a variable. A line that contains such a pattern itself goes to the real shell."""
    for part in (part for word in command.words for part in word):
        if (
            part.kind == "variable"
            and not part.quoted
            and UNSUPPORTED_GLOB.search(context.variable(part.text))
        ):
            message = f"The pattern in `${part.text}` may match other files in a real shell."
            fix = "Write the pattern in the command itself, or quote the variable if it is not a pattern."
            context.report(message, fix)


def _refuse_execution(context: ShellContext, name: str, has_stub: bool) -> int:
    """If the user may not run this program, print the shell's error and return its status. Else return 0."""
    is_system_tool = name in TOOLS or name in WRAPPERS or name in REAL_TOOLS
    path = name if "/" in name else None if is_system_tool else context.find_program(name)
    node = context.files.unrestricted().find(path) if path else None
    # A file without any x bit may be only a placeholder for a program that has a stub.
    if not path or not node or (has_stub and not node.mode & 0o111):
        return 0
    try:
        if context.files.require(path, EXECUTE, "execute").kind == "folder" and context.argv:
            raise failure("EACCES")
    except OSError as error:
        shown = path if context.is_bash else name
        return print_start_error(context, name, error) or context.print_shell_error(
            f"{shown}: {error.strerror}", NOT_EXECUTABLE if "/" in name or context.is_bash else NOT_FOUND
        )
    return 0


def _spellings(words: Sequence[str]) -> tuple[str, str]:
    """Return the command with and without the program's folder, so that `^tool` matches /opt/bin/tool."""
    return " ".join(words), " ".join([*map(basename, words[:1]), *words[1:]])


def _program_to_stub(context: ShellContext, line: str) -> str:
    """Return the first program of a line that is neither simulated nor stubbed, or else its first program."""
    commands = list(commands_in(line))
    simulated = {*TOOLS, *WRAPPERS, *context.programs}
    missing = (
        name
        for name, text in commands
        if basename(name) not in simulated and not context.stubs.matching([text])
    )
    return next(missing, commands[0].name if commands else "sh")


def _run_stub(context: ShellContext, index: int, line: str, words: Sequence[str]) -> int:
    context.command.note_answered_by("stub")
    context.sim.record_host_operation("stub")
    if context.stubs.commands[index].lua:
        context.report_missing_input(line)
    reply = context.stubs.answer(index, StubCall(context.process, line, words, context.stdin))
    if reply.takes:
        script_sleep(context.sim, round(reply.takes * SECOND), line)
    context.out(encode(reply.stdout))
    context.err(encode(reply.stderr))
    return reply.exit


def _report_not_found(context: ShellContext, name: str, reason: str = "") -> int:
    context.command.note_answered_by("nobody")
    suggest_command_stub(context.sim, name, context.command.place, reason)
    in_bash = "No such file or directory" if "/" in name else "command not found"
    if not reason and (status := print_start_error(context, name, failure("ENOENT"))):
        return status
    return context.print_shell_error(f"{name}: {in_bash if context.is_bash else 'not found'}", NOT_FOUND)
