"""Reads and checks a batch script as sbatch does, and finds its #SBATCH lines."""

import re
from typing import NoReturn

from workbench.commands.invocation import CommandInvocation
from workbench.util.problems import Problem, RuleId

_NO_SHEBANG = (
    "This does not look like a batch script.  The first",
    "line must start with #! followed by the path to an interpreter.",
    "For instance: #!/bin/sh",
)
_QUOTING = re.compile(r"""\\.?|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_DIRECTIVE_WORD = re.compile(rf"""\s*((?:{_QUOTING.pattern}|[^\s#"'\\])*)""")
_USE_LF = "Save the script with LF line endings."


def wrap_command(command: str) -> str:
    return f"#!/bin/sh\n# This script was created by sbatch --wrap.\n\n{command}\n"


def read_script(command: CommandInvocation, name: str | None) -> str:
    """Read and check the named script, or standard input if there is no name."""
    data = command.stdin if name is None else command.read_file(name)
    if data is None:
        command.fail(f"Unable to open file {name}")
    script = data.decode(errors="replace")

    def reject(characters: str, description: str, fix: str, *errors: str) -> NoReturn:
        """Fail, and report the line of the offending characters, because an editor does not show them."""
        line = script.count("\n", 0, script.index(characters)) + 1
        message = f"sbatch rejects the script because it has {description}."
        command.report_problem(Problem(RuleId.BAD_INPUT, message, name and command.path(name), line, fix))
        command.fail(*errors)

    if not script.strip():
        command.fail("Batch script contains only whitespace!" if script else "Batch script is empty!")
    if script.startswith("\ufeff#!"):
        reject(
            "\ufeff", "a byte order mark before `#!`", "Save the script as UTF-8 without a BOM.", *_NO_SHEBANG
        )
    if not script.startswith("#!"):
        command.fail(*_NO_SHEBANG)
    if "\0" in script:
        errors = "The Slurm controller does not allow scripts that", "contain a NULL character '\\0'."
        reject("\0", "a NUL character", "Remove the character.", *errors)
    if "\r\n" in script:
        errors = (
            "Batch script contains DOS line breaks (\\r\\n)",
            "instead of expected UNIX line breaks (\\n).",
        )
        reject("\r\n", "CRLF (Windows) line endings", _USE_LF, *errors)
    if "\r" in script.partition("\n")[0]:
        message = (
            "The script has CR line endings, which sbatch accepts but does not treat as line breaks. "
            "They make the following lines part of the `#!` line, so #SBATCH options there are ignored "
            "and the job fails when it starts."
        )
        command.report_problem(Problem(RuleId.BAD_INPUT, message, name and command.path(name), 1, _USE_LF))
    return script


def split_directive(command: CommandInvocation, text: str, name: str, number: int) -> list[str]:
    """Split the text after #SBATCH into words. A comment or an empty word such as "" ends the line."""
    words: list[str] = []
    position = 0
    while True:
        found = _DIRECTIVE_WORD.match(text, position)
        assert found  # The pattern also matches an empty string.
        rest = text[position:] if words else text.lstrip()
        if found[1].startswith(":"):
            command.fatal(f"{name}: line {number}: Unexpected `:` in [{rest}]")
        if (quote := text[found.end() : found.end() + 1]) in ("'", '"'):
            command.fatal(f"{name}: line {number}: Unmatched `{quote}` in [{rest}]")
        if not (word := _QUOTING.sub(_unquote, found[1])):
            return words
        words.append(word)
        position = found.end()


def _unquote(found: re.Match[str]) -> str:
    return re.sub(r"\\(.?)", r"\1", found[0] if found[0].startswith("\\") else found[0][1:-1])


def directives(command: CommandInvocation, script: str, name: str) -> list[list[tuple[int, list[str]]]]:
    """Return the line number and the words of each #SBATCH line before the first command, by component."""
    lines: list[tuple[int, list[str]]] = []
    components = [lines]
    warned = False
    for number, line in enumerate(script.split("\n"), 1):
        if found := re.match("#SBATCH|#SLURM", line):
            if found[0] == "#SLURM" and not warned:
                warned = True
                command.log.error(
                    "Change from #SLURM to #SBATCH in your script and verify the options are valid in sbatch"
                )
            words = split_directive(command, line[found.end() :], name, number)
            if words and words[0].lower() in ("hetjob", "packjob"):
                lines, words = [], words[1:]
                components.append(lines)
            if lines and words and not words[0].startswith("-"):  # A value may be on the next line.
                lines[-1][1].extend(words)
            else:
                lines.append((number, words))
        elif line.strip() and not line.lstrip().startswith("#"):
            break
    return components


def with_directives(script: str, text: str) -> str:
    """Insert lines after the script's first line, as --bbf does."""
    first, _, rest = script.partition("\n")
    return f"{first}\n{text.removesuffix(chr(10))}\n{rest}"
