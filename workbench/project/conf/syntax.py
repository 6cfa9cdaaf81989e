"""Parses the syntax of Slurm's .conf files: `Key=value` pairs, comments, continued lines and includes."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from msgspec import Struct

from workbench.project.settings import PROJECT_ROOT, ConfigRejected
from workbench.project.templates import file_or_template
from workbench.util.input_limits import MAX_CONF_BYTES, MAX_INCLUDES, MIB, InputTooLarge
from workbench.util.problems import Problem, RuleId, Severity
from workbench.util.text import decode_text_file

PLACEHOLDER_MARK = "\0"  # This character replaces each placeholder of a template.
_PLACEHOLDER = re.compile(
    r"\{\{.{0,200}?\}\}|\{%.{0,200}?%\}|\{#.{0,200}?#\}|<%.{0,200}?%>|\$\{[^}]{0,200}\}|\$\([^)]{0,200}\)"
    r"|\$[A-Za-z_]\w*|@\w+@|%%\w+%%|\b__\w{1,80}__\b|<[A-Za-z][\w .-]{0,80}>|\{[A-Za-z_]\w{0,80}\}"
)
# The code of a template, such as the parameter list of an EPP file, can span several lines.
_MULTILINE_TAG = re.compile(
    r"^[ \t]*(?:<%(?:(?!<%).)*?%>|\{([%#])(?:(?!\{\1).)*?\1\})", re.DOTALL | re.MULTILINE
)
_WORD = re.compile(r'([\w.]+)\s*[-+*/]?=(?:\s*"([^"]*)"|(\S+)|\s+(?![\w.]+=)(\S+)|)|(\S+)', re.ASCII)
_MAX_NOTES = 500
_MAX_INCLUDE_DEPTH = 32
_COMMENT = re.compile(r"(?<!\\)#.*")
_INCLUDE = re.compile(r'\s*include\s+"?([^="\s][^"]*)"?', re.IGNORECASE)


class ConfPair(Struct, frozen=True):
    """A `Key=value` pair and its location. `spelling` is the key as it was written."""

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
    """A parsed .conf file.

    With placeholders or a missing include it is `incomplete`, and is never rejected.
    """

    def __init__(self, files: Mapping[str, bytes], name: str) -> None:
        self.name = name = file_or_template(name, files) or name
        self.lines: list[list[ConfPair]] = []
        self.notes: list[Problem] = []
        self.incomplete = False
        self.has_template_logic = False  # A line has only placeholders, such as `{% if x %}`.
        self._files = files
        self._includes = self._size = 0
        self._invalid_words: list[ConfPair] = []
        if name in files:
            self._read(name, (name,))
        for word in self._invalid_words:
            message = f"`{word.spelling[:80]}` is not a `Key=value` pair."
            fix = "Put quotes around a value with spaces, or start a comment with `#`."
            self.reject(word, message, fix, f"Parse error in file {self.path(word)} line {word.line}")

    @staticmethod
    def path(pair: ConfPair) -> str:
        return f"{PROJECT_ROOT}/{pair.file}"

    def note(
        self,
        pair: ConfPair,
        message: str,
        fix: str = "",
        rule: str = RuleId.NOT_MODELLED,
        severity: Severity = "note",
    ) -> None:
        if not self.note_limit_reached:
            self.notes.append(Problem(rule, message, pair.file, pair.line, fix, severity))

    @property
    def note_limit_reached(self) -> bool:
        return len(self.notes) >= _MAX_NOTES

    def reject(self, pair: ConfPair, message: str, fix: str, error: str) -> None:
        """Raise ConfigRejected with `error` as slurmctld's log line, or add a note if `incomplete`."""
        if not self.incomplete:
            fatal = ("fatal", "Unable to process configuration file")
            raise ConfigRejected(message, pair.file, pair.line, fix).with_log(("error", error), fatal)
        self.note(pair, f"{message} It is ignored, since the file has placeholders or missing includes.", fix)

    def _read(self, name: str, chain: tuple[str, ...]) -> None:
        self._size += len(self._files[name])
        if self._size > MAX_CONF_BYTES:
            raise InputTooLarge(
                f"With its includes, the file is larger than {MAX_CONF_BYTES // MIB} MiB.",
                self.name,
                fix="Shorten it with node ranges, such as `n[1-500]`.",
            )
        for number, text in _logical_lines(decode_text_file(self._files[name])):
            self.incomplete |= PLACEHOLDER_MARK in text
            self.has_template_logic |= set("".join(text.split())) == {PLACEHOLDER_MARK}
            if include := _INCLUDE.fullmatch(text):
                self._include(ConfPair("Include", include[1], name, number), chain)
                continue
            pairs = []
            for key, quoted, joined, spaced, word in _WORD.findall(text):
                if key:
                    pairs.append(ConfPair(key, quoted or joined or spaced, name, number))
                elif PLACEHOLDER_MARK not in text:
                    self._invalid_words.append(ConfPair(word, "", name, number))
                    break
            if pairs:
                self.lines.append(pairs)

    def _include(self, pair: ConfPair, chain: tuple[str, ...]) -> None:
        cluster = next((p.value for line in self.lines for p in line if p.key == "clustername"), "cluster")
        found = self._find_included_files(pair.value.replace("%c", cluster), pair.file)
        if not found:
            self.incomplete = True
            path = pair.value.replace(PLACEHOLDER_MARK, "…")
            message = f"The included file `{path}` is not in the project."
            self.note(pair, message, "Copy it into the project folder if it matters for your script.")
        for name in found:
            self._includes += 1
            if name in chain:
                raise ConfigRejected(
                    f"`{name}` includes itself.", pair.file, pair.line, "Remove this line."
                ).with_log(("fatal", "Unable to process configuration file"))
            if self._includes > MAX_INCLUDES or len(chain) > _MAX_INCLUDE_DEPTH:
                raise InputTooLarge(
                    f"The file has more than {MAX_INCLUDES:,} includes, or they are nested more than "
                    f"{_MAX_INCLUDE_DEPTH} levels deep.",
                    pair.file,
                    pair.line,
                    "Merge some of the files.",
                )
            self._read(name, (*chain, name))

    def _find_included_files(self, path: str, parent: str) -> list[str]:
        """Return the files that an Include matches. An absolute path is shortened until it matches."""
        parts = posixpath.normpath(posixpath.join(posixpath.dirname(parent), path)).split("/")
        for start in range(len(parts) if path.startswith("/") else 1):
            tail = "/".join(parts[start:])
            if file := file_or_template(tail, self._files):
                return [file]
            is_glob = "*" in tail and ("/" in tail or len(parts) == 1)
            if is_glob and (found := sorted(n for n in self._files if n != parent and fnmatchcase(n, tail))):
                return found
        return []


def _blank_lines_of_tag(tag: re.Match[str]) -> str:
    return PLACEHOLDER_MARK + "\n" * tag[0].count("\n") if "\n" in tag[0] else tag[0]


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    pending: list[str] = []
    text = _MULTILINE_TAG.sub(_blank_lines_of_tag, text.replace(PLACEHOLDER_MARK, "?"))
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = _COMMENT.sub("", _PLACEHOLDER.sub(PLACEHOLDER_MARK, line))
        line = line.replace("\\#", "#").replace("\xa0", " ").rstrip()
        pending.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if joined := "".join(pending):
                yield number - len(pending) + 1, joined
            pending = []
