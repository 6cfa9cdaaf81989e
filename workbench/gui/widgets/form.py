"""A small dialog that never blocks, and shows what went wrong inside itself."""

from collections.abc import Callable, Coroutine
from os.path import expanduser
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from workbench.gui.session.tasks import Tasks
from workbench.gui.theme import small_font
from workbench.gui.widgets.text import plain_label
from workbench.trace.problems import BadInput


class Form(QDialog):
    def __init__(self, parent: QWidget, title: str, verb: str) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setProperty("form", True)
        self.setWindowTitle(title)
        self.finished.connect(parent.activateWindow)
        self.setMinimumWidth(self.fontMetrics().height() * 34)
        self.fields = QFormLayout()
        self.fields.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.error = plain_label(tone="error", wrap=True)
        self.error.hide()
        buttons = QDialogButtonBox()
        buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole).setAutoDefault(False)
        self.confirm = buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
        self.confirm.setDefault(True)
        buttons.accepted.connect(self.submit)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        column.setContentsMargins(16, 14, 16, 12)
        column.addWidget(plain_label(title, "heading"))
        column.addLayout(self.fields)
        column.addWidget(self.error)
        column.addWidget(buttons)

    def submit(self) -> None:
        """Do the work and `accept`, or `start` it."""
        raise NotImplementedError

    def add_field(self, label: str, field: QWidget, hint: str = "") -> None:
        if label:
            field.setAccessibleName(label.replace("&", ""))
        self.fields.addRow(label, field)
        if self.fields.rowCount() == 1:
            field.setFocus()
        note = plain_label(hint, "muted", wrap=True)
        note.setFont(small_font())
        note.setAlignment(Qt.AlignmentFlag.AlignTop)
        if hint:
            self.fields.addRow("", note)

    def start(self, tasks: Tasks, work: Coroutine[Any, Any, None]) -> None:
        """Close when the work is done, or stay open with the reason why it could not be."""

        async def attempt() -> None:
            try:
                await work
            except BadInput as error:
                self._complain(str(error))
            except OSError as error:
                self._complain(f"{error.strerror}: {error.filename}")
            else:
                self.accept()

        self.confirm.setEnabled(False)
        self.rejected.connect(tasks.start(attempt()).cancel)

    def _complain(self, text: str) -> None:
        self.error.setText(text)
        self.error.show()
        self.confirm.setEnabled(True)

    def open(self) -> None:
        super().open()
        self.activateWindow()


class PathField(QWidget):
    """A path to type or to browse for."""

    def __init__(self, path: Path, is_folder: bool = False) -> None:
        super().__init__()
        self.input = QLineEdit(str(path))
        self.input.setAccessibleName("Folder" if is_folder else "File")
        mode = QFileDialog.FileMode.Directory if is_folder else QFileDialog.FileMode.AnyFile
        browse = QPushButton("Browse…", autoDefault=False)
        browse.clicked.connect(lambda: browse_for(self, "Choose", self.path, mode, self.set_path))
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.input, 1)
        row.addWidget(browse)
        self.setFocusProxy(self.input)

    @property
    def path(self) -> Path:
        return Path(expanduser(self.input.text().strip())).absolute()

    def set_path(self, path: Path) -> None:
        self.input.setText(str(path))


def browse_for(
    parent: QWidget,
    title: str,
    start: Path,
    mode: QFileDialog.FileMode,
    on_chosen: Callable[[Path], object],
    filters: str = "",
) -> None:
    dialog = QFileDialog(parent, title, str(start), filters)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(mode)
    if mode == QFileDialog.FileMode.AnyFile:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
    dialog.fileSelected.connect(lambda name: on_chosen(Path(name)))
    dialog.finished.connect(parent.activateWindow)
    dialog.open()
    dialog.activateWindow()
