"""The content of one editor tab."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFileDialog, QWidget

from workbench.gui.editor.code_view import CodeView
from workbench.gui.editor.drafts import Draft, DraftContent, digest
from workbench.gui.editor.editing import column_of, moved_line, replace_text
from workbench.gui.editor.file_banner import BannerButtons, FileBanner
from workbench.gui.editor.file_watcher import ProjectFile
from workbench.gui.editor.text_file import TextFile, write_file
from workbench.gui.state.breakpoints import BreakpointStore
from workbench.gui.widgets.layout import vbox

_DRAFT_INTERVAL_MS = 700


class EditorPage(QWidget):
    """Edits one file, saves it, backs up unsaved text, and handles changes that other programs make."""

    saved = Signal(str, bytes)
    view_changed = Signal()
    banner_changed = Signal()
    edit_refused = Signal()  # The user tried to change a read-only file.

    def __init__(
        self, file: str, data: bytes, path: Path | None, breakpoints: BreakpointStore, drafts_folder: Path
    ) -> None:
        """The page is read-only if `path` is None."""
        super().__init__()
        self.file, self.path = file, path
        self._project_file = ProjectFile(file, path) if path else None
        self._on_disk = TextFile(data)
        # The digest of the content that the user's edits are based on. Another content is a conflict.
        self._base = digest(data)
        self._breakpoints = breakpoints
        self._draft = Draft(drafts_folder, path) if path else None
        self.notice = FileBanner()
        self.editor = CodeView(file, self._on_disk.text, breakpoints)
        self.view = self.editor  # The visible view, which may show the version that ran instead.
        self._version_notice = FileBanner()
        self._column = vbox(
            self, self.editor, self.notice, self._version_notice, spacing=0, stretch=self.editor
        )
        self.notice.visibility_changed.connect(self._show_one_banner)
        self.setFocusProxy(self.editor)
        self._draft_timer = QTimer(self, singleShot=True, interval=_DRAFT_INTERVAL_MS)
        self._draft_timer.timeout.connect(self.save_draft)
        self.editor.textChanged.connect(self._on_edited)
        self.editor.modificationChanged.connect(self._on_modification_changed)
        self.editor.edit_refused.connect(self.edit_refused)
        if path is None:
            self.editor.make_read_only()

    @property
    def unsaved(self) -> bool:
        return self.editor.document().isModified()

    @property
    def has_banner(self) -> bool:
        return not (self.notice.isHidden() and self._version_notice.isHidden())

    def restore_draft(self) -> None:
        """Show the oldest backup that a closed window left. Text that is in the editor stays backed up."""
        path, draft = next(iter(self._abandoned_drafts().items()), (None, None))
        self.save_draft()
        if not (self._draft and path and draft and self._draft.take_over(path)):
            return
        replace_text(self.editor.document(), draft.text)
        self._base = draft.base
        text = "Your unsaved text was restored."
        buttons = {"Keep": self.editor.setFocus, "Discard": self.revert}
        if self._has_conflict:
            text += " The file has changed since, so saving will ask which version to keep."
        if self._abandoned_drafts():
            text += " Another window left a different version."
            buttons["Show the next version"] = self.restore_draft
        self.notice.show_message("warning" if self._has_conflict else "note", text, buttons)

    def _abandoned_drafts(self) -> dict[Path, DraftContent]:
        """Return the backups that closed windows left. Delete those that have the same text as the file."""
        drafts = self._draft.abandoned() if self._draft else {}
        for path in [path for path, draft in drafts.items() if draft.text == self._on_disk.text]:
            del drafts[path]
            with suppress(OSError):
                path.unlink()
        return drafts

    def release_draft(self) -> None:
        """Back up the unsaved text, and let the next window that opens the file restore it."""
        self.save_draft()
        if self._draft:
            self._draft.release()

    def save_draft(self) -> None:
        self._draft_timer.stop()
        if self._draft and not self.unsaved:
            self._draft.delete()
        elif self._draft:
            try:
                self._draft.save(DraftContent(self.editor.text, self._base))
            except OSError as error:
                if self.notice.isHidden():
                    self.notice.show_message(
                        "warning", f"Your unsaved text could not be backed up: {error.strerror}."
                    )

    def save(self) -> bool:
        if self.path is None or self._project_file is None:
            return True
        data = self._project_file.read()
        if data is not None and (data != self._on_disk.data or self._has_conflict):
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
        else:
            if data != self._on_disk.data:
                self._on_disk = TextFile(data)
            if self._has_conflict:
                buttons = {"Reload from disk": self.revert, "Overwrite": self._overwrite}
                self.notice.show_message(
                    "warning", f"Another program changed {self.file} while you were editing it.", buttons
                )

    @property
    def _has_conflict(self) -> bool:
        return self._base != digest(self._on_disk.data)

    def _overwrite(self) -> None:
        self._base = digest(self._on_disk.data)
        self.save()

    def show_version(self, data: bytes | None) -> None:
        """Show the content that ran, read-only, if it differs from the file. Otherwise show the file."""
        differs = data is not None and data != self._on_disk.data
        text = TextFile(data).text if data is not None and differs else None
        if text == (None if self.view is self.editor else self.view.text):
            return
        old, had_focus = self.view, self.view.hasFocus()
        if text is None:
            self.view = self.editor
        else:
            self.view = CodeView(self.file, text, self._breakpoints)
            self.view.make_read_only()
            self.view.edit_refused.connect(self._type_in_current_file)
            self._column.insertWidget(0, self.view, 1)
            buttons = {"Show current file": lambda: self.show_version(None)}
            self._version_notice.show_message(
                "note", "This is the version that ran. The file has changed since.", buttons
            )
        self._show_one_banner()
        self.view.show()
        self.setFocusProxy(self.view)
        if had_focus:
            self.view.setFocus()
        old.hide()
        self.view_changed.emit()
        if old is not self.editor:
            old.deleteLater()

    def _show_one_banner(self) -> None:
        self._version_notice.setVisible(self.view is not self.editor and self.notice.isHidden())
        self.banner_changed.emit()

    def _type_in_current_file(self, event: QKeyEvent) -> None:
        """Leave the version that ran, and apply the key at the same place in the current file."""
        cursor, old_text = self.view.textCursor(), self.view.text
        line, column = moved_line(old_text, self.editor.text, cursor.blockNumber() + 1), column_of(cursor)
        self.show_version(None)
        self.editor.select(line, column)
        self.editor.keyPressEvent(event)

    def _write(self, path: Path) -> bool:
        if path == self.path and self._project_file and self._project_file.became_outside_link():
            self._show_save_error("it is now a symbolic link that leaves the project", self._save_buttons())
            return False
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
        self._base = digest(self._on_disk.data)
        self.notice.hide()
        self.save_draft()
        if self._abandoned_drafts():
            buttons = {"Show it": self.restore_draft, "Later": self.editor.setFocus}
            self.notice.show_message("note", f"Another window left unsaved text for {self.file}.", buttons)

    def _on_modification_changed(self, modified: bool) -> None:
        if not modified and self.editor.text == self._on_disk.text:
            self._base = digest(self._on_disk.data)

    def _on_edited(self) -> None:
        if not self._draft_timer.isActive():
            self._draft_timer.start()
