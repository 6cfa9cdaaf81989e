"""Text files as people save them."""

from collections.abc import Collection, Iterable


def decode(data: bytes) -> str:
    """Without a byte order mark, and with plain line ends. A byte that is not UTF-8 becomes U+FFFD."""
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")


def in_quotes(text: str) -> str:
    """As a YAML scalar on one line."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"{}"'.format("".join(it if it.isprintable() else _escaped(it) for it in escaped))


def _escaped(character: str) -> str:
    point = 0xFFFD if "\ud800" <= character <= "\udfff" else ord(character)
    return f"\\u{point:04x}" if point <= 0xFFFF else f"\\U{point:08x}"


def nearest(word: str, choices: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    known = {choice.lower(): choice for choice in choices}
    return next((known[close] for close in get_close_matches(word.lower()[:100], known, 1)), None)


def suggest(word: str, choices: Collection[str]) -> str:
    """The fix for a word that is none of `choices`."""
    if close := nearest(word, choices):
        return f"Did you mean `{close}`?"
    return f"Use one of: {', '.join(choices)}." if 0 < len(choices) <= 20 else ""
