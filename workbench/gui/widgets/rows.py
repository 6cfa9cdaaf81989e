"""The data that describes the rows of a tree or list."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from workbench.gui.state.selection import SelectionTarget

T = TypeVar("T")
PAGE_SIZE = 100


class TextSpan(NamedTuple):
    """A piece of text in one colour and weight."""

    text: str
    role: str = "text"  # A colour role of the theme.
    bold: bool = False
    # In a tree, the text stays between these fractions of the tree's width.
    left: float = 0
    right: float = 1


class UiCommand(NamedTuple):
    """A command that a row, a notice or an empty panel offers."""

    title: str
    run: Callable[[], object]
    icon: str = ""  # If this is set, the command is also a button at the end of its row.


class RowEdit(NamedTuple):
    """Lets the user edit a row in place."""

    text: str  # The text that the input box starts with.
    apply: Callable[[str], object]  # Receives the new text when the user presses Enter.
    label: str = ""  # The text before the input box.
    title: str = "Edit"  # The name of the command in the context menu.


@dataclass(slots=True)
class TreeRow:
    """The content and the callbacks of one row."""

    # This is unique among siblings. A row stays selected and expanded while its key is the same.
    key: Hashable
    spans: Sequence[TextSpan]
    icon: str = ""
    icon_role: str = "muted"
    tail: TextSpan | None = None  # The text at the right edge.
    tail_is_optional: bool = False  # If true, the tail is omitted when the spans need its space.
    fill: float | None = None  # The filled fraction of a bar before the tail.
    mono: bool = False
    tooltip: str = ""  # The default is the row's text.
    clipboard_text: str = ""  # The default is the row's text.
    copy: Callable[[], object] | None = None  # Fills the clipboard, if the text is costly to get.
    edit: RowEdit | None = None  # F2 starts it. So do Enter and a double-click, if the row has no command.
    picked: SelectionTarget | None = None
    children: "Callable[[], Sequence[TreeRow]] | None" = None  # This is called only when expanded.
    starts_open: bool = False
    contains_key: Callable[[Hashable], bool] | None = None  # Tests whether a range row covers a key.
    checked: bool | None = None
    toggle: Callable[[], object] | None = None  # Called when the check box is clicked.
    choose: Callable[[], object] | None = None  # Called when the row becomes the current row.
    click: Callable[[], object] | None = None  # Called on a click or Enter, if the row is a link.
    commands: Sequence[UiCommand] = ()  # The context menu. Enter or a double-click runs the first command.
    menu: Sequence[UiCommand] = ()  # More menu commands, which a double-click must never run.
    remove: Callable[[], object] | None = None  # Called by the Delete key or the row's remove button.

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
    """Return a row for each item. Many items are nested in range rows, so that no level is long."""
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
