"""Parses the arguments of the built-in tools."""

import re
from collections.abc import Iterable, Mapping
from getopt import GetoptError, getopt, gnu_getopt

from workbench.host.errors import is_failure
from workbench.host.fs.file_system import FileSystem
from workbench.host.shell.syntax import NeedsRealShell
from workbench.sim import SECOND

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_MAX_DURATION_S = 10**9


def parse_options(
    args: list[str], short: str, long: Mapping[str, str] | None = None
) -> tuple[dict[str, str], list[str]]:
    """Return the options by letter, and the operands.

    If `short` starts with +, everything from the first operand on is an operand.
    """
    letters = {f"--{name.rstrip('=')}": letter for name, letter in (long or {}).items()}
    read = getopt if short.startswith("+") else gnu_getopt
    try:
        found, operands = read(args, short.lstrip("+"), list(long or ()))
    except GetoptError:
        raise NeedsRealShell from None
    options = {letters.get(flag, flag[1:]): value for flag, value in found}
    if any(options[letters.get(flag, flag[1:])] != value for flag, value in found):
        raise NeedsRealShell  # An option was given twice, with different values.
    return options, operands


def parse_file_args(
    args: list[str], short: str, min_operands: int = 1, **long: str
) -> tuple[dict[str, str], list[str]]:
    """Parse options and operands. With too few operands the real tool runs, to print its usage error."""
    options, operands = parse_options(args, short, long)
    if len(operands) < min_operands:
        raise NeedsRealShell
    return options, operands


def require_plain_paths(files: FileSystem, paths: Iterable[str]) -> None:
    """Leave a path that uses a file or a link as a folder to the real tool. Each tool has its own rule."""
    for path in paths:
        try:
            node = files.unrestricted().stat(path.rstrip("/"), follow=False)
        except OSError as error:
            if is_failure(error, "ENOTDIR"):
                raise NeedsRealShell from None
        else:
            if path.endswith("/") and node.kind != "folder":
                raise NeedsRealShell


def parse_duration_us(text: str) -> int | None:
    if text in ("inf", "infinity"):
        return _MAX_DURATION_S * SECOND
    found = re.fullmatch(r" *\+?((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)([smhd]?)", text, re.ASCII)
    return round(min(float(found[1]) * _UNITS[found[2]], _MAX_DURATION_S) * SECOND) if found else None


def may_be_duration(text: str) -> bool:
    """Return whether the real tools may accept a text that `parse_duration_us` does not, such as `0x10`."""
    return bool(re.match(r"\s*[-+]?(?:0x|inf)|\s*-[0.]|[\t\n]", text, re.IGNORECASE))


def parse_octal(text: str) -> int:
    if not re.fullmatch("0*[0-7]{1,4}", text):
        raise NeedsRealShell
    return int(text, 8)
