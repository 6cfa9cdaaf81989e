"""Helpers that arrange widgets in rows, columns and splitters."""

from functools import partial

from PySide6.QtWidgets import QBoxLayout, QFrame, QHeaderView, QLayout, QSplitter, QTableView, QWidget


def _box(
    direction: QBoxLayout.Direction,
    parent: QWidget | None,
    *parts: QWidget | QLayout,
    margins: tuple[int, int, int, int] = (0, 0, 0, 0),
    spacing: int = -1,
    stretch: QWidget | QLayout | None = None,
) -> QBoxLayout:
    """Lay out the parts in order. `stretch` gets the spare room, and the style sets the default spacing."""
    layout = QBoxLayout(direction, parent)
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    for part in parts:
        if isinstance(part, QLayout):
            layout.addLayout(part, int(part is stretch))
        else:
            layout.addWidget(part, int(part is stretch))
    return layout


hbox = partial(_box, QBoxLayout.Direction.LeftToRight)
vbox = partial(_box, QBoxLayout.Direction.TopToBottom)


def surface(kind: str) -> QFrame:
    """Return an empty frame with the background that the style sheet gives to this kind of surface."""
    frame = QFrame()
    frame.setProperty("surface", kind)
    return frame


def splitter(first: QWidget, second: QWidget, sizes: tuple[int, int] = (500, 500)) -> QSplitter:
    """Return a splitter whose two sides start in the proportion of `sizes` and cannot be collapsed."""
    halves = QSplitter(childrenCollapsible=False)
    halves.addWidget(first)
    halves.addWidget(second)
    halves.setSizes(sizes)
    return halves


def fix_row_height(table: QTableView, height: int) -> None:
    """Give all rows one height and no header, so that Qt never measures them."""
    rows = table.verticalHeader()
    rows.hide()
    rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    rows.setMinimumSectionSize(1)
    rows.setDefaultSectionSize(height)
