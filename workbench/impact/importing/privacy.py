"""Hides the secrets in a request, and replaces the names in an export for --anonymize."""

import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from msgspec.structs import replace

from workbench.commands.submit.input_variables import INPUT_VARIABLES
from workbench.impact.importing.submit_line import (
    PATH_OPTIONS,
    CommandLine,
    TypedOption,
    long_option,
    names_node_file,
    split_words,
)
from workbench.project.settings import User
from workbench.slurm.releases import Release
from workbench.trace.redaction.file_regions import editable_regions
from workbench.trace.redaction.secret_patterns import in_settings
from workbench.util.text import decode_text_file, split_commas

HIDDEN = "REDACTED"
_PRIVATE_KEY = re.compile(r"(?<=PRIVATE KEY-----).*?(?=-----END)", re.DOTALL)
_SYSTEM_USERS = ("root", "slurm", "nobody")
_SYSTEM_PATHS = ("/dev/null", "none")
_TEXT_OPTIONS = {
    "job-name": "job", "comment": "comment", "extra": "extra", "container-id": "container", "wckey": "wckey",
}  # fmt: skip
_FILE_OPTIONS = (*PATH_OPTIONS, "bcast", "bcast-exclude", "pty", "nodefile", "bbf", "export-file")
_VARIABLE = re.compile(r"(?<![\w.:])\w+")
_PIECE = re.compile(r"[^\W_]+|.", re.DOTALL)  # A run of letters and digits, or any other character.


@lru_cache(maxsize=20_000)
def _secrets_in_line(line: str) -> tuple[str, ...]:
    """Most lines of a script or an environment occur in many jobs, so each is searched only once."""
    return tuple(match.value.decode(errors="ignore") for match in in_settings(b"", line.encode()))


class SecretHider:
    """Finds the passwords and tokens in the texts of one request, and hides them in all of its texts.

    `public` has the names that the project contains anyway. A password that equals one of them stays
    readable, because hiding it would also change the job's partition or account.
    """

    def __init__(self, texts: Iterable[str], public: Iterable[str | None]) -> None:
        found: set[str] = set()
        for text in texts:
            found.update(_PRIVATE_KEY.findall(text))
            for line in text.replace("\r", "\n").replace("\\\n", " ").split("\n"):
                found.update(_secrets_in_line(line))
        self.secrets = sorted(found - {"", *public}, key=lambda secret: (-len(secret), secret))

    def hide(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, HIDDEN)
        return text

    def command_line(self, line: CommandLine) -> CommandLine:
        """Hide the secrets in values and operands. The names of the command and its options stay."""
        options = (_with_value(option, self.hide(option.value or "")) for option in line.options)
        return CommandLine(line.command, tuple(options), tuple(map(self.hide, line.operands)))


def _with_value(option: TypedOption, value: str) -> TypedOption:
    return option if option.value in (None, value) else long_option(option.name, value)


def _without_passwords(line: str) -> str:
    """Hide the secrets in a line of a configuration file. Text that only looks random may be a name."""
    if line.lstrip().lower().startswith("licenses="):  # A count can follow a name such as `abaqus_token`.
        return line
    for match in in_settings(b"", line.encode()):
        if not match.is_guess:
            line = line.replace(match.value.decode(errors="ignore"), HIDDEN)
    return line


class Anonymizer:
    """Gives each user, path and job name a numbered replacement that is the same wherever it occurs.

    Text that cannot be anonymized reliably is removed: the commands in a script, the arguments of a program,
    and the environment variables that are not options.
    """

    def __init__(self, users: Iterable[str], release: Release) -> None:
        self._release = release
        self._replacements: dict[str, dict[str, str]] = {}
        self._users = {name: self._replace("user", name) for name in users if name not in _SYSTEM_USERS}
        self._max_pieces = max((len(_PIECE.findall(name)) for name in self._users), default=1)

    def _replace(self, kind: str, text: str) -> str:
        known = self._replacements.setdefault(kind, {})
        return known.setdefault(text, f"{kind}{len(known) + 1}")

    def names_in(self, text: str) -> str:
        """Replace each user name in a text, also where it is a part of a name such as `alice_lab`."""
        pieces, result, start = _PIECE.findall(text), list[str](), 0
        while start < len(pieces):
            ends = range(min(start + self._max_pieces, len(pieces)), start, -1)
            end = next((end for end in ends if "".join(pieces[start:end]) in self._users), start + 1)
            name = "".join(pieces[start:end])
            result.append(self._users.get(name, name))
            start = end
        return "".join(result)

    def user(self, user: User) -> User:
        return replace(user, name=self.names_in(user.name), groups=tuple(map(self.names_in, user.groups)))

    def file(self, name: str, data: bytes) -> bytes:
        """Replace the user names in a file, and hide its passwords unless it is Lua code.

        In Lua code, a field such as `slurm.log_user` keeps its name.
        """
        text = decode_text_file(data)
        if not name.endswith(".lua"):
            return self.names_in("\n".join(map(_without_passwords, text.split("\n")))).encode()
        data, position, parts = text.encode(), 0, list[str]()
        for region in editable_regions("lua", data):
            parts += (
                self._names_in_code(data[position : region.start]),
                self.names_in(data[region.start : region.end].decode()),
            )
            position = region.end
        return "".join([*parts, self._names_in_code(data[position:])]).encode()

    def _names_in_code(self, code: bytes) -> str:
        return _VARIABLE.sub(lambda found: self._users.get(found[0], found[0]), code.decode())

    def path(self, path: str) -> str:
        if path in _SYSTEM_PATHS:
            return path
        parts = (
            part if part in ("", ".", "..", "home") else self._users.get(part) or self._replace("path", part)
            for part in path.split("/")
        )
        return "/".join(parts)

    def command_line(self, line: CommandLine) -> CommandLine:
        operands = tuple(map(self.path, line.operands[:1]))
        return CommandLine(line.command, tuple(map(self._option, line.options)), operands)

    def script(self, script: str) -> str:
        """Return a script that has only the #SBATCH lines of the original."""
        lines = ["#!/bin/sh"]
        for line in script.split("\n"):
            if line.strip() and not line.lstrip().startswith("#"):
                break
            if line.startswith("#SBATCH"):
                with suppress(ValueError):
                    lines.append(self._directive(shlex.split(line.removeprefix("#SBATCH"), comments=True)))
        return "\n".join([*lines, "true", ""])

    def _directive(self, words: list[str]) -> str:
        separator = words[:1] if words and words[0].lower() in ("hetjob", "packjob") else []
        options = split_words("sbatch", words[len(separator) :], self._release).options
        typed = (word for option in options if option.name for word in self._option(option).words)
        return f"#SBATCH {shlex.join([*separator, *typed])}"

    def environment(self, variables: dict[str, str]) -> dict[str, str]:
        options = INPUT_VARIABLES["sbatch"]
        return {
            name: self._value(options[name], value) for name, value in variables.items() if name in options
        }

    def _option(self, option: TypedOption) -> TypedOption:
        return _with_value(option, self._value(option.name, option.value)) if option.value else option

    def _value(self, option: str, value: str) -> str:
        if option in _TEXT_OPTIONS:
            return self._replace(_TEXT_OPTIONS[option], value)
        if option in _FILE_OPTIONS or names_node_file(option, value):
            return self.path(value)
        match option:
            case "wrap":
                return "true"
            case "mail-user":
                return f"{self._replace('mail', value)}@example.org"
            case "export":
                return next((item for item in split_commas(value) if item.upper() in ("ALL", "NIL")), "NONE")
            case "bb":
                return re.sub(r"/\S+", lambda path: self.path(path[0]), self.names_in(value))
        return self.names_in(value)
