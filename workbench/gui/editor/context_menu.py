"""The menu that a right click in the code opens."""

from collections.abc import Sequence

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from workbench.gui.editor.code_view import CodeView


def show_context_menu(
    view: CodeView, position: QPoint, above: Sequence[Sequence[QAction]], below: Sequence[Sequence[QAction]]
) -> None:
    """Show the clipboard commands between these groups of actions."""
    menu = QMenu(view)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    has_selection, can_edit = view.textCursor().hasSelection(), not view.isReadOnly()
    clipboard = []
    for title, command, is_enabled in (
        ("Cu&t\tCtrl+X", view.cut, has_selection and can_edit),
        ("&Copy\tCtrl+C", view.copy, has_selection),
        ("&Paste\tCtrl+V", view.paste, view.canPaste()),
    ):
        clipboard.append(QAction(title, menu, enabled=is_enabled))
        clipboard[-1].triggered.connect(command)
    for group in (*above, clipboard, *below):
        menu.addSeparator()
        menu.addActions(group)
    menu.popup(position)
