"""Finds the secrets in a trace, and assigns a placeholder to each."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate

from msgspec import Struct

from workbench.trace import events as ev
from workbench.trace.model import Trace
from workbench.trace.redaction import secret_patterns as rules
from workbench.trace.redaction.file_regions import Syntax, editable_regions
from workbench.trace.redaction.run_names import RunNames
from workbench.trace.redaction.secret_encodings import SecretReplacer, decode_base64
from workbench.trace.redaction.secret_patterns import SecretMatch
from workbench.trace.redaction.text_fields import TextInventory, as_bytes

PLACEHOLDER = re.compile(rb"REDACTED(\d{1,9})x*")
_ELLIPSIS = "…".encode()
_EVENT_TITLES: dict[type, str] = {
    ev.Logged: "the log",
    ev.Printed: "a script's output",
    ev.CommandStarted: "a command",
    ev.CommandEnded: "a command's output",
    ev.CallStarted: "a call's arguments",
    ev.CallEnded: "a call's results",
    ev.FileChanged: "a written file",
}
_Located = Iterator[tuple[SecretMatch, str]]  # Each match, with where it was found.


class Secret(Struct, frozen=True):
    """A value that may be a secret, with its placeholder, and why and where it was found."""

    value: bytes
    # It is alphanumeric and as long as the value, so that a replayed script handles it in the same way.
    placeholder: str
    why: str
    where: str = ""  # It is empty for a value that the user marked.
    is_name: bool = False  # The run depends on this name, so it is hidden only if the user asks for that.

    @property
    def label(self) -> str:
        """The placeholder without its padding, such as "REDACTED1"."""
        return self.placeholder.rstrip("x")

    @property
    def origin(self) -> str:
        return f"{self.why}, in {self.where}" if self.where else self.why


class SecretSearch:
    """The values in a trace that may be secrets."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.texts = TextInventory(trace)
        self._found: dict[bytes, tuple[str, str]] = {}
        self._names_found: dict[bytes, tuple[str, str]] = {}
        self._all_text = b"\n".join(map(as_bytes, self.texts.counts))
        self._add(self._in_sources())
        self._add(found for found in self._in_events() if not self.names.is_parsed_word(found[0]))

    @cached_property
    def names(self) -> RunNames:
        return RunNames(self.trace, self.texts.sources.values())

    def secrets(self, marked: Iterable[str] = ()) -> list[Secret]:
        """Return the values in a stable order. The `marked` ones come last, so adding one renumbers none."""
        found = self._found | self._names_found
        names = set(self._names_found)
        for value in map(as_bytes, filter(None, marked)):
            found.setdefault(value, ("marked by you", ""))
            names.discard(value)
        first = max(map(int, PLACEHOLDER.findall(self._all_text)), default=0) + 1
        return [
            Secret(value, f"REDACTED{number}".ljust(min(len(value), 4096), "x"), why, where, value in names)
            for number, (value, (why, where)) in enumerate(found.items(), first)
        ]

    def _add(self, matches: _Located) -> None:
        for match, where in matches:
            # Text around a secret that is already known is a further secret only if it looks like one.
            pieces = PLACEHOLDER.split(match.value)[::2]
            for value in filter(rules.looks_like_credential, pieces) if len(pieces) > 1 else pieces:
                if value not in self._found:
                    found = self._names_found if self.names.is_name(value) else self._found
                    found.setdefault(value, (match.why, where))
        for value in _copies(self._found):
            del self._found[value]

    def _in_sources(self) -> _Located:
        for source in self.texts.sources.values():
            for match in _in_source(as_bytes(source.name), source.syntax, source.content):
                yield match, source.place(match.offset)

    def _in_events(self) -> _Located:
        """Search the other texts. The known secrets are replaced first, so that none is found in part."""
        texts = self.texts
        replacer = SecretReplacer({value: b"REDACTED0".ljust(len(value), b"x") for value in self._found})
        for path, content in texts.written_files:
            for match in rules.in_settings(as_bytes(path), replacer.replace(content)):
                yield match, "a written file"
        for name, text in texts.strings:
            if any(rules.in_snapshot(as_bytes(name), as_bytes(text))):
                for match in rules.in_snapshot(as_bytes(name), replacer.replace(as_bytes(text))):
                    yield match, self._origin(text)
        searched = {*texts.sources, *(content for _, content in texts.written_files)}
        others = [text for text in texts.counts if text not in searched]
        replaced = [replacer.replace(as_bytes(text)) for text in others]
        ends = list(accumulate(len(text) + 1 for text in replaced))
        for match in rules.in_text(b"\n".join(replaced)):
            yield match, self._origin(others[bisect_right(ends, match.offset)])

    def _origin(self, text: str | bytes) -> str:
        position = self.texts.first_event[text]
        if position is None:
            return "the note" if text == self.trace.header.note else "the project or its findings"
        title = _EVENT_TITLES.get(type(self.trace.events[position]), "the run")
        return f"{title} (event {position + 1:,})"


def _in_source(name: bytes, syntax: Syntax, content: bytes) -> rules.SecretMatches:
    if syntax not in ("lua", "yaml"):
        yield from rules.in_settings(name, content)
        return
    for region in editable_regions(syntax, content):
        text = region.text(content)
        if len(text) < 4:
            continue
        if region.is_lua:
            matches = [*_in_source(name, "lua", text)]
        elif region.is_comment:
            matches = [*rules.in_text(text)]
        elif syntax == "lua":
            code = content[max(region.start - 160, 0) : region.start]
            matches = [*rules.in_lua_literal(re.sub(rb"""(["']|\[=*\[)\Z""", b"", code), text)]
            matches += rules.in_text(text)
        elif region.key.startswith(b"/") or b"\n" in text.strip():  # The content of a stub file.
            matches = [*rules.in_settings(region.key, text)]
        else:
            matches = [*rules.under_key(region.key, text, 0), *rules.in_text(text)]
        yield from (match._replace(offset=region.start + match.offset) for match in matches)


def _copies(values: Collection[bytes]) -> list[bytes]:
    """Return the hex, base64 and truncated copies of a secret, which must share its placeholder."""
    replacer = SecretReplacer({value: b"?" for value in values if _ELLIPSIS not in value})

    def is_copy(value: bytes) -> bool:
        if _ELLIPSIS in value:
            return replacer.replace(value).startswith(b"?")
        plain = decode_base64(value)
        with suppress(ValueError):
            plain = bytes.fromhex(value.decode())
        return bool(replacer.values_in(plain))

    return list(filter(is_copy, values))
