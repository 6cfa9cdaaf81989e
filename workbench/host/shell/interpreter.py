"""Runs a command line with stubs, Slurm's commands and built-in tools, or else in a real shell."""

import shlex
from collections.abc import Sequence
from functools import partial
from posixpath import basename

from msgspec.structs import replace

from workbench.host.background import BackgroundProcess, script_sleep
from workbench.host.errors import is_failure
from workbench.host.fs.permissions import EXECUTE, READ
from workbench.host.jail.allowed_tools import REAL_TOOLS, tool_name
from workbench.host.shell.command_search import commands_in
from workbench.host.shell.context import Output, OutputBuffer, ShellContext, ShellExit
from workbench.host.shell.expansion import UNSUPPORTED_GLOB, expand, expand_text
from workbench.host.shell.parser import depends_on_bash_redirection, parse
from workbench.host.shell.real.real_shells import RealShells
from workbench.host.shell.support import is_supported
from workbench.host.shell.syntax import AndOrList, NeedsRealShell, Pipeline, Redirection, SimpleCommand
from workbench.host.shell.tools import SHELL_BUILT_INS, SHELL_TOOLS, TOOLS
from workbench.host.shell.tools.basics import dash_echo
from workbench.host.shell.wrappers import WRAPPERS, is_outside_path
from workbench.host.stub_suggestions import (
    CHOOSE_SHELL_FIX,
    REDIRECTION_IN_DASH,
    report_not_modelled,
    suggest_command_stub,
)
from workbench.host.stubs import StubCall
from workbench.host.text import encode
from workbench.sim import SECOND

NOT_EXECUTABLE, NOT_FOUND = 126, 127
_SPECIAL_BUILT_INS = (":", "exec", "exit", "export")  # A failed redirection of these ends `sh`.
_NO_REAL_SHELL = "It needs a real shell, which is not available. "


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
            report_not_modelled(context.sim, REDIRECTION_IN_DASH, CHOOSE_SHELL_FIX, context.command.place)
        if is_supported(context, script):
            return self._run_chains(context, script.chains)
        status = self._real_shells.run(context, line, self.run_simulated)
        if isinstance(status, int):
            return status
        if line_stubs:
            return _run_stub(context, line_stubs[0], line, line.split())
        return _report_not_found(context, _program_to_stub(context, line), _NO_REAL_SHELL + status)

    def run_words(self, context: ShellContext, words: Sequence[str], source: str = "") -> int:
        """Run one command, in a real shell if it cannot be simulated."""
        try:
            return self.run_simulated(context, words, source)
        except NeedsRealShell:
            if words[0] in SHELL_BUILT_INS and not source:  # A wrapper such as `env` runs the program.
                words = [f"/usr/bin/{words[0]}", *words[1:]]
            status = self._real_shells.run(context, shlex.join(words), self.run_simulated)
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
        if context.files.checker and (status := _refuse_execution(context, words[0], has_stub=bool(stubs))):
            return status
        if stubs:
            return _run_stub(context, stubs[0], source or " ".join(words), words)
        if program := context.programs.get(words[0].rpartition("/")[2]):
            process = replace(context.process, env=context.env, cwd=context.files.cwd)
            result = program(process, [words[0].rpartition("/")[2], *words[1:]], context.stdin)
            context.out(result.stdout)
            context.err(result.stderr)
            return result.status
        is_built_in = bool(source) and words[0] in SHELL_BUILT_INS
        if name in SHELL_TOOLS and not is_built_in:
            return _report_not_found(context, words[0])
        if source and not is_built_in and is_outside_path(context, words[0]):
            raise NeedsRealShell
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
            if name not in REAL_TOOLS:
                reason = "The built-in version does not support these arguments."
                return _report_not_found(context, words[0], reason)
        if name in REAL_TOOLS or context.find_program(words[0]) or ("/" in name and context.files.find(name)):
            raise NeedsRealShell
        return _report_not_found(context, words[0])

    def _run_chains(self, context: ShellContext, chains: list[AndOrList]) -> int:
        try:
            for chain in chains:
                if chain.background:
                    self._start_in_background(context, chain)
                    context.status = 0
                    continue
                for pipeline in chain.pipelines:
                    if not pipeline.after or (pipeline.after == "&&") == (context.status == 0):
                        status = self._run_pipeline(context, pipeline)
                        context.status = int(not status) if pipeline.negated else status
        except ShellExit as shell_exit:
            return shell_exit.status
        return context.status

    def _start_in_background(self, context: ShellContext, chain: AndOrList) -> None:
        body = partial(self._run_chains, replace(context.child(), stdin=b""), [AndOrList(chain.pipelines)])
        process = BackgroundProcess(context.sim, chain.pipelines[0].simple_commands[0].name, body)
        context.background.append(process)
        if not any(r.fd == 1 for r in chain.pipelines[-1].simple_commands[-1].redirections):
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
        for redirection in command.redirections:
            target = expand_text(redirection.target, context.variable)
            try:
                _redirect(inner, redirection, target)
            except OSError as error:
                status = _print_redirection_error(inner, redirection, target, error)
                if command.name in _SPECIAL_BUILT_INS and context.shell_name == "sh":
                    raise ShellExit(status) from None
                return status
        for name, word in command.assignments:
            if words:
                inner.env[name] = expand_text(word, inner.variable)
            else:
                inner.assign(name, expand_text(word, inner.variable))
        if words[:1] == ["exec"]:
            raise ShellExit(self.run_words(inner, words[1:]))
        return self.run_words(inner, words, command.source) if words else 0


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
            report_not_modelled(context.sim, message, fix, context.command.place)


def _refuse_execution(context: ShellContext, name: str, has_stub: bool) -> int:
    """If the user may not run this program, print the shell's error and return its status. Else return 0."""
    is_system_tool = name in TOOLS or name in WRAPPERS or name in REAL_TOOLS
    path = name if "/" in name else None if is_system_tool else context.find_program(name)
    node = context.files.unrestricted().find(path) if path else None
    # A file without any x bit may be only a placeholder for a program that has a stub.
    if not path or not node or (has_stub and not node.mode & 0o111):
        return 0
    try:
        context.files.require(path, EXECUTE, "execute")
    except OSError as error:
        return context.print_shell_error(
            f"{name}: {error.strerror}", NOT_EXECUTABLE if "/" in name or context.is_bash else NOT_FOUND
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


def _print_redirection_error(
    context: ShellContext, redirection: Redirection, target: str, error: OSError
) -> int:
    if context.is_bash:
        return context.print_shell_error(f"{target}: {error.strerror}", 1)
    verb, missing = (
        ("open", "No such file") if redirection.operator == "<" else ("create", "Directory nonexistent")
    )
    is_missing = is_failure(error, "ENOENT") or is_failure(error, "ENOTDIR")
    return context.print_shell_error(
        f"cannot {verb} {target}: {missing if is_missing else error.strerror}", 2
    )


def _redirect(context: ShellContext, redirection: Redirection, target: str) -> None:
    if redirection.operator == "<":
        is_folder = context.files.require(target, READ, "read").kind == "folder"
        context.stdin = b"" if is_folder else context.files.read(target)
        if is_folder:
            message = (
                f"The input `{target}` is a folder. A real command fails if it reads it. Here it is empty."
            )
            report_not_modelled(
                context.sim, message, "Redirect the input from a file.", context.command.place
            )
        return
    if redirection.operator == ">&":
        target = "/dev/stdout" if target == "1" else "/dev/stderr"
    output = _open_output(context, target, truncate=redirection.operator == ">")
    if redirection.fd == 1:
        context.out = output
    else:
        context.err = output


def _open_output(context: ShellContext, target: str, truncate: bool) -> Output:
    if target in ("/dev/stdout", "/dev/stderr"):
        return context.out if target == "/dev/stdout" else context.err
    files = context.files
    path, node = files.open_to_write(target, truncate)
    if node.kind == "device":
        if node.content == b"full":
            message = "Output to /dev/full succeeded here, but it fails on a real host."
            report_not_modelled(context.sim, message, "Write `>/dev/full` literally.", context.command.place)
        return lambda _data: None
    return lambda data: files.write_at(path, node, len(node.content), data)


def _run_stub(context: ShellContext, index: int, line: str, words: Sequence[str]) -> int:
    context.command.note_answered_by("stub")
    context.sim.record_host_operation("stub")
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
    return context.print_shell_error(f"{name}: {in_bash if context.is_bash else 'not found'}", NOT_FOUND)
