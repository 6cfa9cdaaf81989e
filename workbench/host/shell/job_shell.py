"""Simulates the shell that runs a batch script, to find out how long the job takes and how it ends.

No program is executed. Whatever is skipped or assumed is reported as a finding.
"""

import re
from collections.abc import Mapping, Sequence
from posixpath import basename
from typing import NamedTuple, Protocol

from msgspec import Struct, field
from msgspec.structs import replace

from workbench.host.jail.allowed_tools import SYSTEM_FOLDERS, tool_name
from workbench.host.shell.context import ShellExit
from workbench.host.shell.expansion import expand_text, split_fields
from workbench.host.shell.parser import depends_on_bash_redirection, parse
from workbench.host.shell.syntax import (
    KEYWORDS,
    AndOrList,
    CompoundCommand,
    Pipeline,
    SimpleCommand,
    WordPart,
)
from workbench.host.shell.tools.options import may_be_duration, parse_duration_us
from workbench.host.stub_suggestions import CHOOSE_SHELL_FIX, REDIRECTION_IN_DASH

# On a real cluster, these also succeed immediately if their arguments match. A NUL ends each argument.
_ALWAYS_SUCCEED = {
    "date": r"(?:-u\0)?(?:(?:\+[^\0]*|-R|-I(?:s|seconds)?|--iso-8601=seconds)\0)?",
    "echo": ".*",
    "env": "",
    "hostname": r"(?:-[sf]\0)?",
    "id": r"(?:-(?:n?[ugG]|[ugG]n)\0)?",
    "printf": r"(?!-)(?:(?:[^%\0]|%%|%-?\d*s)*\0.*|(?:[^%\0]|%%|%-?\d*[sd])*\0(?:[1-9]\d{0,9}\0|0\0)*)",
    "pwd": r"(?:-[LP]\0)?",
    "true": ".*",
}
_MAY_SET_VARIABLES = KEYWORDS - {"trap", "ulimit"} | {"declare", "typeset", "let", "mapfile"}
_SET_BY_THE_SHELL = re.compile(
    r"\$|_|BASH\w*|E?UID|EPOCH\w+|(?:OS|HOST)TYPE|HOSTNAME|IFS|LINENO|PATH|PIPESTATUS|PPID|(?:OLD)?PWD|RANDOM"
    r"|SECONDS|SHELL|SHLVL"
)
_VARIABLE_OR_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(?:=|\Z)", re.ASCII)
# Brackets are left out, because in a job they nearly always belong to a list of nodes and match no file.
_PATTERN = re.compile(r"[*?]|\{.*(?:,|\.\.).*\}|=~")
_SET_OPTIONS = {"e": "errexit", "u": "nounset", "v": "verbose", "x": "xtrace"}
# Expansions that set a variable, such as ${X:=1}, $((X += 1)) and $((X++)).
_ASSIGNING_EXPANSION = re.compile(r"\$\{\w+:?=|\$\(\(.*(?:=|\+\+|--)")
_MAX_DEPTH = 16
_UNSUPPORTED_ARGUMENT = "has an argument that the workbench does not support"
_DEFAULT_FIX = (
    "Replace it with `sleep SECONDS`, `true`, `false` or `exit N` to get the result that you want to test."
)


def sleep_duration_us(words: Sequence[str]) -> int | None:
    """Return how long a command sleeps, or None unless it is `sleep` with valid arguments."""
    if len(words) < 2 or tool_name(words[0]) != "sleep":
        return None
    durations = [duration for word in words[1:] if (duration := parse_duration_us(word)) is not None]
    return sum(durations) if len(durations) == len(words) - 1 else None


class JobTask(Protocol):
    """The task of a job step in which the script runs."""

    @property
    def killed(self) -> bool: ...

    @property
    def host(self) -> str: ...

    @property
    def sh_is_bash(self) -> bool: ...

    @property
    def has_visible_output(self) -> bool:
        """Whether the task's output reaches the user's terminal. Output files are not simulated."""

    def print_line(self, text: str) -> None: ...

    def sleep(self, duration_us: int) -> None: ...

    def srun(self, words: list[str], env: dict[str, str]) -> int: ...

    def not_modelled(self, message: str, fix: str) -> None: ...


class _Status(NamedTuple):
    code: int
    assumed_for: str = ""  # The command that was only assumed to succeed, if the code depends on one.


class JobShell(Struct):
    """One shell process of a job."""

    task: JobTask
    variables: dict[str, str]
    exported: set[str]
    options: set[str] = field(default_factory=set)  # By their long names, as `set -o` takes them.
    skipped_functions: set[str] = field(default_factory=set)
    unknown_variables: set[str] = field(default_factory=set)  # A skipped command may have changed these.
    status: _Status = _Status(0)
    depth: int = 0
    is_redirected: bool = False  # The output of the current command goes to a pipe or a file.
    is_dash: bool = False
    has_changed_folder: bool = False
    text: str = ""
    text_name: str = "the job's script"  # How findings refer to the text.

    @classmethod
    def start(cls, task: JobTask, env: Mapping[str, str]) -> "JobShell":
        return cls(task, variables=dict(env), exported=set(env))

    def run_script(self, text: str, shell_name: str = "bash") -> int:
        self.text = text
        self.is_dash = shell_name == "dash" or (shell_name == "sh" and not self.task.sh_is_bash)
        if shell_name not in ("sh", "dash", "bash"):
            self.task.not_modelled(
                f"The job's script is for `{shell_name}`, but it was simulated as a bash script.",
                "Start the script with `#!/bin/bash`.",
            )
        script = parse(text, not self.is_dash)
        if self.is_dash and depends_on_bash_redirection(text):
            self.task.not_modelled(REDIRECTION_IN_DASH, CHOOSE_SHELL_FIX)
        try:
            for chain in script.chains:
                self._run_chain(chain)
        except ShellExit as shell_exit:
            return shell_exit.status
        if script.error_at is None:
            return self.status.code
        self.task.not_modelled(
            f"The command on line {self._line_at(script.error_at)} of {self.text_name} cannot be parsed, "
            "so it and all later commands were skipped and assumed to succeed. "
            "If it has a syntax error, the real job fails with exit code 2.",
            "Check the script with `bash -n`.",
        )
        return 0

    def run_program(self, words: list[str], env: dict[str, str]) -> _Status:
        if basename(words[0]) == "srun":
            return _Status(self.task.srun(words, env))
        name, args = tool_name(words[0]), words[1:]
        if name in ("sh", "bash") and args[:1] == ["-c"] and args[1:] and self.depth < _MAX_DEPTH:
            shell = JobShell.start(self.task, env)
            shell.depth, shell.unknown_variables = self.depth + 1, set(self.unknown_variables)
            shell.is_redirected = self.is_redirected
            shell.text_name = f"the job's `{name} -c` command"
            return _Status(shell.run_script(args[1], name), shell.status.assumed_for)
        if name == "sleep":
            if (duration_us := sleep_duration_us(words)) is None:
                is_invalid = not any(arg.startswith("--") or may_be_duration(arg) for arg in args)
                return _Status(1) if is_invalid else self._not_executed(name)
            self.task.sleep(duration_us)
            return _Status(0)
        if name == "false":
            return _Status(1)
        arguments = "".join(f"{arg}\0" for arg in args)
        if name in _ALWAYS_SUCCEED and re.fullmatch(_ALWAYS_SUCCEED[name], arguments, re.DOTALL):
            if name != "true" and self.task.has_visible_output and not self.is_redirected:
                self._print_output(name, args)
            return _Status(0)
        return self._not_executed(basename(name))

    def _print_output(self, name: str, args: list[str]) -> None:
        if name == "hostname" and args in ([], ["-s"]):
            self.task.print_line(self.task.host.partition(".")[0] if args else self.task.host)
        elif name == "echo" and not re.match(r"-|.*\\", " ".join(args)):
            self.task.print_line(" ".join(args))
        else:
            self._report_missing_output(name)

    def _report_missing_output(self, name: str) -> None:
        self.task.not_modelled(
            f"The output of the job's command `{name}` is not simulated, so srun does not print it.",
            "To see where a task runs or what a variable contains, use `hostname` or `echo`.",
        )

    def _not_executed(self, name: str) -> _Status:
        self.task.not_modelled(
            f"The job's command `{name}` is not executed. It is assumed to succeed immediately.",
            _DEFAULT_FIX,
        )
        return _Status(0, assumed_for=name)

    def _run_chain(self, chain: AndOrList) -> None:
        if chain.background:
            self._report(
                chain.pipelines[0].commands[0],
                "runs in the background, but the simulation waits for it. The real job may end sooner.",
                fix="To run tasks in parallel, start them with a single srun.",
            )
            self._run_in_subshell(AndOrList(chain.pipelines))
            self.status = _Status(0)
            return
        for pipeline in chain.pipelines:
            if pipeline.after:
                self._report_assumption(pipeline.commands[0], f"follows `{pipeline.after}`")
                if (pipeline.after == "&&") != (self.status.code == 0):
                    continue
            self.status = self._run_pipeline(pipeline)
            if pipeline.negated:
                self._report_assumption(pipeline.commands[0], "is negated with `!`")
                self.status = _Status(int(not self.status.code))
            elif self.status.code and "errexit" in self.options and pipeline is chain.pipelines[-1]:
                raise ShellExit(self.status.code)

    def _run_in_subshell(self, chain: AndOrList, is_piped: bool = False) -> _Status:
        shell = replace(
            self,
            is_redirected=self.is_redirected or is_piped,
            variables=dict(self.variables),
            exported=set(self.exported),
            options=set(self.options),
            unknown_variables=set(self.unknown_variables),
        )
        try:
            shell._run_chain(chain)
        except ShellExit as shell_exit:
            return _Status(shell_exit.status)
        return shell.status

    def _run_pipeline(self, pipeline: Pipeline) -> _Status:
        commands = pipeline.commands
        if len(commands) == 1:
            return self._run_command(commands[0])
        names = [basename(command.name) for command in commands if isinstance(command, SimpleCommand)]
        if sum(name in ("sleep", "srun", "sh", "bash") for name in names) > 1:
            self._report(
                commands[0],
                "starts a pipeline whose commands are simulated one after the other. "
                "The real job may end sooner.",
            )
        statuses = [
            self._run_in_subshell(AndOrList([Pipeline(commands=[command])]), command is not commands[-1])
            for command in commands
        ]
        if "pipefail" in self.options:
            return max(reversed(statuses), key=lambda status: (status.code != 0, status.assumed_for != ""))
        return statuses[-1]

    def _run_command(self, command: SimpleCommand | CompoundCommand) -> _Status:
        if self.task.killed:
            raise ShellExit(self.status.code)
        if isinstance(command, CompoundCommand):
            if command.function_name:
                self.skipped_functions.add(command.function_name)
            return self._skip(
                command, "is a function definition" if command.function_name else "is a compound command"
            )
        words = [*command.words, *(value for _, value in command.assignments)]
        parts = [part for word in words for part in word]
        if any(part.kind == "variable" and part.text == "?" for part in parts):
            self._report_assumption(command, "uses `$?`")
        if self._has_risky_redirection(command):
            self._report(
                command,
                "has a redirection or here-document whose expansions were not simulated. "
                "An unset variable or a command in it may end the real script or make it take longer.",
                fix="Use a literal file name, and quote the delimiter of a here-document.",
            )
        was_redirected = self.is_redirected
        self.is_redirected |= any(redirection.fd == 1 for redirection in command.redirections)
        is_known = all(map(self._is_known, parts)) and not self._has_pattern(command)
        status = self._run_simple_command(command, is_known)
        self.is_redirected = was_redirected
        for part in parts:
            if part.kind == "expansion" and _ASSIGNING_EXPANSION.match(part.text):
                self.unknown_variables.update(re.findall(r"[A-Za-z_]\w*", part.text))
        targets = {
            expand_text(redirection.target, self._lookup)
            for redirection in command.redirections
            if redirection.operator in ("<", ">", ">>")
        }
        if status == _Status(0) and targets - {"/dev/null", "/dev/stdout", "/dev/stderr"}:
            return _Status(0, assumed_for=_excerpt(command))  # The file may be impossible to open.
        return status

    def _run_simple_command(self, command: SimpleCommand, is_known: bool) -> _Status:
        name = basename(command.name)
        is_assignment = "+=" in name or (name == "printf" and self._expand(command)[1:2] == ["-v"])
        if name in self.skipped_functions or name in _MAY_SET_VARIABLES - {"set"} or is_assignment:
            self._mark_variables_unknown(command)
            return self._not_executed(name)
        if not is_known and (status := self._run_with_unknown_values(command)):
            return status
        words = self._expand(command)
        if not words:
            for variable, value in command.assignments:
                self._assign(variable, expand_text(value, self._lookup))
            return _Status(0)
        match words:
            case [":" | "export" | "set", *_] if command.assignments:
                return self._skip(command, "has an assignment whose effect depends on the shell")
            case [":", *_] | ["wait"]:
                pass
            case ["cd" | "module" | "wait", *_]:  # These take no time, but they may fail at the site.
                self.has_changed_folder |= words[0] == "cd"
                return _Status(0, assumed_for=words[0])
            case ["exit", *args]:
                raise ShellExit(self._exit_status(command, args))
            case ["export", *args]:
                if not all(map(_VARIABLE_OR_ASSIGNMENT.match, args)):
                    return self._skip(command, _UNSUPPORTED_ARGUMENT)
                for variable, equals, text in (arg.partition("=") for arg in args):
                    self.exported.add(variable)
                    if equals:
                        self._assign(variable, text)
            case ["set", *args]:
                if not self.set_options(args):
                    return self._skip(command, _UNSUPPORTED_ARGUMENT)
                if self.is_dash and "pipefail" in args:
                    self._report(
                        command,
                        "was accepted, but older versions of dash have no pipefail and exit with status 2.",
                        fix="Start the script with `#!/bin/bash`.",
                    )
            case ["exec", *program]:
                if program:
                    self.status = self.run_program(program, self._environment(command))
                    raise ShellExit(self.status.code)
            case _:
                return self.run_program(words, self._environment(command))
        return _Status(0)

    def _exit_status(self, command: SimpleCommand, args: list[str]) -> int:
        if not args:
            return self.status.code
        if len(args) == 1 and re.fullmatch("-?[0-9]{1,9}", args[0]):
            return 2 if self.is_dash and int(args[0]) < 0 else int(args[0]) % 256
        self._report(command, f"{_UNSUPPORTED_ARGUMENT}. The script was assumed to exit with status 2.")
        return 2

    def _run_with_unknown_values(self, command: SimpleCommand) -> _Status | None:
        """Handle a command with an expansion of unknown value. Return None if the value does not matter."""
        name = basename(command.name)
        if name == "srun":  # Skipping it would also skip every hook of the step.
            self._report(
                command,
                "needs a value that the workbench cannot determine. "
                "The step may have been started with wrong arguments, and was assumed to succeed.",
                fix="Replace the variable or substitution with a literal value.",
            )
            self.task.srun(self._expand(command), self._environment(command))
            return _Status(0, assumed_for=name)
        if (
            name in ("", "exit", "export", "set", "exec", "sleep", "sh", "bash")
            or not all(part.kind == "text" or part.text == "~" for part in command.words[0])
            or ("nounset" in self.options and self._uses_unset_variable(command))
            or any(inner.name not in _ALWAYS_SUCCEED for inner in command.substituted)
        ):
            self.status = self._skip(command, "needs a value that the workbench cannot determine")
            if name == "exit" or (name == "exec" and command.words[1:]):
                raise ShellExit(self.status.code)
            return self.status
        if name == "echo" and self.task.has_visible_output and not self.is_redirected:
            self._report_missing_output(name)
            return _Status(0)
        return None

    def set_options(self, args: list[str]) -> bool:
        """Apply the arguments of `set`. Return whether all of them are supported."""
        remaining, is_supported = iter(args), True
        for arg in remaining:
            if not re.fullmatch("[-+][a-zA-Z]+", arg):
                return False
            for letter in arg[1:]:
                option = next(remaining, "") if letter == "o" else _SET_OPTIONS.get(letter, letter)
                is_supported &= option in (*_SET_OPTIONS.values(), "pipefail")
                (self.options.add if arg[0] == "-" else self.options.discard)(option)
        return is_supported

    def _assign(self, name: str, value: str) -> None:
        self.variables[name] = value
        self.unknown_variables.discard(name)
        if name == "PATH" and not set(value.split(":")) & set(SYSTEM_FOLDERS):
            self.task.not_modelled(
                "The job sets PATH to a value without /usr/bin or /bin. Its commands were still found, "
                "but a real job may fail with status 127.",
                "Add to the old value, as in `PATH=/opt/bin:$PATH`.",
            )

    def _lookup(self, name: str) -> str:
        return str(self.status.code) if name == "?" else self.variables.get(name, "")

    def _is_known(self, part: WordPart) -> bool:
        if part.kind != "variable" or part.text == "?":
            return part.kind != "expansion"
        if ("IFS" in self.variables and not part.quoted) or (self.has_changed_folder and "PWD" in part.text):
            return False
        if part.text in self.variables:
            return part.text not in self.unknown_variables
        # A skipped command, such as `source`, may have set any variable. With `set -u` an unset variable ends
        # the script, but the real job may well have it.
        return not (
            _SET_BY_THE_SHELL.fullmatch(part.text) or self.unknown_variables or "nounset" in self.options
        )

    def _uses_unset_variable(self, command: SimpleCommand) -> bool:
        words = [*command.words, *(value for _, value in command.assignments)]
        names = {part.text for word in words for part in word if part.kind != "text"}
        return any(name not in self.variables and re.fullmatch(r"\$?\w+", name) for name in names)

    def _has_risky_redirection(self, command: SimpleCommand) -> bool:
        """Return whether a redirection may run a command, or may use an unset variable under `set -u`."""
        texts = []
        for _, operator, target in command.redirections:
            if operator not in ("<<", "<<-"):
                texts += [f"${part.text}" for part in target if part.kind == "variable"]
            elif not any(part.quoted for part in target):
                texts += parse(self.text, not self.is_dash).here_documents
        text = "\n".join(texts)
        has_unset = any(name not in self.variables for name in re.findall(r"\$\{?([A-Za-z_]\w*)", text))
        return "$(" in text or "`" in text or (has_unset and "nounset" in self.options)

    def _has_pattern(self, command: SimpleCommand) -> bool:
        """Return whether a real shell may replace an argument with file names or with several words."""
        fields = (parts for word in command.words for parts in split_fields(word, self._lookup))
        unquoted = ("".join(part.text for part in parts if not part.quoted) for parts in fields)
        return command.name != "export" and any(map(_PATTERN.search, unquoted))

    def _expand(self, command: SimpleCommand) -> list[str]:
        if command.name == "export":  # Its arguments are assignments, which are not split.
            return [expand_text(word, self._lookup) for word in command.words]
        fields = (parts for word in command.words for parts in split_fields(word, self._lookup))
        return ["".join(part.text for part in parts) for parts in fields]

    def _environment(self, command: SimpleCommand) -> dict[str, str]:
        exported = {name: value for name, value in self.variables.items() if name in self.exported}
        assigned: dict[str, str] = {}
        for name, value in command.assignments:  # Each assignment sees those before it.
            assigned[name] = expand_text(value, lambda used: assigned.get(used, self._lookup(used)))
        return exported | assigned

    def _skip(self, command: SimpleCommand | CompoundCommand, reason: str) -> _Status:
        self._report(
            command,
            f"{reason}, so it was skipped and assumed to succeed. "
            "The job's run time, steps and exit code may be wrong.",
        )
        self._mark_variables_unknown(command)
        return _Status(0, assumed_for=_excerpt(command))

    def _mark_variables_unknown(self, command: SimpleCommand | CompoundCommand) -> None:
        """Assume that a skipped command has set each variable that it names without a `$`."""
        self.unknown_variables.update(re.findall(r"(?<![\w$])(?<!\$\{)\w+", command.source))

    def _report_assumption(self, command: SimpleCommand | CompoundCommand, usage: str) -> None:
        if assumed_for := self.status.assumed_for:
            self._report(
                command,
                f"{usage}, so it depends on the exit status of `{assumed_for}`. That is not simulated and "
                "was assumed to be 0. The real job may behave differently.",
                fix=f"Replace `{assumed_for}` with `true` or `false` to choose which case to test.",
            )

    def _report(
        self, command: SimpleCommand | CompoundCommand, description: str, fix: str = _DEFAULT_FIX
    ) -> None:
        where = f"`{_excerpt(command)}` on line {self._line_at(command.start)} of {self.text_name}"
        self.task.not_modelled(f"{where} {description}", fix)

    def _line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1


def _excerpt(command: SimpleCommand | CompoundCommand) -> str:
    source = command.source.strip()
    start = source.partition("\n")[0][:60]
    return source if start == source else f"{start} ..."
