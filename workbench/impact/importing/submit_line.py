"""Splits sacct's SubmitLine into the words that the user typed.

Slurm joins the words with spaces and without quotes, so `--wrap 'echo a' -t 5` and `--wrap 'echo a -t 5'`
give the same line. The stored script and the recorded name and comment usually show which was meant.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from posixpath import basename
from typing import NamedTuple

from workbench.commands.submit.option_definitions import SubmitOption, options_of
from workbench.impact.job_file import SUBMIT_COMMANDS
from workbench.slurm.releases import Release

SEPARATOR = ":"  # It separates the components of a heterogeneous job.
WRAP_HEADER = "#!/bin/sh\n# This script was created by sbatch --wrap.\n\n"
PATH_OPTIONS = (
    "chdir",
    "output",
    "error",
    "input",
    "container",
    "prolog",
    "epilog",
    "task-prolog",
    "task-epilog",
)
# The values of these options can contain what looks like another option.
_PROSE_OPTIONS = ("wrap", "comment", "job-name", "extra")
_OPTIONS_WITH_SPACES = frozenset((*_PROSE_OPTIONS, *PATH_OPTIONS, "export", "bb", "constraint", "mail-user"))
_MAX_WORDS_IN_VALUE = 24
_MAX_OPTIONS = 200
_MAX_ATTEMPTS = 5_000
_MAX_READINGS = 6


class TypedOption(NamedTuple):
    """An option on a command line."""

    name: str  # The full name, or SEPARATOR.
    value: str | None
    words: tuple[str, ...]  # The arguments as the user spelled them.


class CommandLine(NamedTuple):
    """A command line that has been split into options and operands."""

    command: str
    options: tuple[TypedOption, ...] = ()
    operands: tuple[str, ...] = ()  # The script or program, and its arguments.

    @property
    def words(self) -> tuple[str, ...]:
        return self.command, *(word for option in self.options for word in option.words), *self.operands

    def value(self, name: str) -> str | None:
        return next((option.value for option in reversed(self.options) if option.name == name), None)


class Evidence(NamedTuple):
    """The other facts about a job that help to split its command line."""

    name: str | None = None
    comment: str | None = None
    script: str | None = None

    @property
    def wrapped_command(self) -> str | None:
        is_wrapped = self.script is not None and self.script.startswith(WRAP_HEADER)
        return (self.script or "").removeprefix(WRAP_HEADER).removesuffix("\n") if is_wrapped else None


def long_option(name: str, value: str) -> TypedOption:
    return TypedOption(name, value, (f"--{name}={value}",))


def names_node_file(name: str, value: str | None) -> bool:
    """Return whether an option names a file that lists nodes. Slurm decides that by the slash."""
    return name in ("nodelist", "exclude") and "/" in (value or "")


def split_submit_line(line: str, evidence: Evidence, release: Release) -> list[CommandLine]:
    """Return the readings that fit the evidence best, the most likely first. There may be none."""
    program, *words = line.split(" ")
    if (command := basename(program)) not in SUBMIT_COMMANDS:
        return []
    readings = list(_Splitter(command, words, evidence, release).readings())
    scores = [_score(reading, evidence) for reading in readings]
    best_score = max(scores, default=None)
    distinct: dict[object, CommandLine] = {}
    for reading, score in zip(readings, scores, strict=True):
        if score == best_score:
            key = tuple(option for option in reading.options if option.name not in _OPTIONS_WITH_SPACES)
            distinct.setdefault(key, reading)
    return list(islice(distinct.values(), _MAX_READINGS))


def split_words(command: str, words: list[str], release: Release) -> CommandLine:
    """Parse words whose boundaries are known. The result is empty if they are not valid arguments."""
    splitter = _Splitter(command, words, Evidence(), release, join_words=False)
    return next(splitter.readings(), CommandLine(command))


def _score(reading: CommandLine, evidence: Evidence) -> tuple[int, bool]:
    """Count the recorded values that a reading explains. A script on standard input is the rarer case."""
    name = reading.value("job-name") or basename(reading.operands[0] if reading.operands else "")
    has_job = bool(reading.operands) or reading.value("wrap") is not None or reading.command == "salloc"
    comment_matches = evidence.comment is not None and reading.value("comment") == evidence.comment
    return (name == evidence.name) + comment_matches, has_job


@cache
def _options_by_spelling(command: str, release: Release) -> dict[str, SubmitOption]:
    """Return the options by short form, long form and each unambiguous abbreviation."""
    options = options_of(command, release)
    candidates: dict[str, list[SubmitOption]] = {}
    for option in options:
        for length in range(1, len(option.name)):
            candidates.setdefault(f"--{option.name[:length]}", []).append(option)
    spellings = {
        prefix: found[0] for prefix, found in candidates.items() if len({o.slot for o in found}) == 1
    }
    spellings |= {f"--{option.name}": option for option in options}
    return spellings | {f"-{option.short}": option for option in options if option.short}


class _Splitter:
    """Tries each place at which a value with spaces could end."""

    def __init__(
        self, command: str, words: list[str], evidence: Evidence, release: Release, join_words: bool = True
    ) -> None:
        self._join_words = join_words
        self._command, self._words, self._evidence = command, words, evidence
        self._spellings = _options_by_spelling(command, release)
        self._known_values = {
            "wrap": evidence.wrapped_command,
            "job-name": evidence.name,
            "comment": evidence.comment,
        }
        self._attempts = 0

    def readings(self, position: int = 0, options: tuple[TypedOption, ...] = ()) -> Iterator[CommandLine]:
        self._attempts += 1
        if self._attempts > _MAX_ATTEMPTS or len(options) > _MAX_OPTIONS:
            return
        word = self._words[position] if position < len(self._words) else ""
        if word == SEPARATOR:
            yield from self.readings(position + 1, (*options, TypedOption(SEPARATOR, None, (word,))))
        elif word.startswith("-") and word not in ("-", "--"):
            for end, option in self._options_at(position):
                yield from self.readings(end, (*options, option))
        else:
            reading = CommandLine(self._command, options, self._operands(position + (word == "--")))
            is_wrapped = reading.value("wrap") is not None
            fits_script = (
                self._evidence.script is None or is_wrapped or self._evidence.wrapped_command is None
            )
            if fits_script and not (is_wrapped and reading.operands):
                yield reading

    def _operands(self, position: int) -> tuple[str, ...]:
        """Return the remaining words. The script's name has spaces if the job was named after it."""
        words, name = self._words[position:], self._evidence.name or ""
        count = name.count(" ") + 1
        path = " ".join(words[:count])
        return (path, *words[count:]) if words and basename(path) == name else tuple(words)

    def _options_at(self, position: int) -> Iterator[tuple[int, TypedOption]]:
        """Yield each possible option that starts at a word, with the position after it."""
        word = self._words[position]
        option, prefix = self._find_option(word)
        if option is None:
            # It may come from a SPANK plugin. A value after `=` leaves no doubt about where it ends.
            if re.fullmatch(r"--[a-z][\w-]*(=.*)?", word, re.DOTALL):
                yield position + 1, TypedOption("", None, (word,))
            return
        is_attached = prefix != word or word.endswith("=")
        if not is_attached and (not option.value or option.value.startswith("[")):
            yield position + 1, TypedOption(option.name, None, (word,))
            return
        first = position if is_attached else position + 1
        parts = [word[len(prefix) :], *self._words[first + 1 :]] if is_attached else self._words[first:]
        for count in self._value_lengths(option.name, parts) if parts else ():
            value = " ".join(parts[:count])
            yield (
                first + count,
                TypedOption(option.name, value, (prefix + value,) if is_attached else (word, value)),
            )

    def _find_option(self, word: str) -> tuple[SubmitOption | None, str]:
        """Return the option in a word, and the part of the word before its value. `-Ht5` gives --time."""
        if word.startswith("--"):
            name, equals, _ = word.partition("=")
            return self._spellings.get(name), name + equals
        option = None
        for end, letter in enumerate(word[1:], 2):
            option = self._spellings.get(f"-{letter}")
            if option is None or option.value:
                return option, word[:end]
        return option, word

    def _value_lengths(self, name: str, parts: list[str]) -> Iterator[int]:
        """Yield each number of words that the value could have."""
        known = self._known_values.get(name)
        if not self._join_words:
            yield 1
        elif known is not None and parts[: known.count(" ") + 1] == known.split(" "):
            yield known.count(" ") + 1
        elif name == "wrap":  # No operand can follow it.
            yield from (n for n in range(1, len(parts)) if parts[n].startswith("-") or parts[n] == SEPARATOR)
            yield len(parts)
        else:
            yield 1
            for count in (
                range(2, min(len(parts), _MAX_WORDS_IN_VALUE) + 1) if name in _OPTIONS_WITH_SPACES else ()
            ):
                if parts[count - 1].startswith("-") and name not in _PROSE_OPTIONS:
                    return
                yield count
