"""Prints a table in the formats that sacct and sacctmgr share."""

import re
from collections.abc import Mapping, Sequence

from workbench.commands.invocation import CommandInvocation


def split_width(spec: str) -> tuple[str, int]:
    """Split a field such as `User%-20` into its name and its width, which is 0 if none is given."""
    name, _, width = spec.partition("%")
    found = re.match(r"-?[0-9]{1,4}", width)
    return name, int(found[0]) if found else 0


def print_table(
    command: CommandInvocation,
    flags: Mapping[str, str],
    columns: Sequence[tuple[str, int]],
    rows: Sequence[Sequence[str]],
) -> None:
    """Print rows under columns that each have a heading and a width. A negative width aligns to the left."""
    with_header = "noheader" not in flags
    if "parsable" in flags or "parsable2" in flags:
        delimiter = flags.get("delimiter", "|")
        end = "" if "parsable2" in flags else delimiter
        header = [[heading for heading, _ in columns]] if with_header else []
        command.print(*(delimiter.join(row) + end for row in (*header, *rows)))
        return
    widths = [width for _, width in columns]
    if with_header:
        command.print("".join(_format_cell(heading[: abs(width)], width) for heading, width in columns))
        command.print("".join("-" * abs(width) + " " for width in widths))
    command.print(*("".join(map(_format_cell, row, widths)) for row in rows))


def _format_cell(text: str, width: int) -> str:
    text = text if len(text) <= abs(width) else f"{text[: abs(width) - 1]}+"
    return f"{text.rjust(width) if width > 0 else text.ljust(-width)} "
