"""Buttons in the theme's look."""

from collections.abc import Callable

from PySide6.QtWidgets import QToolButton

from workbench.gui.theme.icons import icon


def tool_button(
    glyph: str, name: str, on_click: Callable[[], object], checked: bool | None = None
) -> QToolButton:
    """A button with an icon alone; with `checked`, one that stays down."""
    button = QToolButton()
    button.setIcon(icon(glyph))
    button.setToolTip(name)
    button.setAccessibleName(name)
    button.setCheckable(checked is not None)
    button.setChecked(bool(checked))
    button.clicked.connect(on_click)
    return button
