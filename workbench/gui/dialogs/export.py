"""The Export trace dialog, and the command that copies a bug report."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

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
from workbench.gui.dialogs.redaction_check import RedactionCheckBar
from workbench.gui.session.tasks import in_thread
from workbench.gui.widgets.labels import plain_label
from workbench.gui.widgets.layout import hbox
from workbench.gui.widgets.row_tree import RowTree
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand, group_row, note_row, paged
from workbench.gui.workspace import Workspace
from workbench.reports import values
from workbench.reports.export import FORMATS
from workbench.trace.events import CallEnded
from workbench.trace.file import write_trace
from workbench.trace.model import TRACE_SUFFIX, Trace
from workbench.trace.redaction.redactor import Redaction
from workbench.trace.redaction.secrets import PLACEHOLDER, Secret, SecretSearch
from workbench.trace.redaction.text_fields import as_bytes
from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput
from workbench.util.text import counted, one_line

_FORMAT_TITLES = {
    "trace": "Trace: opens and replays in the workbench",
    "html": "HTML: one page for any browser",
    "markdown": "Markdown: a summary for a ticket",
    "perfetto": "Perfetto: for ui.perfetto.dev",
}
_UNFINISHED_WARNING = (
    "The run has not ended, so the trace lacks its later events and findings. "
    "To include them, cancel and press F5 first."
)


def _suffix(kind: str) -> str:
    return FORMATS[kind].suffix if kind in FORMATS else TRACE_SUFFIX


def copy_bug_report(workspace: Workspace) -> None:
    def render() -> tuple[str, str]:
        redaction = Redaction.of(trace, marked)
        return FORMATS["markdown"].render(redaction.trace), redaction.summary()

    async def copy() -> None:
        text, summary = await in_thread(render)
        QApplication.clipboard().setText(text)
        workspace.notices.confirm(f"Copied a Markdown bug report to the clipboard. {summary}.")

    trace, marked = workspace.recording.snapshot(), list(workspace.project.marked_secrets)
    workspace.session.tasks.start(copy())


class _Choices(NamedTuple):
    """What the user has chosen to hide."""

    marked: tuple[str, ...]
    ticked: dict[bytes, bool]  # The values whose check box the user has changed.

    def hides(self, secret: Secret) -> bool:
        return self.ticked.get(secret.value, not secret.is_name)

    def apply(self, search: SecretSearch) -> Redaction:
        return Redaction(search, list(filter(self.hides, search.secrets(self.marked))))


class _Preview(NamedTuple):
    """What an export would hide and include."""

    search: SecretSearch
    secrets: list[Secret]
    occurrences: Counter[bytes]
    warnings: list[str]
    payloads: list[tuple[bytes, bytes]]  # Each distinct payload, before and after redaction.
    files: list[tuple[str, int]]  # The project's files that are included, with their sizes.


def _preview(search: SecretSearch, choices: _Choices) -> _Preview:
    trace, secrets, redaction = search.trace, search.secrets(choices.marked), choices.apply(search)
    payloads = dict.fromkeys(event.payload for event in trace.events if isinstance(event, CallEnded))
    files = trace.header.setup.files
    return _Preview(
        search,
        secrets,
        Redaction(search, secrets).occurrences,
        redaction.code_warnings(),
        [(payload, redaction.hide_in_file("", payload)) for payload in payloads if payload],
        [(name, len(content)) for name, content in files.items() if name not in redaction.emptied_files],
    )


class ExportForm(Form):
    """The dialog that exports a trace, and previews what is hidden and what stays readable."""

    def __init__(self, workspace: Workspace, kind: str = "trace") -> None:
        super().__init__(workspace, "Export trace", "Export")
        self._trace = workspace.recording.snapshot()
        self._ticked: dict[bytes, bool] = {}
        self._preview: _Preview | None = None
        self._causes: list[bytes] = []  # Hiding these values changed the run in the last check.
        self._failed_check: _Choices | None = None  # A second click exports with these choices anyway.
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
        self.contents = RowTree("Hidden values and included contents")
        self.contents.setMinimumHeight(self.fontMetrics().height() * 8)
        self.mark = QLineEdit(placeholderText="Other text to hide wherever it occurs")
        self.mark.setAccessibleName("Other text to hide")
        self.mark_button = QPushButton("Hide &text", autoDefault=False)
        self.add_field("&File", self.file)
        self.add_field("F&ormat", self.kind)
        self.add_field("&Note", self.note)
        self.unfinished = plain_label(_UNFINISHED_WARNING, "warning", wrap=True)
        self.add_field("", self.unfinished)
        is_unfinished = bool(workspace.session.pause or workspace.session.is_running)
        self.fields.setRowVisible(self.unfinished, is_unfinished)
        mark_row = QWidget()
        hbox(mark_row, self.mark, self.mark_button, stretch=self.mark)
        for part in (self.hide_secrets, self.contents, mark_row):
            self.add_field("", part)
        self.check_bar = RedactionCheckBar()
        self.fields.addRow(self.check_bar)
        self.resize(self.fontMetrics().height() * 52, self.fontMetrics().height() * 42)
        self.kind.currentIndexChanged.connect(self._on_format_changed)
        self.hide_secrets.toggled.connect(self._update_preview)
        self.mark_button.clicked.connect(self._mark_as_secret)
        self._update_preview()

    def _on_format_changed(self) -> None:
        self._forget_check()
        path = self.file.path
        self.file.set_path(path.parent / (path.name.partition(".")[0] + _suffix(self.kind.currentData())))

    def _choices(self) -> _Choices:
        return _Choices(tuple(self.workspace.project.marked_secrets), dict(self._ticked))

    def _forget_check(self) -> None:
        self._failed_check = None
        self.confirm.setText("Export")
        self.error.hide()

    def _mark_as_secret(self) -> None:
        if text := self.mark.text().strip():
            self.mark.clear()
            self._hide(text)

    def _hide(self, text: str) -> None:
        self.workspace.project.marked_secrets.append(text)
        self._ticked.pop(as_bytes(text), None)
        self._update_preview()

    def _update_preview(self) -> None:
        async def update() -> None:
            preview = await in_thread(
                lambda: _preview(known.search if known else SecretSearch(trace), choices)
            )
            if choices == self._choices():
                self._preview = preview
                self._show_contents()

        trace, known, choices = self._trace, self._preview, self._choices()
        self._forget_check()
        self._show_contents()
        self.finished.connect(self.workspace.session.tasks.start(update()).cancel)

    def _show_contents(self) -> None:
        preview = self._preview
        if preview is None:
            self.contents.show_rows([note_row("Looking for secrets…")])
            return
        is_hiding = self.hide_secrets.isChecked()
        count = sum(map(self._choices().hides, preview.secrets)) if is_hiding else 0
        if is_hiding:
            hidden = paged(
                preview.secrets, lambda secret: self._secret_row(secret, preview), lambda secret: secret.label
            )
            hidden += (note_row(warning, "warning") for warning in preview.warnings)
            hidden = hidden or [note_row("None were found. You can add text to hide below.")]
        else:
            hidden = [
                note_row(
                    f"Nothing is hidden. {counted(len(preview.secrets), 'possible secret')} will be visible.",
                    "warning",
                )
            ]
        payloads = [(old, new if is_hiding else old) for old, new in preview.payloads]
        payloads = [(old, new) for old, new in payloads if not PLACEHOLDER.fullmatch(new)]
        payload_rows = paged(payloads, self._payload_row, lambda payload: _shortened(payload[1], 20))
        files = paged(preview.files, _file_row, lambda file: file[0])
        events = note_row(
            f"{counted(len(self._trace.events), 'event')}: calls, values, log, commands, written files",
            "text",
        )
        groups = [group_row("Values to hide", hidden.copy, f"{count:,}")]
        if payloads:
            groups.append(group_row("Payloads that stay readable", payload_rows.copy, f"{len(payloads):,}"))
        self.contents.show_rows([*groups, group_row("Included in the export", lambda: [events, *files])])

    def _secret_row(self, secret: Secret, preview: _Preview) -> TreeRow:
        def toggle() -> None:
            self._ticked[secret.value] = not self._choices().hides(secret)
            self._update_preview()

        occurrences = counted(preview.occurrences[secret.value], "occurrence")
        tail = TextSpan(occurrences, "muted")
        if secret.value in self._causes:
            tail = TextSpan("hiding it changes the run", "error")
        elif secret.is_name:
            tail = TextSpan("the run depends on this name", "warning")
        return TreeRow(
            secret.value,
            [TextSpan(_shortened(secret.value, 24)), TextSpan(secret.origin, "muted")],
            tail=tail,
            tail_is_optional=tail.role == "muted",
            tooltip=f"{_shortened(secret.value, 200)}\n{secret.origin}\nIts placeholder is {secret.label}.",
            checked=self._choices().hides(secret),
            toggle=toggle,
        )

    def _payload_row(self, payload: tuple[bytes, bytes]) -> TreeRow:
        original, exported = payload
        return TreeRow(
            original,
            [TextSpan(_shortened(exported, 200))],
            tail=TextSpan(counted(len(exported), "byte"), "muted"),
            checked=False if self.hide_secrets.isChecked() else None,
            toggle=lambda: self._hide(original.decode(errors="surrogateescape")),
            tooltip="Tick the box to hide this payload wherever it occurs.",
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
        summary = "Nothing was hidden."
        if self.hide_secrets.isChecked():
            trace, summary = await self._redact(trace, is_replayable=kind == "trace")
        await in_thread(lambda: _write_export(path, kind, trace))
        workspace.preferences.output_folder = path.parent
        commands = [UiCommand("Open trace", lambda: workspace.project.open(path))] if kind == "trace" else []
        workspace.notices.confirm(f"Exported {path}. {summary}", *commands)

    async def _redact(self, trace: Trace, is_replayable: bool) -> tuple[Trace, str]:
        """Return the redacted trace and a summary. Raises BadInput the first time that its replay differs."""

        def redact() -> tuple[Redaction, bool, str]:
            redaction = choices.apply(SecretSearch(trace))
            return redaction, redaction.changes_inputs, f"{redaction.summary()}."

        choices = self._choices()
        editors = (self.kind, self.hide_secrets, self.contents, self.mark, self.mark_button)
        for editor in editors:  # A change during the check would not be in the exported file.
            editor.setEnabled(False)
        redaction, changes_inputs, summary = await in_thread(redact)
        needs_check = is_replayable and changes_inputs and choices != self._failed_check
        verdict = await self.check_bar.check(redaction) if needs_check else None
        for editor in editors:
            editor.setEnabled(True)
        if verdict and verdict.problems:
            self._failed_check, self._causes = choices, verdict.causes
            self._show_contents()
            self.confirm.setText("Export anyway")
            fix = "If that value is not a secret, untick it." if verdict.causes else ""
            raise BadInput(" ".join(verdict.problems), fix=fix)
        if is_replayable and choices == self._failed_check:
            summary += " The trace did not pass the replay check."
        elif verdict:
            summary += " A replay gave the same outcomes and findings."
        return redaction.trace, summary


def _write_export(path: Path, kind: str, trace: Trace) -> None:
    if kind in FORMATS:
        write_atomically(path, FORMATS[kind].render(trace).encode())
    else:
        write_trace(path, trace)


def _shortened(value: bytes, width: int) -> str:
    return one_line(values.payload_text(value[:400]), width)


def _file_row(file: tuple[str, int]) -> TreeRow:
    return TreeRow(file[0], [TextSpan(file[0])], "file", tail=TextSpan(counted(file[1], "byte"), "muted"))
