"""The Payload panel."""

from collections.abc import Sequence

from PySide6.QtCore import QSize

from workbench.gui.inspector.payload_rows import PayloadRows
from workbench.gui.panel import TreePanel
from workbench.gui.widgets.labels import ElidedLabel, plain_label
from workbench.gui.widgets.layout import hbox, surface
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.rows import TreeRow
from workbench.gui.workspace import Workspace
from workbench.reports.payload_history import PayloadHistory


class PayloadPanel(TreePanel):
    """Follows the selected job's payloads from hook to hook, and shows who could read them."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Payload")
        self._history: PayloadHistory | None = None
        self._job_id: int | None = None
        self._needs_reveal = True
        self.title = ElidedLabel("heading")
        heading = surface("base")
        readers = plain_label("Who can read it", "muted")
        hbox(heading, self.title, readers, margins=(8, 4, 6, 2), stretch=self.title)
        self.body.insertWidget(0, heading)
        self.explanation = plain_label(wrap=True)
        self.explanation.setProperty("banner", "note")
        self.explanation.setContentsMargins(8, 3, 8, 3)
        self.body.addWidget(self.explanation)
        workspace.selection.changed.connect(self._on_selection)
        workspace.project.loaded.connect(self._on_loaded)
        self._on_selection(None)

    def minimumSizeHint(self) -> QSize:
        """Keep room for a few rows, even if the user has made the timeline's slot very low."""
        return QSize(24, 11) * self.fontMetrics().height()

    def _on_loaded(self, is_new: bool) -> None:
        if is_new:
            self._job_id = self._history = None

    def _on_selection(self, origin: object) -> None:
        """Follow the selected job. If the selection has no job, the panel stays on the previous one."""
        picked = self.workspace.selection.picked
        call = self.recording.index.calls.get(picked.call or 0)
        self._job_id = picked.job or (call and call.started.job) or self._job_id
        self._needs_reveal = origin is not self
        self.invalidate()

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        index, upto = self.recording.index, self.recording.upto
        job = index.jobs.get(self._job_id or 0)
        if job is None or job.position > upto:
            self._history = None
            return self.workspace.empty_state("package", "Select a job to follow its payload.")
        if self._history is None or self._history.job is not job:
            self._history = PayloadHistory(index, job)
        self._history.move_to(upto)
        self.title.show_text(f"Payload of job {job.id}")
        return PayloadRows(self.workspace, self._history).rows() or EmptyState(
            "package", f"Job {job.id} has no payload, because no hook that can return one has run for it."
        )

    def refresh(self) -> EmptyState | None:
        empty_state = super().refresh()
        if self._needs_reveal and self._history:
            self._needs_reveal = False
            call = self.workspace.selected_call()
            self.tree.reveal(PayloadRows(self.workspace, self._history).call_keys(call) if call else ())
        row = self.tree.current_row if self.tree.selectedItems() else None
        self.explanation.setText(row.tooltip if row else "")
        self.explanation.setVisible(bool(row and row.tooltip))
        return empty_state
