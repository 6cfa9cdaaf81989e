"""Text files as people save them."""

from collections.abc import Iterable


def decode(data: bytes) -> str:
    """Without a byte order mark, and with plain line ends. A byte that is not UTF-8 becomes U+FFFD."""
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")


def suggest(word: str, choices: Iterable[str]) -> str:
    """The fix for a word that is none of `choices`."""
    from difflib import get_close_matches

    known = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower()[:100], known, 1):
        return f"Did you mean `{known[close[0]]}`?"
    return f"Use one of: {', '.join(known.values())}." if 0 < len(known) <= 20 else ""
