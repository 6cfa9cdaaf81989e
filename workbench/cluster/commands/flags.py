"""Command lines, read as getopt_long reads them."""

from collections.abc import Iterator, Sequence
from typing import Generic, TypeVar

from workbench.cluster.commands.flag import Flag
from workbench.cluster.commands.invocation import SLURM_VERSION, Exit, Invocation

F = TypeVar("F", bound=Flag)
COMMON = (
    Flag("help", help="Show the options."),
    Flag("usage", help="Show the options."),
    Flag("version", "V", help="Show the version."),
)
# Going on without these would print another format, or pick too many jobs.
_NOT_TO_BE_PASSED_OVER = ("json", "yaml", "admin-comment", "notme", "wckey")


class FlagSet(Generic[F]):
    def __init__(self, flags: Sequence[F], usage: str, error_status: int = 1) -> None:
        self.by_name = {flag.name: flag for flag in flags}
        self.usage = usage
        self._by_short = {flag.short: flag for flag in flags if flag.short}
        self._error_status = error_status

    def split(
        self, call: Invocation, words: Sequence[str], mixed: bool = True
    ) -> tuple[list[tuple[F, str | None]], list[str]]:
        """The flags with their values, and the other words. Unless `mixed`, such a word ends the flags."""
        found: list[tuple[F, str | None]] = []
        others: list[str] = []
        rest = iter(words)
        for word in rest:
            if word == "--":
                break
            if word.startswith("--"):
                found.append(self._long(call, word, rest))
            elif word.startswith("-") and word != "-":
                found += self._shorts(call, word, rest)
            else:
                others.append(word)
                if not mixed:
                    break
        return found, [*others, *rest]

    def read(self, call: Invocation) -> tuple[dict[str, str], list[str]]:
        """For a command whose last use of a flag wins. A switch has an empty text."""
        found, others = self.split(call, call.words)
        for flag, _ in found:
            self.answer_common(call, flag.name)
            if flag.name in _NOT_TO_BE_PASSED_OVER:
                call.unavailable(f"--{flag.name}")
            if not flag.help:
                call.not_modelled(f"--{flag.name}")
        return {flag.name: value or "" for flag, value in found}, others

    def answer_common(self, call: Invocation, name: str) -> None:
        if name == "version":
            call.print(f"slurm {SLURM_VERSION}")
        elif name in ("help", "usage"):
            call.print(f"Usage: {call.name} {self.usage}", "")
            call.print(*(f"  {spelling(flag):34} {flag.help}" for flag in self.by_name.values() if flag.help))
        else:
            return
        raise Exit(0)

    def _long(self, call: Invocation, word: str, rest: Iterator[str]) -> tuple[F, str | None]:
        name, sign, value = word[2:].partition("=")
        names = [name] if name in self.by_name else [it for it in self.by_name if it.startswith(name)]
        if not names:
            raise self._misuse(call, f"unrecognized option '{word}'")
        if len({self.by_name[it].short or it for it in names}) > 1:
            choices = " ".join(f"'--{it}'" for it in names)
            raise self._misuse(call, f"option '{word}' is ambiguous; possibilities: {choices}")
        flag = self.by_name[names[0]]
        if sign and not flag.value:
            raise self._misuse(call, f"option '--{flag.name}' doesn't allow an argument")
        if sign or not _needs_value(flag):
            return flag, value if sign else None
        if (following := next(rest, None)) is None:
            raise self._misuse(call, f"option '--{flag.name}' requires an argument")
        return flag, following

    def _shorts(self, call: Invocation, word: str, rest: Iterator[str]) -> Iterator[tuple[F, str | None]]:
        for end, letter in enumerate(word[1:], 2):
            if letter not in self._by_short:
                raise self._misuse(call, f"invalid option -- '{letter}'")
            flag = self._by_short[letter]
            if not flag.value:
                yield flag, None
                continue
            value = word[end:] or (next(rest, None) if _needs_value(flag) else None)
            if value is None and _needs_value(flag):
                raise self._misuse(call, f"option requires an argument -- '{letter}'")
            yield flag, value
            return

    def _misuse(self, call: Invocation, text: str) -> Exit:
        call.complain(f"{call.name}: {text}", f'Try "{call.name} --help" for more information')
        return Exit(self._error_status)


def spelling(flag: Flag) -> str:
    value = f"[={flag.value[1:]}" if flag.value.startswith("[") else flag.value and f"={flag.value}"
    return f"{f'-{flag.short},' if flag.short else '   '} --{flag.name}{value}"


def _needs_value(flag: Flag) -> bool:
    return bool(flag.value) and not flag.value.startswith("[")


def stands_for(word: str, keyword: str, shortest: int) -> bool:
    """scontrol and sacctmgr take the start of a keyword, in any case."""
    return len(word) >= shortest and keyword.lower().startswith(word.lower())


def listed(text: str | None) -> list[str]:
    return [item for item in (text or "").split(",") if item]
