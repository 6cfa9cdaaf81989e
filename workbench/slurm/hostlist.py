"""Slurm's host lists: `n[1-3,7],login` to names and back. Order and duplicates are kept."""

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
    """`log` is the error line that Slurm writes ahead of its refusal, where it has one."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class TooManyHosts(BadHostlist):
    pass


class _Run(Struct):
    """Names with one prefix and consecutive numbers. A name without a number has width 0."""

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
    for word in _words(text):
        parts = _GROUP.split(word)
        groups = [[_read_range(item) for item in body.split(",")] for body in parts[1::2]]
        if len(names) + prod(sum(map(len, runs)) for runs in groups) > MAX_HOSTS_IN_LIST:
            raise TooManyHosts(f"it names more than {MAX_HOSTS_IN_LIST:,} hosts")
        if sum(map(len, parts[::2])) + len(groups) > MAX_HOST_NAME:
            raise BadHostlist(f"a name is longer than {MAX_HOST_NAME} characters")
        if "[" in parts[-1]:
            raise BadHostlist("a `[` is not closed")
        names += _combine(parts[::2], groups) if groups else [word]
    return names


def expand_in_file(text: str, file: str, line: int) -> list[str]:
    """For a list in a file. One that is merely malformed still raises BadHostlist."""
    try:
        return expand(text)
    except TooManyHosts as error:
        message = f"The host list `{text[:80]}` is too large: {error}."
        raise InputTooLarge(message, file, line, f"A cluster may have up to {MAX_NODES:,} nodes.") from None


def compress(names: Iterable[str]) -> str:
    lists = []
    for (prefix, numbered), group in groupby(_runs(names), lambda run: (run.prefix, run.width > 0)):
        runs = list(group)
        if not numbered:
            lists += [prefix] * len(runs)
        elif len(runs) == 1 and len(runs[0]) == 1:
            lists.append(f"{prefix}{runs[0]}")
        else:
            lists.append(f"{prefix}[{','.join(map(str, runs))}]")
    return ",".join(lists)


def node_sort_key(name: str) -> tuple[list[str | int], str]:
    """The order of Slurm's node table: numbers count by value, so n2 precedes n10."""
    return [int(part) if index % 2 else part for index, part in enumerate(_NUMBER.split(name))], name


def sort_hosts(names: Iterable[str]) -> list[str]:
    """The order of `scontrol show hostlistsorted`, which keeps numbers of one padding together."""
    keyed = [
        (node_sort_key(run.prefix), run.width, value, run.prefix + run.number(value))
        for run in _runs(names)
        for value in range(run.low, run.high + 1)
    ]
    return [name for *_, name in sorted(keyed)]


def _words(text: str) -> Iterator[str]:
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


def _read_range(text: str) -> _Run:
    found = _RANGE.fullmatch(text)
    if not found or int(found[1]) > int(found[2] or found[1]):
        raise BadHostlist(f"`{text}` is not a rising range", f"_parse_single_range: Invalid range: `{text}'")
    run = _Run("", int(found[1]), int(found[2] or found[1]), len(found[1]))
    if len(run) > MAX_NODES:
        raise TooManyHosts(
            f"the range `{text}` has more than {MAX_NODES:,} hosts",
            f"_parse_single_range: Too many hosts in range `{text}'",
        )
    return run


def _combine(texts: list[str], groups: list[list[_Run]]) -> list[str]:
    """The last group varies fastest; of the others, the first does."""
    *outer, last = [
        [text + run.number(value) for run in runs for value in range(run.low, run.high + 1)]
        for text, runs in zip(texts, groups, strict=False)
    ]
    heads = ["".join(reversed(pieces)) for pieces in product(*reversed(outer))]
    return [head + piece + texts[-1] for head in heads for piece in last]


def _runs(names: Iterable[str]) -> list[_Run]:
    runs: list[_Run] = []
    for name in names:
        prefix = name.rstrip(_DIGITS)
        digits = name[len(prefix) :]
        if not 0 < len(digits) <= 18:
            runs.append(_Run(name, 0, 0, 0))
        elif runs and (last := runs[-1]).prefix == prefix and last.number(last.high + 1) == digits:
            last.high += 1
        else:
            runs.append(_Run(prefix, int(digits), int(digits), len(digits)))
    return runs
