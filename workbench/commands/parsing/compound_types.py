"""The value types of job options whose value has several parts, such as `--signal=B:USR1@30`."""

import re
from itertools import chain

from workbench.commands.parsing.value_types import BadOptionValue, ValueType, read_count
from workbench.slurm import times
from workbench.slurm.linux import SIGNAL_NUMBERS
from workbench.util.text import split_commas

# Slurm knows only these signals by name.
_SIGNAL_NAMES = "HUP INT QUIT ABRT KILL ALRM TERM CHLD USR1 USR2 PIPE URG CONT STOP TSTP TTIN TTOU XCPU"
_SIGNALS = {name: SIGNAL_NUMBERS[f"SIG{name}"] for name in _SIGNAL_NAMES.split()}
_DEFAULT_WARNING_SECONDS = 60
_MAX_UINT16 = 0xFFFF
_GRES_FLAG_PAIRS = (
    ("disable-binding", "enforce-binding"),
    ("one-task-per-sharing", "multiple-tasks-per-sharing"),
)
_DISTRIBUTION = re.compile(r"arbitrary|(block|cyclic)(:(block|f?cyclic)){0,2}")


def _read_signal(text: str, _now: int) -> str:
    """Return the value of --signal in the form in which Slurm prints it."""
    found = re.fullmatch(r"(R?B?R?):?(?:([0-9]{1,5})|(?:SIG)?(\w+))(?:@([0-9]{0,5}))?", text.upper())
    if not found:
        raise BadOptionValue
    flags = "".join(flag for flag in "RB" if flag in found[1])
    number = int(found[2]) if found[2] else _SIGNALS.get(found[3], 0)
    seconds = _DEFAULT_WARNING_SECONDS if found[4] is None else int(found[4] or 0)
    if not 0 < number <= _MAX_UINT16 or seconds > _MAX_UINT16:
        raise BadOptionValue
    name = next((name for name, known in _SIGNALS.items() if known == number), str(number))
    return f"{flags and flags + ':'}{name}{'' if seconds == _DEFAULT_WARNING_SECONDS else f'@{seconds}'}"


def _read_switches(text: str, _now: int) -> tuple[int, int | None]:
    """Return the number of switches, and the number of seconds to wait for them."""
    count, separator, wait = text.partition("@")
    return read_count(count), times.parse_seconds(wait) if separator else None


def _show_switches(value: tuple[int, int | None]) -> str:
    count, wait = value
    if wait is None or wait == -1:
        return str(count)
    return f"{count}@{times.format_seconds(wait) if wait >= 0 else 'INVALID'}"


def _read_node_layout(text: str, _now: int) -> tuple[int | None, ...]:
    """Return the minimum numbers of sockets, cores and threads. None means any number."""
    parts = [*text.split(":"), "", ""][:3]
    for ordinal, part in zip(("first", "second", "third"), parts, strict=True):
        if not re.fullmatch(r"\*?|[0-9]{1,9}(-[0-9]{0,9})?", part):
            raise BadOptionValue(f'Invalid numeric value "{part}" for {ordinal} arg of -B.', fatal=True)
    return tuple(None if part in ("", "*") else int(part.partition("-")[0]) for part in parts)


def _read_distribution(text: str, _now: int) -> str:
    """Return the value of --distribution in the form in which Slurm prints it."""
    text = text.lower()
    if plane := re.fullmatch(r"plane=([1-9][0-9]{0,8})", text):
        return plane[0]
    if text.startswith("plane"):
        raise BadOptionValue("Invalid plane size or size not specified\nInvalid {} specification")
    if text in ("pack", "nopack"):
        return text
    method, comma, packing = text.partition(",")
    levels = [level for level in method.replace("hostfile", "arbitrary").split(":") if level]
    for index, level in enumerate(levels):
        if level == "*":
            levels[index] = ("block", "cyclic")[index] if index < 2 else levels[1]
    method = ":".join(levels)
    if not _DISTRIBUTION.fullmatch(method) or packing not in ("", "pack", "nopack"):
        raise BadOptionValue
    return f"{method}{comma if packing else ''}{packing}"


def _read_gres_flags(text: str, _now: int) -> str:
    flags = split_commas(text)
    for flag in flags:
        if flag.lower() not in chain(["allow-task-sharing"], *_GRES_FLAG_PAIRS):
            raise BadOptionValue(f"Invalid --gres-flags specification: {flag}")
    given = {flag.lower() for flag in flags}
    for first, second in _GRES_FLAG_PAIRS:
        if {first, second} <= given:
            raise BadOptionValue(f"Invalid --gres-flags combo: {first} and {second} are mutually exclusive.")
    return ",".join(sorted(given)) or "unset"


GRES_FLAGS = ValueType(_read_gres_flags)
SIGNAL = ValueType(_read_signal)
SWITCHES = ValueType(_read_switches, _show_switches)
NODE_LAYOUT = ValueType(_read_node_layout)
DISTRIBUTION = ValueType(_read_distribution)
