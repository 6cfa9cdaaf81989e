"""Parses command lines in the same way as getopt_long."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from msgspec import Struct

from workbench.commands.invocation import CommandExit, CommandInvocation


class Flag(Struct, frozen=True):
    """One command-line option of a command."""

    name: str
    short: str = ""
    value: str = ""  # The placeholder for its value, in brackets if optional. Empty if it takes none.
    help: str = ""  # Empty if the option is not simulated.


def parse_flag_specs(specs: str) -> list[Flag]:
    """Return flags without help texts, from specs like `name`, `name/x`, `name=VALUE` or `name/x=[VALUE]`."""
    parts = (spec.partition("=") for spec in specs.split())
    return [Flag(names.partition("/")[0], names.partition("/")[2], value) for names, _, value in parts]


F = TypeVar("F", bound=Flag)
K = TypeVar("K", bound=str)
COMMON_FLAGS = (
    Flag("help", help="List the options."),
    Flag("usage", help="List the options."),
    Flag("version", "V", help="Show the version."),
)
# Ignoring one of these would print the wrong format or select too many jobs.
_UNSAFE_TO_IGNORE = ("json", "yaml", "admin-comment", "notme", "wckey")


class FlagSet(Generic[F]):
    """The options of one command, with the parser for its command line."""

    def __init__(self, flags: Sequence[F], usage: str, error_status: int = 1) -> None:
        self.by_name = {flag.name: flag for flag in flags}
        self.usage = usage
        self._by_short = {flag.short: flag for flag in flags if flag.short}
        self._error_status = error_status

    def split(
        self, command: CommandInvocation, words: Sequence[str], permute: bool = True
    ) -> tuple[list[tuple[F, str | None]], list[str]]:
        """Return the flags with their values, and the operands.

        Unless `permute` is set, everything from the first operand on is an operand.
        """
        found: list[tuple[F, str | None]] = []
        operands: list[str] = []
        rest = iter(words)
        for word in rest:
            if word == "--":
                break
            if word.startswith("--"):
                found.append(self._parse_long(command, word, rest))
            elif word.startswith("-") and word != "-":
                found += self._parse_short(command, word, rest)
            else:
                operands.append(word)
                if not permute:
                    break
        return found, [*operands, *rest]

    def parse(self, command: CommandInvocation) -> tuple[dict[str, str], list[str]]:
        """Return the last value of each flag, and the operands. A flag without a value maps to ""."""
        found, operands = self.split(command, command.args)
        for flag, _ in found:
            self.handle_help_and_version(command, flag.name)
            if flag.name in _UNSAFE_TO_IGNORE:
                command.fail_not_modelled(f"--{flag.name}")
            if not flag.help:
                command.not_modelled(f"--{flag.name}")
        return {flag.name: value or "" for flag, value in found}, operands

    def handle_help_and_version(self, command: CommandInvocation, name: str) -> None:
        if name == "version":
            command.print(f"slurm {command.release.version}")
        elif name in ("help", "usage"):
            command.print(f"Usage: {command.name} {self.usage}", "")
            command.print(
                *(f"  {_flag_syntax(flag):34} {flag.help}" for flag in self.by_name.values() if flag.help)
            )
        else:
            return
        raise CommandExit(0)

    def _parse_long(self, command: CommandInvocation, word: str, rest: Iterator[str]) -> tuple[F, str | None]:
        name, equals, value = word[2:].partition("=")
        names = (
            [name]
            if name in self.by_name
            else [candidate for candidate in self.by_name if candidate.startswith(name)]
        )
        if not names:
            raise self._usage_error(command, f"unrecognized option '{word}'")
        if len({self.by_name[candidate].short or candidate for candidate in names}) > 1:
            choices = " ".join(f"'--{candidate}'" for candidate in names)
            raise self._usage_error(command, f"option '{word}' is ambiguous; possibilities: {choices}")
        flag = self.by_name[names[0]]
        if equals and not flag.value:
            raise self._usage_error(command, f"option '--{flag.name}' doesn't allow an argument")
        if equals or not _needs_value(flag):
            return flag, value if equals else None
        if (following := next(rest, None)) is None:
            raise self._usage_error(command, f"option '--{flag.name}' requires an argument")
        return flag, following

    def _parse_short(
        self, command: CommandInvocation, word: str, rest: Iterator[str]
    ) -> Iterator[tuple[F, str | None]]:
        for end, letter in enumerate(word[1:], 2):
            if letter not in self._by_short:
                raise self._usage_error(command, f"invalid option -- '{letter}'")
            flag = self._by_short[letter]
            if not flag.value:
                yield flag, None
                continue
            value = word[end:] or (next(rest, None) if _needs_value(flag) else None)
            if value is None and _needs_value(flag):
                raise self._usage_error(command, f"option requires an argument -- '{letter}'")
            yield flag, value
            return

    def _usage_error(self, command: CommandInvocation, text: str) -> CommandExit:
        command.print_error(f"{command.name}: {text}", f'Try "{command.name} --help" for more information')
        return CommandExit(self._error_status)


def _flag_syntax(flag: Flag) -> str:
    value = f"[={flag.value[1:]}" if flag.value.startswith("[") else flag.value and f"={flag.value}"
    return f"{f'-{flag.short},' if flag.short else '   '} --{flag.name}{value}"


def _needs_value(flag: Flag) -> bool:
    return bool(flag.value) and not flag.value.startswith("[")


def abbreviates(word: str, keyword: str, min_length: int) -> bool:
    """Return whether `word` is a prefix of the keyword, ignoring case as scontrol and sacctmgr do."""
    return len(word) >= min_length and keyword.lower().startswith(word.lower())


def full_keyword(word: str, keywords: Iterable[K], min_length: int) -> K | None:
    """Return the first keyword that `word` abbreviates with at least `min_length` letters."""
    return next((keyword for keyword in keywords if abbreviates(word, keyword, min_length)), None)
