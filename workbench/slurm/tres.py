"""The syntax of TRES lists such as `cpu=2,gres/gpu:a100:1`, and of --tres-bind and --gpu-freq."""

import re
from collections.abc import Iterator

from msgspec import Struct

from workbench.slurm.releases import DEFAULT_RELEASE, Behaviour, Release

_COUNT = re.compile(r"([0-9]{1,19})(?:([kmgtp])(ib|b)?)?", re.IGNORECASE)
_BINDING = re.compile(
    r"gres/[^:]*:(?i:(verbose,)?((closest|none).*|(per_task|single):(?!-[1-9]).*"
    r"|map(_gpu)?:[0-9*,]*|mask(_gpu)?:[0-9a-fx*,]*))"
)
_FREQUENCY = re.compile(r"verbose|(memory=)?([0-9]+|low|medium|high|highm1)")


class InvalidTres(ValueError):
    """An item of a TRES list has invalid syntax."""


class TresItem(Struct, frozen=True):
    """One item of a TRES list. In `gres/gpu:a100:2`, the kind is `gres` and the name is `gpu`."""

    kind: str
    name: str
    type: str
    count: int


def _parse_count(text: str) -> int | None:
    if not (number := _COUNT.fullmatch(text)):
        return None
    base = 1000 if (number[3] or "").lower() == "b" else 1024
    return int(int(number[1]) * base ** " kmgtp".index((number[2] or " ").lower()))


def _parse_item(kind: str, text: str) -> TresItem:
    """Parse the part of an item that follows its kind."""
    spec, separator, tail = text.rpartition("=" if "=" in text else ":")
    count = _parse_count(tail)
    if count is None:
        if separator and (separator == "=" or not tail or ":" in spec):
            raise InvalidTres(text)
        spec, count = text, 1
    name, colon, item_type = spec.partition(":")
    if colon and kind.lower() != "gres":
        raise InvalidTres(text)
    return TresItem(kind, name, item_type, count)


def gres_prefix(release: Release) -> str:
    return "gres/" if release.has(Behaviour.GRES_PREFIX_HAS_SLASH) else "gres:"


def prepend_gres_prefix(text: str, release: Release) -> str:
    """Put the release's prefix in front of each item that lacks it, even if it has another release's."""
    prefix = gres_prefix(release)
    return ",".join(prefix + item.removeprefix(prefix) for item in text.split(","))


def _swap_separator(match: re.Match[str]) -> str:
    return match[1] + ("/" if match[2] == ":" else ":")


def tres_items(
    text: str | None, only_kind: str = "", release: Release = DEFAULT_RELEASE
) -> Iterator[TresItem]:
    """Yield the items of a TRES list whose count is not 0, or raise InvalidTres.

    Slurm skips an item that is a single word. It finds `only_kind` anywhere in an item.
    """
    if text and not release.has(Behaviour.GRES_PREFIX_HAS_SLASH):
        # Each release accepts only its own separator after the kind, so the two exchange their roles.
        text = re.sub("(gres|license)([:/])", _swap_separator, text)
    for item in (text or "").split(","):
        kind = only_kind or item.partition(next((mark for mark in "/:=" if mark in item), "/"))[0]
        rest = (item.partition(kind)[2] if kind else item).removeprefix("/")
        if rest and (parsed := _parse_item(kind, rest)).count:
            yield parsed


def is_valid_binding(text: str | None, release: Release) -> bool:
    implied = "" if release.has(Behaviour.GRES_PREFIX_HAS_SLASH) else "gres/"
    return all(_BINDING.fullmatch(implied + item) for item in (text or "").split("+") if item)


def is_valid_frequency(text: str | None) -> bool:
    items = (item.partition(":") for item in (text or "").split(";") if item)
    return all(
        name == "gpu" and values and all(map(_FREQUENCY.fullmatch, filter(None, values.split(","))))
        for name, _, values in items
    )
