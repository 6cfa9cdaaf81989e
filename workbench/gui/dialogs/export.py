"""The Export trace dialog, and the command that copies a bug report."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QWidget,
)

from workbench.gui.dialogs.form import Form, PathField
from workbench.gui.session.tasks import in_thread
from workbench.gui.widgets.layout import hbox
from workbench.gui.widgets.row_tree import RowTree
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand, group_row, note_row, paged
from workbench.gui.workspace import Workspace
from workbench.reports import values
from workbench.reports.export import FORMATS
from workbench.trace.file import write_trace
from workbench.trace.model import TRACE_SUFFIX, Trace
from workbench.trace.redaction.redactor import RedactionPreview, preview, redact
from workbench.trace.redaction.secrets import Secret, find_secrets
from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput
from workbench.util.text import counted, one_line

_FORMAT_TITLES = {
    "trace": "Trace: opens and replays in the workbench",
    "html": "HTML: one page for any browser",
    "markdown": "Markdown: a summary for a ticket",
    "perfetto": "Perfetto: for ui.perfetto.dev",
}


def _suffix(kind: str) -> str:
    return FORMATS[kind].suffix if kind in FORMATS else TRACE_SUFFIX


def copy_bug_report(workspace: Workspace) -> None:
    async def copy() -> None:
        text = await in_thread(lambda: FORMATS["markdown"].render(redact(trace, find_secrets(trace, marked))))
        QApplication.clipboard().setText(text)
        workspace.notices.post(
            "done", "note", "Copied a Markdown bug report to the clipboard, with secrets hidden."
        )

    trace, marked = workspace.recording.snapshot(), list(workspace.project.marked_secrets)
    workspace.session.tasks.start(copy())


class ExportForm(Form):
    """The dialog that exports a trace, and previews the hidden secrets and the included files."""

    def __init__(self, workspace: Workspace, kind: str = "trace") -> None:
        super().__init__(workspace, "Export trace", "Export")
        self._trace = workspace.recording.snapshot()
        self._not_secret: set[bytes] = set()  # The user unticked these values.
        self._preview: RedactionPreview | None = None
        self._confirmed_overwrite: Path | None = None
        self.kind = QComboBox()
        for name in ("trace", *FORMATS):
            self.kind.addItem(_FORMAT_TITLES.get(name, name), name)
        self.kind.setCurrentIndex(self.kind.findData(kind))
        name = Path(self._trace.header.setup.name).stem or "run"
        self.file = PathField(workspace.preferences.output_folder / f"{name}{_suffix(kind)}")
        self.note = QPlainTextEdit(self._trace.header.note, tabChangesFocus=True)
        self.note.setPlaceholderText("What you expected, and what happened instead")
        self.note.setFixedHeight(self.fontMetrics().height() * 4)
        self.hide_secrets = QCheckBox("&Hide secrets")
        self.hide_secrets.setChecked(True)
        self.contents = RowTree("Hidden secrets and included files")
        self.contents.setMinimumHeight(self.fontMetrics().height() * 12)
        self.mark = QLineEdit(placeholderText="Other text to hide wherever it occurs")
        self.mark.setAccessibleName("Other text to hide")
        self.mark_button = QPushButton("Hide &text", autoDefault=False)
        self.add_field("&File", self.file)
        self.add_field("F&ormat", self.kind)
        self.add_field("&Note", self.note)
        mark_row = QWidget()
        hbox(mark_row, self.mark, self.mark_button, stretch=self.mark)
        for part in (self.hide_secrets, self.contents, mark_row):
            self.add_field("", part)
        self.kind.currentIndexChanged.connect(self._on_format_changed)
        self.hide_secrets.toggled.connect(self._show_contents)
        self.mark_button.clicked.connect(self._mark_as_secret)
        self._update_preview()

    def _on_format_changed(self) -> None:
        path = self.file.path
        self.file.set_path(path.parent / (path.name.partition(".")[0] + _suffix(self.kind.currentData())))

    def _mark_as_secret(self) -> None:
        if text := self.mark.text().strip():
            self.workspace.project.marked_secrets.append(text)
            self.mark.clear()
            self._update_preview()

    def _update_preview(self) -> None:
        async def update() -> None:
            self._preview = await in_thread(lambda: preview(trace, find_secrets(trace, marked)))
            self._show_contents()

        trace, marked = self._trace, list(self.workspace.project.marked_secrets)
        self._preview = None
        self._show_contents()
        self.finished.connect(self.workspace.session.tasks.start(update()).cancel)

    def _show_contents(self) -> None:
        redaction = self._preview
        if redaction is None:
            self.contents.show_rows([note_row("Looking for secrets…")])
            return
        hidden = paged(redaction.hidden, self._secret_row, lambda found: found[0].placeholder[:12])
        if not self.hide_secrets.isChecked():
            hidden = [
                note_row(
                    f"Nothing is hidden. {counted(len(redaction.hidden), 'secret')} will be readable.",
                    "warning",
                )
            ]
        files = paged(redaction.files, _file_row, lambda file: file[0])
        events = note_row(
            f"{counted(redaction.events, 'event')}: calls, values, payloads, log, commands, written files",
            "text",
        )
        hidden = hidden or [note_row("None were found. You can add text to hide below.")]
        groups = [
            group_row("Secrets to hide", hidden.copy),
            group_row("Included in the export", lambda: [events, *files]),
        ]
        self.contents.show_rows(groups)

    def _secret_row(self, found: tuple[Secret, int]) -> TreeRow:
        secret, count = found

        def toggle() -> None:
            self._not_secret ^= {secret.value}
            self._show_contents()

        return TreeRow(
            secret.value,
            [TextSpan(one_line(values.payload_text(secret.value[:200]), 28)), TextSpan(secret.why, "muted")],
            tail=TextSpan(counted(count, "occurrence"), "muted"),
            tooltip=f"{secret.why}\nIt is replaced with {secret.placeholder[:60]}",
            checked=secret.value not in self._not_secret,
            toggle=toggle,
        )

    def submit(self) -> None:
        """Export the trace. If the user pressed Enter after typing text to hide, only add that text."""
        had_text = self.mark.hasFocus() and self.mark.text().strip()
        self._mark_as_secret()
        if not had_text:
            super().submit()

    async def save(self) -> None:
        workspace, path, kind = self.workspace, self.file.path, self.kind.currentData()
        if path.exists() and path != self._confirmed_overwrite:
            self._confirmed_overwrite = path
            raise BadInput(
                f"{path.name} already exists.",
                fix="Click Export again to replace it, or choose another name.",
            )
        header = structs.replace(self._trace.header, note=self.note.toPlainText().strip())
        trace = Trace(header, self._trace.events, self._trace.findings)
        marked = list(workspace.project.marked_secrets) if self.hide_secrets.isChecked() else None
        not_secret = frozenset(self._not_secret)
        await in_thread(lambda: _write_export(path, kind, trace, marked=marked, not_secret=not_secret))
        workspace.preferences.output_folder = path.parent
        commands = [UiCommand("Open trace", lambda: workspace.project.open(path))] if kind == "trace" else []
        state = "with nothing hidden" if marked is None else "with secrets hidden"
        workspace.notices.post("done", "note", f"Exported {path}, {state}.", *commands)


def _write_export(
    path: Path, kind: str, trace: Trace, marked: Sequence[str] | None, not_secret: frozenset[bytes]
) -> None:
    if marked is not None:
        trace = redact(
            trace, [secret for secret in find_secrets(trace, marked) if secret.value not in not_secret]
        )
    if kind in FORMATS:
        write_atomically(path, FORMATS[kind].render(trace).encode())
    else:
        write_trace(path, trace)


def _file_row(file: tuple[str, int]) -> TreeRow:
    return TreeRow(file[0], [TextSpan(file[0])], "file", tail=TextSpan(counted(file[1], "byte"), "muted"))
