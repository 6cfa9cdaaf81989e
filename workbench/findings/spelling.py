"""The existing name that was probably meant."""

from collections.abc import Iterable
from difflib import get_close_matches

CLOSE = 0.8
SOMEWHAT_CLOSE = 0.6


def nearest(name: str, names: Iterable[str], cutoff: float = SOMEWHAT_CLOSE) -> str | None:
    by_lower = {known.lower(): known for known in sorted(names)}
    matches = get_close_matches(name.lower(), by_lower, 1, cutoff)
    return by_lower[matches[0]] if matches else None


def listed(names: Iterable[str], limit: int = 12) -> str:
    every = list(names)
    return ", ".join(every[:limit]) + (", …" if len(every) > limit else "")
