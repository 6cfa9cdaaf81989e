"""The content of one editor tab."""

from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from workbench.gui.editor.code_view import CodeView
from workbench.gui.editor.drafts import Drafts
from workbench.gui.editor.editing import replace_text
from workbench.gui.editor.file_banner import BannerButtons, FileBanner
from workbench.gui.editor.file_watcher import read_file
from workbench.gui.editor.text_file import TextFile, write_file
from workbench.gui.state.breakpoints import BreakpointStore
from workbench.gui.widgets.layout import vbox

_DRAFT_INTERVAL_MS = 700


class EditorPage(QWidget):
    """Edits one file, saves it, backs up unsaved text, and handles changes that other programs make."""

    saved = Signal(str, bytes)
    view_changed = Signal()

    def __init__(
        self, file: str, data: bytes, path: Path | None, breakpoints: BreakpointStore, drafts: Drafts
    ) -> None:
        """The page is read-only if `path` is None."""
        super().__init__()
        self.file, self.path = file, path
        self._on_disk = TextFile(data)
        self._breakpoints, self._drafts = breakpoints, drafts
        self.notice = FileBanner()
        self.editor = CodeView(file, self._on_disk.text, breakpoints)
        self.view = self.editor  # The visible view, which may show the version that ran instead.
        self._version_notice = FileBanner()
        self._column = vbox(
            self, self.notice, self._version_notice, self.editor, spacing=0, stretch=self.editor
        )
        self.setFocusProxy(self.editor)
        self._draft_timer = QTimer(self, singleShot=True, interval=_DRAFT_INTERVAL_MS)
        self._draft_timer.timeout.connect(self.save_draft)
        self.editor.textChanged.connect(self._on_edited)
        if path is None:
            self.editor.make_read_only()

    @property
    def unsaved(self) -> bool:
        return self.editor.document().isModified()

    def restore_draft(self) -> None:
        draft = self.path and self._drafts.find(self.path, self._on_disk.data)
        if draft and draft[0] != self._on_disk.text:
            replace_text(self.editor.document(), draft[0])
            stale = " The file has changed since, and saving will overwrite it." if draft[1] else ""
            buttons = {"Keep": self.editor.setFocus, "Discard": self.revert}
            self.notice.show_message(
                "warning" if stale else "note", f"Your unsaved text was restored.{stale}", buttons
            )

    def save_draft(self) -> None:
        self._draft_timer.stop()
        if self.path and not self.unsaved:
            self._drafts.delete(self.path)
        elif self.path:
            try:
                self._drafts.save(self.path, self.editor.text, self._on_disk.data)
            except OSError as error:
                if self.notice.isHidden():
                    self.notice.show_message(
                        "warning", f"Your unsaved text could not be backed up: {error.strerror}."
                    )

    def save(self) -> bool:
        if self.path is None:
            return True
        data = read_file(self.path)
        if data is not None and data != self._on_disk.data:
            self.on_disk_changed(data)
            return not self.unsaved
        return self._write(self.path) if self.unsaved or data is None else True

    def revert(self) -> None:
        replace_text(self.editor.document(), self._on_disk.text)
        self._mark_clean()

    def on_disk_changed(self, data: bytes | None) -> None:
        """Handle a change that another program made. `data` is None if the file is missing or unreadable."""
        if data is None:
            self.editor.document().setModified(True)
            self.save_draft()
            self.notice.show_message(
                "warning",
                f"{self.file} was deleted or cannot be read. Its text is still in the editor.",
                self._save_buttons(),
            )
        elif not self.unsaved or self.editor.text in (self._on_disk.text, TextFile(data).text):
            self._on_disk = TextFile(data)
            self.revert()
        elif data != self._on_disk.data:
            self._on_disk = TextFile(data)
            buttons = {"Reload from disk": self.revert, "Overwrite": self.save}
            self.notice.show_message(
                "warning", f"Another program changed {self.file} while you were editing it.", buttons
            )

    def show_version(self, data: bytes | None) -> None:
        """Show the content that ran, read-only, if it differs from the file. Otherwise show the file."""
        differs = data is not None and data != self._on_disk.data
        text = TextFile(data).text if data is not None and differs else None
        if text == (None if self.view is self.editor else self.view.text):
            return
        old, had_focus = self.view, self.view.hasFocus()
        if text is None:
            self.view = self.editor
            self._version_notice.hide()
        else:
            self.view = CodeView(self.file, text, self._breakpoints)
            self.view.make_read_only()
            self._column.addWidget(self.view, 1)
            buttons = {"Show current file": lambda: self.show_version(None)}
            self._version_notice.show_message(
                "note", "This is the version that ran. The file has changed since.", buttons
            )
        self.view.show()
        self.setFocusProxy(self.view)
        if had_focus:
            self.view.setFocus()
        old.hide()
        self.view_changed.emit()
        if old is not self.editor:
            old.deleteLater()

    def _write(self, path: Path) -> bool:
        try:
            data = self._on_disk.encode(self.editor.text)
            write_file(path, data)
        except UnicodeEncodeError as error:
            line = error.object.count("\n", 0, error.start) + 1
            reason = f"{error.object[error.start]!r} on line {line} cannot be encoded in {error.encoding}"
            self._show_save_error(reason, {"Save as UTF-8": self._save_as_utf8})
            return False
        except OSError as error:
            self._show_save_error(error.strerror or str(error), self._save_buttons())
            return False
        if path == self.path:
            self._on_disk = TextFile(data)
            self._mark_clean()
            self.saved.emit(self.file, data)
        else:
            self.notice.show_message("note", f"A copy was saved as {path}.", {"Close": self.editor.setFocus})
        return True

    def _show_save_error(self, reason: str, buttons: BannerButtons) -> None:
        self.notice.show_message(
            "error", f"{self.file} was not saved: {reason}. Your edits are kept.", buttons
        )
        self.save_draft()

    def _save_buttons(self) -> BannerButtons:
        return {"Save": self.save, "Save a copy…": self._save_copy}

    def _save_copy(self) -> None:
        dialog = QFileDialog(self, "Save a copy", str(Path.home() / Path(self.file).name))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.fileSelected.connect(lambda name: self._write(Path(name)))
        dialog.rejected.connect(self.notice.show)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _save_as_utf8(self) -> None:
        self._on_disk.encoding = "utf-8"
        self.save()

    def _mark_clean(self) -> None:
        self.editor.saved_text = self._on_disk.text
        self.editor.document().setModified(False)
        self.notice.hide()
        self.save_draft()

    def _on_edited(self) -> None:
        if not self._draft_timer.isActive():
            self._draft_timer.start()
