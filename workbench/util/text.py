"""Helpers that decode, escape, shorten and compare text."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches

# A `cutoff` for `closest_match` that accepts only likely typing mistakes.
STRICT_CUTOFF = 0.8
# Control characters except tab and line feed, and characters that reorder or break a line.
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def decode_text_file(data: bytes) -> str:
    """Decode UTF-8, drop a byte order mark and convert line ends to LF. Invalid bytes become U+FFFD."""
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")


def escape_invalid_utf8(value: str | bytes | bytearray) -> str:
    """Return text that can be stored and shown, with \\xNN for each byte that is not valid UTF-8."""
    data = value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value
    return data.decode("utf-8", "backslashreplace")


def escape_controls(text: str) -> str:
    """Replace control characters with escapes, so that a script's text cannot control a terminal."""
    if text.isprintable() or text.replace("\n", "").isprintable():
        return text
    return re.sub(_CONTROL, lambda match: _control_escape(ord(match[0])), text)


def _control_escape(code_point: int) -> str:
    if 0xDC80 <= code_point <= 0xDCFF:  # This stands for a byte that was not valid UTF-8.
        code_point -= 0xDC00
    return f"\\x{code_point:02x}" if code_point < 0x100 else f"\\u{code_point:04x}"


def one_line(text: str, width: int | None = None) -> str:
    """Escape control characters, line feeds and tabs, and shorten the result to `width` characters."""
    line = escape_controls(text).replace("\n", "\\n").replace("\t", "\\t")
    return line if width is None or len(line) <= width else line[: width - 1] + "…"


def yaml_quoted(text: str) -> str:
    """Return the text as a double-quoted YAML scalar on one line."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"{}"'.format("".join(char if char.isprintable() else _yaml_escape(char) for char in escaped))


def _yaml_escape(character: str) -> str:
    code_point = 0xFFFD if "\ud800" <= character <= "\udfff" else ord(character)
    return f"\\u{code_point:04x}" if code_point <= 0xFFFF else f"\\U{code_point:08x}"


def counted(number: int, noun: str) -> str:
    """Return the number with the noun in the singular or plural, such as "1 job" or "1,200 jobs"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def join_truncated(names: Iterable[str], limit: int = 12) -> str:
    """Join the first `limit` names with commas, and add an ellipsis if there are more."""
    all_names = list(names)
    return ", ".join(all_names[:limit]) + (", …" if len(all_names) > limit else "")


def split_commas(text: str | None) -> list[str]:
    """Split a comma-separated list, and drop its empty items."""
    return [item for item in (text or "").split(",") if item]


def closest_match(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the choice that is most similar to `word`, ignoring case, or None if none reaches `cutoff`."""
    by_lower = {choice.lower(): choice for choice in sorted(choices)}
    matches = get_close_matches(word.lower()[:100], by_lower, n=1, cutoff=cutoff)
    return by_lower[matches[0]] if matches else None


def suggest_choice(word: str, choices: Collection[str]) -> str:
    """Return the advice for a word that is not one of `choices`: the closest one, or else a short list."""
    if close := closest_match(word, choices):
        return f"Did you mean `{close}`?"
    return f"Use one of: {', '.join(choices)}." if 0 < len(choices) <= 20 else ""
