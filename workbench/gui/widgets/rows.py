"""What one line of a tree or list shows, as data."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from workbench.gui.state.selection import SelectionTarget

T = TypeVar("T")
PAGE_SIZE = 100


class TextSpan(NamedTuple):
    text: str
    role: str = "text"  # A colour role of the theme.
    bold: bool = False


class UiCommand(NamedTuple):
    """Something that can be done with a row, or about an empty panel."""

    title: str
    run: Callable[[], object]
    icon: str = ""  # With one, it is also a button at the row's end.


@dataclass(slots=True)
class TreeRow:
    key: Hashable  # Among its siblings. A row keeps its place, and stays open, while its key lasts.
    spans: Sequence[TextSpan]
    icon: str = ""
    icon_role: str = "muted"
    tail: TextSpan | None = None  # At the right edge.
    tail_is_optional: bool = False  # It is left out where the spans need its room.
    fill: float | None = None  # A bar before the tail.
    mono: bool = False
    tooltip: str = ""  # The row's text, if empty.
    clipboard_text: str = ""  # Likewise.
    picked: SelectionTarget | None = None
    children: "Callable[[], Sequence[TreeRow]] | None" = None  # Asked only while the row is open.
    starts_open: bool = False
    contains_key: Callable[[Hashable], bool] | None = (
        None  # For a range of rows: whether a key is among them.
    )
    checked: bool | None = None
    toggle: Callable[[], object] | None = None  # The check box was clicked.
    choose: Callable[[], object] | None = None  # The row became the current one.
    click: Callable[[], object] | None = None  # For a row that is a link: a click, or Enter.
    commands: Sequence[UiCommand] = ()  # In its menu. Enter or a double click runs the first.
    menu: Sequence[UiCommand] = ()  # More for its menu, too drastic for a stray double click.
    remove: Callable[[], object] | None = None  # The Delete key, or the cross at its end.

    @property
    def all_commands(self) -> list[UiCommand]:
        return [
            *self.commands,
            *self.menu,
            *([UiCommand("Remove", self.remove, "close")] if self.remove else []),
        ]

    @property
    def text(self) -> str:
        return " ".join(span.text for span in (*self.spans, self.tail) if span and span.text)


def note_row(text: str, role: str = "muted") -> TreeRow:
    return TreeRow(("note", text), [TextSpan(text, role)])


def group_row(
    title: str, children: Callable[[], Sequence[TreeRow]], detail: str = "", is_open: bool = True
) -> TreeRow:
    return TreeRow(
        title, [TextSpan(title, bold=True), TextSpan(detail, "muted")], children=children, starts_open=is_open
    )


def paged(
    items: Sequence[T],
    make_row: Callable[[T], TreeRow],
    name: Callable[[T], str] = str,
    key: Callable[[T], Hashable] | None = None,
) -> list[TreeRow]:
    """Rows for the items; for many, rows for ranges of them, so that no level is ever long."""
    if len(items) <= PAGE_SIZE:
        return [make_row(item) for item in items]
    size = PAGE_SIZE
    while len(items) > size * PAGE_SIZE:
        size *= PAGE_SIZE

    def page(start: int) -> TreeRow:
        end = min(start + size, len(items))
        return TreeRow(
            ("page", size, start),
            [TextSpan(f"{name(items[start])} … {name(items[end - 1])}")],
            tail=TextSpan(f"{end - start:,}", "muted"),
            children=lambda: paged(items[start:end], make_row, name, key),
            contains_key=lambda wanted: key is not None and wanted in map(key, items[start:end]),
        )

    return [page(start) for start in range(0, len(items), size)]
