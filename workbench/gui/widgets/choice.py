"""One of the answers that a `QuickPick` offers."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple


class Choice(NamedTuple):
    title: str
    run: Callable[[], object]
    detail: str = ""
    tail: str = ""


def number_choice(title: str, use: Callable[[int], object]) -> Callable[[str], Choice | None]:
    def typed(text: str) -> Choice | None:
        return (
            Choice(title.format(text), partial(use, int(text)))
            if text.isdecimal() and len(text) < 10
            else None
        )

    return typed
