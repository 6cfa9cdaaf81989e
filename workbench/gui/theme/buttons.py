"""Icon buttons that follow the theme."""

from collections.abc import Callable

from PySide6.QtWidgets import QToolButton

from workbench.gui.theme.icons import icon


def tool_button(
    glyph: str, name: str, on_click: Callable[[], object], checked: bool | None = None
) -> QToolButton:
    """Return a button that shows only an icon. If `checked` is given, it is a toggle button."""
    button = QToolButton()
    button.setIcon(icon(glyph))
    button.setToolTip(name)
    button.setAccessibleName(name)
    button.setCheckable(checked is not None)
    button.setChecked(bool(checked))
    button.clicked.connect(on_click)
    return button
