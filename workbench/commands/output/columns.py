"""Formats and sorts the tables of squeue and sinfo: `-o "%.9P %j"`, `-O partition:.9,name`, `-S P,-t`."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct

from workbench.commands.invocation import CommandInvocation

R = TypeVar("R")
_DEFAULT_NAMED_WIDTH = 20
_MAX_WIDTH = 1000


class OutputField(Struct, Generic[R], frozen=True):
    """A value that a table can show, selected by its `--format` letter or its `--Format` name."""

    letter: str
    name: str
    header: str
    text: Callable[[R], object]
    sort_key: Callable[[R], Any] | None = None  # By default, rows are sorted by `text`.
    truncate: bool = True  # Whether a long number is cut to the column's width.


class OutputColumn(Struct, Generic[R], frozen=True):
    """A field with the alignment and width that the format gives it."""

    field: OutputField[R]
    right_aligned: bool
    width: int | None  # None fits the longest value, and 0 means no padding.
    suffix: str


class OutputTable(Generic[R]):
    """The columns that a command's `--format` or `--Format` option selects."""

    def __init__(
        self,
        command: CommandInvocation,
        fields: Sequence[OutputField[R]],
        flags: dict[str, str],
        default_format: str,
    ) -> None:
        self._command = command
        self._fields = fields
        self._prefix = ""
        self.columns: list[OutputColumn[R]] = []
        if "Format" in flags:
            self._parse_named_format(flags["Format"])
        else:
            self._parse_letter_format(flags.get("format", default_format))

    def _parse_letter_format(self, text: str) -> None:
        if text.lower() == "%all":
            text = "|".join(f"%{field.letter}" for field in self._fields if field.letter.isalpha())
        self._prefix, *specs = (part.replace("\0", "%") for part in text.replace("%%", "\0").split("%"))
        for spec in filter(None, specs):
            dot, width, letter, suffix = re.findall(r"^(\.?)(#|[0-9]{0,9})(.?)(.*)", spec, re.DOTALL)[0]
            field = next((field for field in self._fields if letter and field.letter == letter), None)
            self._add_column(field, f"%{letter}", dot, None if width == "#" else int(width or 0), suffix)

    def _parse_named_format(self, text: str) -> None:
        for name, colon, dot, width, suffix in re.findall(r"([^,:]+)(:?)(\.?)([0-9]{0,9})([^,]*)", text):
            field = next((field for field in self._fields if field.name.lower() == name.lower()), None)
            self._add_column(field, name, dot, int(width or 0) if colon else _DEFAULT_NAMED_WIDTH, suffix)

    def _add_column(
        self, field: OutputField[R] | None, field_name: str, dot: str, width: int | None, suffix: str
    ) -> None:
        if field is None:
            self._command.not_modelled(f"field {field_name}", "The column shows N/A.")
            field = OutputField("", field_name, field_name.upper(), lambda _row: "N/A")
        self.columns.append(OutputColumn(field, bool(dot), width and min(width, _MAX_WIDTH), suffix))

    def sort(self, rows: list[R], keys: str) -> None:
        for sign, letter in reversed(re.findall(r"([-+#]?)([A-Za-z])", keys)):
            name = "#" + letter if sign == "#" else letter
            field = next((field for field in self._fields if field.letter == name), None)
            if field:
                sort_key: Callable[[R], Any] = field.sort_key or field.text
                rows.sort(key=sort_key, reverse=sign == "-")
            else:
                self._command.not_modelled(f"--sort={name}")

    def lines(self, rows: Sequence[R], header: bool) -> list[str]:
        cells = []
        for column in self.columns:
            field = column.field
            texts = [str(field.text(row)) for row in rows]
            width = max([9, *map(len, texts)]) if column.width is None else column.width
            texts = [text[: width or None] if field.truncate or text.isalpha() else text for text in texts]
            heading = field.header[: width or None]
            pad = str.rjust if column.right_aligned else str.ljust
            cells.append([pad(text, width) + column.suffix for text in [heading] * header + texts])
        return [self._prefix + "".join(line) for line in zip(*cells, strict=True)]
