"""Decides, before a line runs, whether the built-in interpreter gives exactly the real shell's result."""

import re

from workbench.host.jail.allowed_tools import REAL_TOOLS, tool_name
from workbench.host.shell.context import ShellContext
from workbench.host.shell.expansion import UNSUPPORTED_GLOB
from workbench.host.shell.parser import parse
from workbench.host.shell.syntax import MISSING_BUILT_INS, MISSING_IN_BASH, ShellScript, SimpleCommand, Word
from workbench.host.shell.tools import SHELL_TOOLS, TOOLS
from workbench.host.shell.wrappers import WRAPPERS, is_shell_command

# The variables that a shell sets by itself, or that change how it works.
_SPECIAL_VARIABLE = re.compile(r"IFS|CDPATH|PPID|OPTIND|LINENO|PS[124]|_")
_SPECIAL_IN_BASH = re.compile(
    r"BASH\w*|S?RANDOM|SECONDS|EPOCH\w+|E?UID|GROUPS|PIPESTATUS|SHLVL|SHELLOPTS|(?:OS|HOST|MACH)TYPE"
)
_SET_IF_MISSING = frozenset({"PATH"})
_SET_IF_MISSING_IN_BASH = _SET_IF_MISSING | {"HOSTNAME", "SHELL", "TERM"}
_PARENT_OF_NAMED_FOLDER = re.compile(r"[^./]/+\.\.(?:/|$)")  # Only bash checks that this folder exists.
_TILDE_IN_ASSIGNMENT = re.compile("[=:]~")
_QUOTES_IN_BRACKETS = re.compile(r"\[[^]]*\$[^]]*]")
_BRACE_EXPANSION = re.compile(r"\{.*(?:,|\.\.).*\}")
_WILDCARD = re.compile(r"[*?\[{]")
_SPECIAL_FILE = re.compile(r"/dev/(?!(?:null|stdout|stderr)$|shm/)|/proc/")
_STATUS_OR_PROCESS_ID = re.compile(r"\$\{?[?!$]")
_SUPPORTED_ARGUMENTS = {
    "cd": re.compile(r"(?:[^-\0][^\0]*)?"),
    "exit": re.compile(r"[0-9$]*"),
    "export": re.compile(r"(?:[A-Za-z_]\w*(?:=[^\0]*)?(?:\0|$))+", re.ASCII),
    "umask": re.compile(r"[0-7$]*"),
    "wait": re.compile(""),
}


def is_supported(context: ShellContext, script: ShellScript) -> bool:
    """Return whether the built-in interpreter can run the script. It may still hand over single commands."""
    return (
        not script.needs_real_shell
        and all(_is_supported_command(context, command) for command in script.commands)
        and not _has_pipeline_with_real_tool(context, script)
        and not (context.stdin and _count_readers_of_input(context, script) > 1)
    )


def can_separate_background(context: ShellContext, script: ShellScript) -> bool:
    """Return whether only background commands need a real shell, and each can run in a shell of its own."""
    if script.error_at is not None or script.here_documents:
        return False
    background = [chain.source for chain in script.chains if chain.background]
    foreground = parse(
        "\n".join(chain.source for chain in script.chains if not chain.background), context.is_bash
    )
    return (
        bool(background)
        and is_supported(context, foreground)
        # A new shell does not inherit these values, or the variables that are not exported.
        and not any(map(_STATUS_OR_PROCESS_ID.search, background))
        and not any(command.assignments and not command.words for command in foreground.commands)
    )


def _is_supported_command(context: ShellContext, command: SimpleCommand) -> bool:
    name, arguments = command.name, [_literal(word) for word in command.words[1:]]
    targets = [redirection.target for redirection in command.redirections]
    values = [value for _, value in command.assignments]
    variables = [
        part.text for word in (*command.words, *targets, *values) for part in word if part.kind == "variable"
    ]
    assigned = [variable for variable, _ in command.assignments]
    assigned += [argument.partition("=")[0] for argument in arguments if name == "export"]
    variables += assigned
    unquoted = [_literal(word, hide_quoted=True) for word in command.words]
    defaults = _SET_IF_MISSING_IN_BASH if context.is_bash else _SET_IF_MISSING
    if any(variable in defaults and variable not in context.env for variable in variables):
        return False
    if (
        context.is_bash
        and (
            name in MISSING_IN_BASH
            or "+=" in name
            or "[" in name[1:]  # An element of an array.
            or any(map(_SPECIAL_IN_BASH.fullmatch, variables))
            or any(map(_BRACE_EXPANSION.search, unquoted))
            or (name == "cd" and any(map(_PARENT_OF_NAMED_FOLDER.search, arguments)))
            or any(_WILDCARD.search(_literal(target, hide_quoted=True)) for target in targets)
            or (name == "printf" and arguments[:1] == ["-v"])
        )
    ):
        return False
    if name in _SUPPORTED_ARGUMENTS and not _SUPPORTED_ARGUMENTS[name].fullmatch("\0".join(arguments)):
        return False
    return not (
        name in MISSING_BUILT_INS
        or "PWD" in assigned
        or any(map(_SPECIAL_VARIABLE.fullmatch, variables))
        or any(map(UNSUPPORTED_GLOB.search, unquoted))
        or any(map(_QUOTES_IN_BRACKETS.search, unquoted))
        or any(_SPECIAL_FILE.match(_literal(target)) for target in targets)
        or (values and (name in SHELL_TOOLS or name == ":"))
        or (name == "command" and "-v" not in arguments and any(map(is_shell_command, arguments[:2])))
        or any(
            _TILDE_IN_ASSIGNMENT.search(_literal(word, hide_quoted=True))
            for word in (*command.words, *values)
        )
    )


def _literal(word: Word, hide_quoted: bool = False) -> str:
    """Return a word's text with `$` in place of each expansion, and optionally of each quoted part."""
    return "".join(
        "$" if part.kind != "text" or (hide_quoted and part.quoted) else part.text for part in word
    )


def _count_readers_of_input(context: ShellContext, script: ShellScript) -> int:
    """Count the tools that may read the shell's input. The built-in interpreter gives each one all of it."""
    count = 0
    for pipeline in (pipeline for chain in script.chains for pipeline in chain.pipelines):
        command = pipeline.simple_commands[0]
        name, arguments = tool_name(command.name), [_literal(word) for word in command.words[1:]]
        if name == "cat":
            is_reader = not arguments or "-" in arguments
        else:  # A wrapper or a script may start a tool that reads.
            is_reader = (
                _is_only_real(name) or name in WRAPPERS.keys() - {"which"} or bool(context.find_program(name))
            )
        count += is_reader and not any(redirection.fd == 0 for redirection in command.redirections)
    return count


def _is_only_real(name: str) -> bool:
    return name in REAL_TOOLS and name not in TOOLS and name not in WRAPPERS


def _has_pipeline_with_real_tool(context: ShellContext, script: ShellScript) -> bool:
    """Return whether a pipeline contains a real tool that has no stub.

    Such a line needs a real shell: simulated pipelines run sequentially, so `yes | head` would never end.
    """
    for pipeline in (pipeline for chain in script.chains for pipeline in chain.pipelines):
        for command in pipeline.simple_commands if len(pipeline.commands) > 1 else ():
            if _is_only_real(tool_name(command.name)) and not context.stubs.matching([command.source]):
                return True
    return False
