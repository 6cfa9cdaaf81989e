"""Collects and highlights the files that the HTML report shows."""

from typing import NamedTuple

from workbench.reports import values
from workbench.trace.index import TraceIndex
from workbench.trace.records import NOW, CallRecord
from workbench.trace.redaction.secret_patterns import is_lua
from workbench.util.text import escape_controls

_MAX_SOURCE_BYTES = 2**19


class SourceVersion(NamedTuple):
    """One version of a project file."""

    title: str
    name: str
    content: bytes

    def highlighted_lines(self) -> list[list[tuple[str, str]]]:
        """Return each line as pairs of a colour role and a piece of text."""
        from pygments.lexers import get_lexer_by_name
        from pygments.token import Comment, Keyword, Name, Number, Operator, String, is_token_subtype

        text = escape_controls("\n".join(values.source_lines(self.content))).removesuffix("\n")
        if not is_lua(self.name):
            return [[("", line)] for line in text.split("\n")]
        roles = {Comment: "comment", String: "string", Number: "number", Name.Function: "function"}
        roles |= {Keyword: "keyword", Operator.Word: "keyword"}
        lines: list[list[tuple[str, str]]] = [[]]
        for _, token, piece in get_lexer_by_name("lua").get_tokens_unprocessed(text):
            role = next((role for family, role in roles.items() if is_token_subtype(token, family)), "")
            first, *others = piece.split("\n")
            lines[-1].append((role, first))
            lines += ([(role, other)] for other in others)
        return lines


class SourceVersions:
    """Every distinct version of the project's text files, with the Lua scripts first."""

    def __init__(self, index: TraceIndex) -> None:
        self.shown: list[SourceVersion] = []
        self.omitted: list[str] = []  # The titles of the files that are binary or too large.
        self._index = index
        self._numbers: dict[tuple[str, bytes | None], int] = {}
        for name, content in sorted(index.header.setup.files.items(), key=lambda file: not is_lua(file[0])):
            self._add(SourceVersion(name, name, content))
        for name, edits in index.edits.items():
            for edit in edits:
                self._add(SourceVersion(f"{name} from {values.clock(edit.time_us)}", name, edit.content))

    def number(self, file: str, call: CallRecord | None) -> int | None:
        """Return the position in `shown` of the version that a call ran, or else of the latest version."""
        content = self._index.source_of(call, file) if call else self._index.source(file, NOW)
        return self._numbers.get((file, content))

    def _add(self, version: SourceVersion) -> None:
        if len(version.content) > _MAX_SOURCE_BYTES or b"\0" in version.content:
            self.omitted.append(version.title)
        elif (version.name, version.content) not in self._numbers:
            self._numbers[version.name, version.content] = len(self.shown)
            self.shown.append(version)
