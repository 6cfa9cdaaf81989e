"""Hooks' names where there is little room."""

from functools import cache

from workbench.trace.index import TraceIndex

_PLACE_WORDS = ("controller", "node", "job")  # The lane says as much.


def short_hook_name(index: TraceIndex, plugin: str, hook: str) -> str:
    return _shorten(hook, tuple(name for kind, name in index.hooks if kind == plugin))


@cache
def _shorten(hook: str, siblings: tuple[str, ...]) -> str:
    """Without what all of a kind's hooks begin with, and without where it runs: "async prerun"."""
    words = hook.split("_")
    shared = max(
        count
        for count in range(len(words))
        if all(name.split("_")[:count] == words[:count] for name in siblings)
    )
    del words[: shared if siblings else 0]
    while len(words) > 1 and words[0] in _PLACE_WORDS:
        del words[0]
    return " ".join(words)
