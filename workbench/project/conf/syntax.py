"""The syntax that slurm.conf and its siblings share: pairs, comments, continuations and includes."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from msgspec import Struct

from workbench.project.settings import PROJECT_ROOT, ConfigRejected
from workbench.util.input_limits import MAX_CONF_BYTES, MAX_INCLUDES, MIB, InputTooLarge
from workbench.util.problems import Problem, RuleId, Severity
from workbench.util.text import decode_text_file

PLACEHOLDER_MARK = "\0"  # Stands where a template had a placeholder.
_PLACEHOLDER = re.compile(
    r"\{\{.{0,200}?\}\}|\{%.{0,200}?%\}|\{#.{0,200}?#\}|<%.{0,200}?%>|\$\{[^}]{0,200}\}|\$\([^)]{0,200}\)"
    r"|\$[A-Za-z_]\w*|@\w+@|%%\w+%%|\b__\w{1,80}__\b|<[A-Za-z][\w .-]{0,80}>|\{[A-Za-z_]\w{0,80}\}"
)
_WORD = re.compile(r'([\w.]+)\s*[-+*/]?=(?:\s*"([^"]*)"|(\S+)|\s+(?![\w.]+=)(\S+)|)|(\S+)', re.ASCII)
_MOST_NOTES = 500
_COMMENT = re.compile(r"(?<!\\)#.*")
_INCLUDE = re.compile(r'\s*include\s+"?([^="\s][^"]*)"?', re.IGNORECASE)


class ConfPair(Struct, frozen=True):
    spelling: str
    value: str
    file: str
    line: int

    @property
    def key(self) -> str:
        return self.spelling.lower()

    def __str__(self) -> str:
        return f"{self.spelling}={self.value[:80].replace(PLACEHOLDER_MARK, '…')}"


class ConfFile:
    """A file and what it includes. One that is a template, or lacks an include, is never refused."""

    def __init__(self, files: Mapping[str, bytes], name: str) -> None:
        self.name = name
        self.lines: list[list[ConfPair]] = []
        self.notes: list[Problem] = []
        self.incomplete = False
        self._files = files
        self._includes = self._size = 0
        self._strays: list[ConfPair] = []
        if name in files:
            self._read(name, (name,))
        for stray in self._strays:
            message = f"`{stray.spelling[:80]}` is not a `Key=value` pair."
            fix = "Put quotes around a value with spaces, or `#` before a comment."
            self.reject(stray, message, fix, f"Parse error in file {self.path(stray)} line {stray.line}")

    @staticmethod
    def path(pair: ConfPair) -> str:
        return f"{PROJECT_ROOT}/{pair.file}"

    def note(
        self,
        at: ConfPair,
        message: str,
        fix: str = "",
        rule: str = RuleId.NOT_MODELLED,
        severity: Severity = "note",
    ) -> None:
        if not self.has_enough_notes:
            self.notes.append(Problem(rule, message, at.file, at.line, fix, severity))

    @property
    def has_enough_notes(self) -> bool:
        return len(self.notes) >= _MOST_NOTES

    def reject(self, at: ConfPair, message: str, fix: str, error: str) -> None:
        """`error` is what slurmctld logs before it gives up. Returns if the file is incomplete."""
        if not self.incomplete:
            fatal = ("fatal", "Unable to process configuration file")
            raise ConfigRejected(message, at.file, at.line, fix).with_log(("error", error), fatal)
        self.note(at, f"{message} It is left out.", fix)

    def _read(self, name: str, chain: tuple[str, ...]) -> None:
        self._size += len(self._files[name])
        if self._size > MAX_CONF_BYTES:
            raise InputTooLarge(
                f"With its includes, the file is larger than {MAX_CONF_BYTES // MIB} MiB.",
                self.name,
                fix="Name nodes by ranges, such as `n[1-500]`.",
            )
        for number, text in _logical_lines(decode_text_file(self._files[name])):
            self.incomplete |= PLACEHOLDER_MARK in text
            if include := _INCLUDE.fullmatch(text):
                self._include(ConfPair("Include", include[1], name, number), chain)
                continue
            pairs = []
            for key, quoted, joined, spaced, stray in _WORD.findall(text):
                if key:
                    pairs.append(ConfPair(key, quoted or joined or spaced, name, number))
                elif PLACEHOLDER_MARK not in text:
                    self._strays.append(ConfPair(stray, "", name, number))
                    break
            if pairs:
                self.lines.append(pairs)

    def _include(self, at: ConfPair, chain: tuple[str, ...]) -> None:
        cluster = next((p.value for line in self.lines for p in line if p.key == "clustername"), "cluster")
        found = self._find(at.value.replace("%c", cluster), at.file)
        if not found:
            self.incomplete = True
            message = f"The included file `{at.value.replace(PLACEHOLDER_MARK, '…')}` is not in the project."
            self.note(at, message, "Copy it into the project folder if it matters here.")
        for name in found:
            self._includes += 1
            if name in chain:
                raise ConfigRejected(
                    f"`{name}` includes itself.", at.file, at.line, "Remove this line."
                ).with_log(("fatal", "Unable to process configuration file"))
            if self._includes > MAX_INCLUDES or len(chain) > 32:
                raise InputTooLarge(
                    f"There are more than {MAX_INCLUDES:,} includes.",
                    at.file,
                    at.line,
                    "Join some of the files.",
                )
            self._read(name, (*chain, name))

    def _find(self, path: str, parent: str) -> list[str]:
        """An absolute path may be the site's own, so its ever shorter tails are tried."""
        parts = posixpath.normpath(posixpath.join(posixpath.dirname(parent), path)).split("/")
        for start in range(len(parts) if path.startswith("/") else 1):
            tail = "/".join(parts[start:])
            if tail in self._files:
                return [tail]
            is_glob = "*" in tail and ("/" in tail or len(parts) == 1)
            if is_glob and (found := sorted(n for n in self._files if n != parent and fnmatchcase(n, tail))):
                return found
        return []


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    pending: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = _COMMENT.sub("", _PLACEHOLDER.sub(PLACEHOLDER_MARK, line.replace(PLACEHOLDER_MARK, "?")))
        line = line.replace("\\#", "#").replace("\xa0", " ").rstrip()
        pending.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if joined := "".join(pending):
                yield number - len(pending) + 1, joined
            pending = []
