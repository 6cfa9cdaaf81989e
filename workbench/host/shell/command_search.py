"""Finds the programs that a shell text may run, without running it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from posixpath import basename
from typing import NamedTuple

from workbench.host.shell.parser import parse
from workbench.host.shell.syntax import KEYWORDS, SimpleCommand, Word

_PROGRAM_NAME = re.compile(r"[\w/.][\w/.+-]*", re.ASCII)
# The words that can precede a program's name: a wrapper such as sudo, and the wrapper's own arguments.
_PREFIX = re.compile(
    r"exec|command|(?:/usr/bin/)?env|nohup|nice|setsid|stdbuf|sudo|xargs|timeout|time"
    r"|[!{]|\w+=.*|-.+|[\d.]+[smhd]?|L"  # The last is for `stdbuf -o L`.
)
_BEFORE_SHELL_TEXT = ("-c", "eval", "trap")
_SHELL_SYNTAX = re.compile(r"[|&;\n`(]")
# In a here-document, `#` starts no comment, so the substitutions that follow it are run.
_HASH_BEFORE_SUBSTITUTION = re.compile(r"^[ \t]*#(?=.*(?:\$\(|`))", re.MULTILINE)
_SHELLS = ("sh", "dash", "bash")
_COMMAND_OPTION = re.compile(r"-[a-z]*c")
_MAX_NESTING = 4


class FoundCommand(NamedTuple):
    """A possible use of a program."""

    name: str
    text: str  # The command from its name up to the first command substitution, whose output is unknown.


def commands_in(text: str, depth: int = 0) -> Iterator[FoundCommand]:
    """Yield every possible command, including those in strings and here-documents that a shell may run."""
    script = parse(text)
    for command in script.commands:
        words = [_literal_text(word) for word in command.words]
        values = [_literal_text(value) for _, value in command.assignments]
        yield from _find_programs(command, words)
        for previous, word in zip(["", *words, *values], [*words, *values], strict=False):
            if depth < _MAX_NESTING and (previous in _BEFORE_SHELL_TEXT or _SHELL_SYNTAX.search(word)):
                yield from commands_in(word, depth + 1)
    for document in script.here_documents if depth < _MAX_NESTING else ():
        yield from commands_in(_HASH_BEFORE_SUBSTITUTION.sub(": ", document), depth + 1)


def starts_background_command(text: str, is_bash: bool, depth: int = 0) -> bool:
    """Return whether a shell text, or code that it passes to a shell, starts a command in the background."""
    script = parse(text, is_bash)
    if script.has_background:
        return True
    for command in script.commands if depth < _MAX_NESTING else ():
        words = [_literal_text(word) for word in command.words]
        names = {basename(word) for word in words}
        code = words[1:] if command.name in ("eval", "trap") else []
        for previous, word in pairwise(words):
            if basename(previous) == "setsid" and word in ("-f", "--fork"):
                return True
            if _COMMAND_OPTION.fullmatch(previous) and names & {*_SHELLS, "flock"}:
                code.append(word)
        if names & {*_SHELLS} and any(each.operator in ("<<", "<<-") for each in command.redirections):
            code += script.here_documents
        if "$" in code:  # The code is in a variable, which the text may have set.
            code += [_literal_text(value) for each in script.commands for _, value in each.assignments]
        if any(starts_background_command(each, is_bash or "bash" in names, depth + 1) for each in code):
            return True
    return False


def _literal_text(word: Word) -> str:
    """Return a word's text with `$` in place of each expansion."""
    return "".join(part.text if part.kind == "text" else "$" for part in word)


def _find_programs(command: SimpleCommand, words: list[str]) -> Iterator[FoundCommand]:
    expects_name = words[:2] not in (["command", "-v"], ["command", "-V"])  # These only look a name up.
    for word, start in zip(words, command.word_starts, strict=True):
        if expects_name and not _PREFIX.fullmatch(word):
            expects_name = False
            if _PROGRAM_NAME.fullmatch(word) and word not in KEYWORDS:
                text = re.split("[`(]", command.source[start:].replace("\\\n", ""))[0]
                yield FoundCommand(word, text.strip())
        expects_name |= word == "-exec"
