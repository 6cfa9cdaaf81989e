"""The line and column of the cursor, for the status bar."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from workbench.gui.editor.editing import column_of
from workbench.gui.editor.tabs import EditorTabs


class CursorPosition(QLabel):
    """Shows where the cursor is and how much is selected, or how many cursors there are."""

    def __init__(self, editor: EditorTabs) -> None:
        super().__init__()
        self._editor = editor
        self.setAccessibleName("Cursor position")
        self.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        editor.cursor_moved.connect(self._update)

    def _update(self) -> None:
        view = self._editor.view
        if view is None:
            self.clear()
        elif view.extra_cursors.cursors:
            self.setText(f"{len(view.extra_cursors.all)} cursors")
        else:
            cursor = view.textCursor()
            selected = f" ({len(cursor.selectedText()):,} selected)" if cursor.hasSelection() else ""
            self.setText(f"Ln {cursor.blockNumber() + 1}, Col {column_of(cursor) + 1}{selected}")
