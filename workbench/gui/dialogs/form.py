"""The base class of the dialogs, which do not block the event loop and show their errors inline."""

from collections.abc import Callable
from os.path import expanduser
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from workbench.gui.theme import small_font
from workbench.gui.widgets.labels import plain_label
from workbench.gui.widgets.layout import hbox, vbox
from workbench.gui.workspace import Workspace
from workbench.util.problems import BadInput


class Form(QDialog):
    """A dialog with fields. A subclass implements `save`, or overrides `submit` if it cannot fail."""

    def __init__(self, workspace: Workspace, title: str, confirm_label: str) -> None:
        super().__init__(workspace.window)
        self.workspace = workspace
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setProperty("form", True)
        self.setWindowTitle(title)
        self.finished.connect(workspace.window.activateWindow)
        self.setMinimumWidth(self.fontMetrics().height() * 39)
        self.fields = QFormLayout()
        self.fields.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.error = plain_label(tone="error", wrap=True)
        self.error.hide()
        buttons = QDialogButtonBox()
        buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole).setAutoDefault(False)
        self.confirm = buttons.addButton(confirm_label, QDialogButtonBox.ButtonRole.AcceptRole)
        self.confirm.setDefault(True)
        buttons.accepted.connect(self.submit)
        buttons.rejected.connect(self.reject)
        vbox(self, plain_label(title, "heading"), self.fields, self.error, buttons, margins=(16, 14, 16, 12))

    async def save(self) -> None:
        """Do the form's work. The form shows a `BadInput` or `OSError` that this raises."""
        raise NotImplementedError

    def add_field(self, label: str, field: QWidget, hint: str = "") -> None:
        if label:
            field.setAccessibleName(label.replace("&", ""))
        self.fields.addRow(label, field)
        if self.fields.rowCount() == 1:
            field.setFocus()
        if hint:
            note = plain_label(hint, "muted", wrap=True)
            note.setFont(small_font())
            note.setAlignment(Qt.AlignmentFlag.AlignTop)
            self.fields.addRow("", note)

    def submit(self) -> None:
        """Run `save`, and close the dialog if it succeeds. Otherwise show the error."""

        async def attempt() -> None:
            try:
                await self.save()
            except BadInput as error:
                self._show_error(str(error))
            except OSError as error:
                self._show_error(f"{error.strerror}: {error.filename}")
            else:
                self.accept()

        self.confirm.setEnabled(False)
        self.rejected.connect(self.workspace.session.tasks.start(attempt()).cancel)

    def _show_error(self, text: str) -> None:
        self.error.setText(text)
        self.error.show()
        self.confirm.setEnabled(True)

    def open(self) -> None:
        super().open()
        self.activateWindow()


class PathField(QWidget):
    """A text field for a path, with a Browse button."""

    def __init__(self, path: Path, is_folder: bool = False) -> None:
        super().__init__()
        self.input = QLineEdit(str(path))
        self.input.setAccessibleName("Folder" if is_folder else "File")
        mode = QFileDialog.FileMode.Directory if is_folder else QFileDialog.FileMode.AnyFile
        browse = QPushButton("Browse…", autoDefault=False)
        title = "Choose a folder" if is_folder else "Choose a file"
        browse.clicked.connect(lambda: browse_for(self, title, self.path, mode, self.set_path))
        hbox(self, self.input, browse, stretch=self.input)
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
    confirm_overwrite: bool = False,
) -> None:
    dialog = QFileDialog(parent, title, str(start), filters)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(mode)
    if mode == QFileDialog.FileMode.AnyFile:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite, not confirm_overwrite)
    dialog.fileSelected.connect(lambda name: on_chosen(Path(name)))
    dialog.finished.connect(parent.activateWindow)
    dialog.open()
    dialog.activateWindow()
