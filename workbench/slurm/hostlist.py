"""Converts host lists such as `n[1-3,7],login` to names and back. Order and duplicates are kept."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, product
from math import prod

from msgspec import Struct

from workbench.util.input_limits import MAX_HOST_NAME, MAX_HOSTS_IN_LIST, MAX_NODES, InputTooLarge

_SEPARATORS = ", \t\n"
_GROUP = re.compile(r"\[([^\[\]]*)\]")
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")
_NUMBER = re.compile(r"([0-9]{1,18})")
_DIGITS = "0123456789"


class BadHostlist(ValueError):
    """A host list is invalid. `log` is the error line that Slurm logs for it, if there is one."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class TooManyHosts(BadHostlist):
    """A host list expands to more hosts than the limit allows."""


class _Range(Struct):
    """Host names with the same prefix and consecutive numbers. A name without a number has width 0."""

    prefix: str
    low: int
    high: int
    width: int

    def number(self, value: int) -> str:
        return str(value).zfill(self.width) if self.width else ""

    def __len__(self) -> int:
        return self.high - self.low + 1

    def __str__(self) -> str:
        first = self.number(self.low)
        return first if self.low == self.high else f"{first}-{self.number(self.high)}"


def expand(text: str) -> list[str]:
    names: list[str] = []
    for word in _split_items(text):
        parts = _GROUP.split(word)
        groups = [[_read_range(item) for item in body.split(",")] for body in parts[1::2]]
        if len(names) + prod(sum(map(len, ranges)) for ranges in groups) > MAX_HOSTS_IN_LIST:
            raise TooManyHosts(f"it contains more than {MAX_HOSTS_IN_LIST:,} hosts")
        if sum(map(len, parts[::2])) + len(groups) > MAX_HOST_NAME:
            raise BadHostlist(f"a name is longer than {MAX_HOST_NAME} characters")
        if "[" in parts[-1]:
            raise BadHostlist("a `[` is not closed")
        names += _expand_groups(parts[::2], groups) if groups else [word]
    return names


def expand_in_file(text: str, file: str, line: int) -> list[str]:
    """Expand a host list from a file. Raises InputTooLarge if it is too long, or BadHostlist if malformed."""
    try:
        return expand(text)
    except TooManyHosts as error:
        message = f"The host list `{text[:80]}` is too large: {error}."
        raise InputTooLarge(message, file, line, f"The limit is {MAX_NODES:,} nodes.") from None


def compress(names: Iterable[str]) -> str:
    lists = []
    for (prefix, numbered), group in groupby(
        _ranges(names), lambda host_range: (host_range.prefix, host_range.width > 0)
    ):
        ranges = list(group)
        if not numbered:
            lists += [prefix] * len(ranges)
        elif len(ranges) == 1 and len(ranges[0]) == 1:
            lists.append(f"{prefix}{ranges[0]}")
        else:
            lists.append(f"{prefix}[{','.join(map(str, ranges))}]")
    return ",".join(lists)


def node_sort_key(name: str) -> tuple[list[str | int], str]:
    """Return a sort key for the order of Slurm's node table, in which n2 comes before n10."""
    return [int(part) if index % 2 else part for index, part in enumerate(_NUMBER.split(name))], name


def sort_hosts(names: Iterable[str]) -> list[str]:
    """Sort names like `scontrol show hostlistsorted`, which groups numbers that have the same padding."""
    keyed = [
        (
            node_sort_key(host_range.prefix),
            host_range.width,
            value,
            host_range.prefix + host_range.number(value),
        )
        for host_range in _ranges(names)
        for value in range(host_range.low, host_range.high + 1)
    ]
    return [name for *_, name in sorted(keyed)]


def _split_items(text: str) -> Iterator[str]:
    start = depth = 0
    for index, character in enumerate(text):
        if character == "[":
            depth += 1
        elif character == "]":
            depth = max(depth - 1, 0)
        elif character in _SEPARATORS and not depth:
            if index > start:
                yield text[start:index]
            start = index + 1
    if start < len(text):
        yield text[start:]


def _read_range(text: str) -> _Range:
    found = _RANGE.fullmatch(text)
    if not found or int(found[1]) > int(found[2] or found[1]):
        raise BadHostlist(
            f"`{text}` is not a number or an ascending range", f"_parse_single_range: Invalid range: `{text}'"
        )
    host_range = _Range("", int(found[1]), int(found[2] or found[1]), len(found[1]))
    if len(host_range) > MAX_NODES:
        raise TooManyHosts(
            f"the range `{text}` has more than {MAX_NODES:,} hosts",
            f"_parse_single_range: Too many hosts in range `{text}'",
        )
    return host_range


def _expand_groups(texts: list[str], groups: list[list[_Range]]) -> list[str]:
    """Expand a name with bracket groups.

    The last group varies fastest, followed by the first, second, etc.
    """
    *outer, last = [
        [
            text + host_range.number(value)
            for host_range in ranges
            for value in range(host_range.low, host_range.high + 1)
        ]
        for text, ranges in zip(texts, groups, strict=False)
    ]
    heads = ["".join(reversed(pieces)) for pieces in product(*reversed(outer))]
    return [head + piece + texts[-1] for head in heads for piece in last]


def _ranges(names: Iterable[str]) -> list[_Range]:
    ranges: list[_Range] = []
    for name in names:
        prefix = name.rstrip(_DIGITS)
        digits = name[len(prefix) :]
        if not 0 < len(digits) <= 18:
            ranges.append(_Range(name, 0, 0, 0))
        elif ranges and (last := ranges[-1]).prefix == prefix and last.number(last.high + 1) == digits:
            last.high += 1
        else:
            ranges.append(_Range(prefix, int(digits), int(digits), len(digits)))
    return ranges
