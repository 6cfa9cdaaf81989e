"""Redacts a complete trace, so that a secret that is recognised late is also hidden in earlier events."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct, structs

from workbench.trace.model import Trace
from workbench.trace.redaction.secret_encodings import SecretReplacer
from workbench.trace.redaction.secrets import Secret, find_secrets
from workbench.trace.redaction.text_fields import TextInventory, as_bytes, rewrite_texts

# Compressed files, such as an older trace in the project, cannot be searched for secrets and are emptied.
_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


class RedactionPreview(Struct, frozen=True):
    """What an export would hide and include."""

    hidden: list[tuple[Secret, int]]  # Each secret, with its number of occurrences.
    files: list[tuple[str, int]]  # The project's files that are included, with their sizes.
    events: int


def redact(trace: Trace, secrets: Sequence[Secret] | None = None) -> Trace:
    """Return the trace with placeholders for its secrets. By default, `find_secrets` supplies them."""
    secrets = find_secrets(trace) if secrets is None else secrets
    archives = {content for content in trace.header.setup.files.values() if content.startswith(_ARCHIVES)}
    replacer = _replacer(secrets)

    def hide(text: str | bytes) -> str | bytes:
        data = as_bytes(text)
        new = b"" if data in archives else replacer.replace(data)
        return text if new == data else new if isinstance(text, bytes) else new.decode("utf-8", "replace")

    result = rewrite_texts(trace, hide) if secrets or archives else trace
    if result.header == trace.header and result.events == trace.events:
        return result  # Nothing was hidden, so a replay must match in full.
    return structs.replace(result, header=structs.replace(result.header, redacted=True))


def preview(trace: Trace, secrets: Sequence[Secret]) -> RedactionPreview:
    replacer = _replacer(secrets)
    counts: Counter[bytes] = Counter()
    for text, times in TextInventory(trace).counts.items() if secrets else ():
        for value in replacer.values_in(as_bytes(text)):
            counts[value] += times
    files = trace.header.setup.files
    included = [(name, len(content)) for name, content in files.items() if not content.startswith(_ARCHIVES)]
    return RedactionPreview(
        [(secret, counts[secret.value]) for secret in secrets], included, len(trace.events)
    )


def _replacer(secrets: Sequence[Secret]) -> SecretReplacer:
    return SecretReplacer({secret.value: secret.placeholder.encode() for secret in secrets})
