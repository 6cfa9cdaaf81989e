"""Redacts a complete trace, so that a secret that is recognised late is also hidden in earlier events."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self, TypeVar

from msgspec import structs

from workbench.trace.model import Trace
from workbench.trace.redaction.file_regions import Syntax, editable_regions, fixed_parts, syntax_of
from workbench.trace.redaction.options import RedactionOptions
from workbench.trace.redaction.secret_encodings import SecretReplacer, TextEdit, apply_edits
from workbench.trace.redaction.secrets import Secret, SecretSearch
from workbench.trace.redaction.text_fields import as_bytes, rewrite_texts
from workbench.util.text import counted

T = TypeVar("T")
# Compressed files, such as an older trace in the project, cannot be searched for secrets and are emptied.
_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


class Redaction:
    """A trace, and the values that are hidden in it."""

    def __init__(self, search: SecretSearch, hidden: Sequence[Secret]) -> None:
        self.search, self.original, self.hidden = search, search.trace, hidden
        files = self.original.header.setup.files
        self.emptied_files = [name for name, content in files.items() if content.startswith(_ARCHIVES)]
        self._archives = {files[name] for name in self.emptied_files}
        self._replacer = SecretReplacer(
            {secret.value: secret.placeholder.encode() for secret in hidden},
            names=search.names.words if hidden else (),
            marked={secret.value for secret in hidden if not secret.where},
        )

    @classmethod
    def of(cls, trace: Trace, marked: Sequence[str] = (), kept: Sequence[str] = ()) -> Self:
        """Hide the secrets that are found and the `marked` values, except for the `kept` values."""
        search, readable = SecretSearch(trace), set(map(as_bytes, kept))
        secrets = search.secrets(marked)
        return cls(
            search, [secret for secret in secrets if not secret.is_name and secret.value not in readable]
        )

    @cached_property
    def trace(self) -> Trace:
        """The trace with placeholders for the hidden values."""
        trace = self.original
        result = rewrite_texts(trace, self._hide) if self.hidden or self._archives else trace
        if result.header == trace.header and result.events == trace.events:
            return result  # Nothing was hidden, so a replay must match in full.
        return structs.replace(result, header=structs.replace(result.header, redacted=True))

    @property
    def changes_inputs(self) -> bool:
        """Whether the project or the journal has changed, so that a replay may behave differently."""
        before, after = self.original, self.trace
        return after is not before and (
            after.header.setup != before.header.setup or after.journal() != before.journal()
        )

    @cached_property
    def occurrences(self) -> Counter[bytes]:
        """How often each hidden value occurs in the original trace."""
        counts: Counter[bytes] = Counter()
        for text, times in self.search.texts.counts.items() if self.hidden else ():
            for value in self._replacer.values_in(as_bytes(text)):
                counts[value] += times
        return counts

    def summary(self) -> str:
        """Return a clause such as "2 values were hidden". A marked value that never occurs is not counted."""
        count = sum(1 for secret in self.hidden if secret.where or self.occurrences[secret.value])
        return f"{counted(count, 'value')} {'was' if count == 1 else 'were'} hidden"

    def describe(self, secret: Secret) -> str:
        """Identify a value without revealing it or any other hidden value."""
        return f"{secret.label} ({self.hide_in_text(secret.origin)})"

    def warnings(self) -> list[str]:
        """Return a sentence for each value that stays readable because it is a name or part of the code."""
        hidden = {secret.value for secret in self.hidden}
        return self.code_warnings() + [
            f"The text in {self.hide_in_text(name.where)} ({self.hide_in_text(name.why)}) was not hidden, "
            "because it is also a name that the run depends on."
            for name in self.search.secrets()
            if name.is_name and name.value not in hidden
        ]

    def code_warnings(self) -> list[str]:
        """Return a sentence for each hidden value that is also a part of the code, where it must stay."""
        by_value = {secret.value: secret for secret in self.hidden}
        places: dict[bytes, str] = {}
        for source in self.search.texts.sources.values() if self.hidden else ():
            for offset, code in fixed_parts(source.syntax, source.content):
                for value in self._replacer.values_in(code):
                    places.setdefault(value, source.place(offset + max(code.find(value), 0)))
        return [
            f"{self.describe(by_value[value])} is still readable in {self.hide_in_text(place)}, "
            "because code and keys are never changed."
            for value, place in places.items()
        ]

    def hide_in_file(self, name: str, content: bytes) -> bytes:
        """Redact a file that is shared beside the trace."""
        return apply_edits(content, self._edits(syntax_of(name, content), content))

    def hide_in_record(self, record: T) -> T:
        """Redact a record, such as a finding, that is shared beside the trace."""
        return rewrite_texts(record, self._hide)

    def hide_in_text(self, text: str) -> str:
        return self._replacer.replace(as_bytes(text)).decode(errors="replace")

    def _hide(self, text: str | bytes) -> str | bytes:
        data = as_bytes(text)
        if data in self._archives:
            new = b""
        elif source := self.search.texts.sources.get(text):
            new = apply_edits(data, self._edits(source.syntax, data))
        else:
            new = self._replacer.replace(data)
        return text if new == data else new if isinstance(text, bytes) else new.decode("utf-8", "replace")

    def _edits(self, syntax: Syntax, content: bytes) -> Iterator[TextEdit]:
        for region in editable_regions(syntax, content):
            text = region.text(content)
            if edits := list(self._edits("lua", text) if region.is_lua else self._replacer.edits(text)):
                offsets = region.offsets(content)
                yield from (TextEdit(offsets[start], offsets[end], new) for start, end, new in edits)


def redact(trace: Trace, options: RedactionOptions) -> Redaction | None:
    """Return the redaction that the options ask for, or None if they turn it off."""
    return Redaction.of(trace, options.marked, options.kept) if options.enabled else None
