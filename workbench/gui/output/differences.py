"""The run that is shown, compared with another: a trace from a file, or one kept earlier."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from workbench.gui.dialogs.form import browse_for
from workbench.gui.panel import TreePanel
from workbench.gui.session.tasks import in_thread
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.widgets.labels import ElidedLabel
from workbench.gui.widgets.notices import link_button
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand, paged
from workbench.gui.workspace import Workspace
from workbench.reports.diff import RunDifference, diff
from workbench.trace.file import read_trace
from workbench.trace.model import TRACE_SUFFIX, Trace
from workbench.util.problems import BadInput
from workbench.util.text import counted, one_line


class DifferencesPanel(TreePanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Differences")
        self._other: Trace | None = None
        self._other_name = self._trouble = ""
        self._compared: tuple[Trace, Trace, int] | None = None
        self._differences: list[RunDifference] | None = None
        self.summary = ElidedLabel("muted")
        self.keep = link_button(UiCommand("Keep this run to compare with", self._keep_this_run))
        self.browse = link_button(UiCommand("Compare with a trace…", self.ask_for_trace))
        self.add_footer(self.summary, self.keep, self.browse)

    def ask_for_trace(self) -> None:
        start, mode = self.workspace.preferences.output_folder, QFileDialog.FileMode.ExistingFile
        browse_for(
            self,
            "Compare with a trace",
            start,
            mode,
            self._read_soon,
            f"Traces (*{TRACE_SUFFIX});;All files (*)",
        )

    def _read_soon(self, path: Path) -> None:
        async def read() -> None:
            try:
                self._compare_with(await in_thread(lambda: read_trace(path)), path.name)
            except BadInput as error:
                self._trouble = str(error)
                self.invalidate()

        self.session.tasks.start(read())

    def _keep_this_run(self) -> None:
        if self.recording.trace:
            self._compare_with(self.recording.snapshot(), "the kept run")

    def _compare_with(self, other: Trace, name: str) -> None:
        self._other, self._other_name, self._trouble = other, name, ""
        self.invalidate()

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        other, trace = self._other, self.recording.trace
        self.summary.show_text("")
        if self._trouble:
            return EmptyState("error", self._trouble, role="error")
        if not (other and trace):
            return EmptyState(
                "diff", "Keep this run, change something and run again; or compare with a trace."
            )
        if self.session.is_running or self.session.pause:
            return self.workspace.empty_state(
                "diff", "The comparison waits for the end of this run.", self.shared_actions.run
            )
        self._update(other, trace)
        if self._differences is None:
            return EmptyState("loading", "Comparing…")
        self.summary.show_text(
            f"{counted(len(self._differences), 'difference')}: {self._other_name} → this run"
        )
        if not self._differences:
            return EmptyState(
                "pass",
                f"The same calls, results, payloads and jobs as in {self._other_name}.",
                role="success",
            )
        return paged(list(enumerate(self._differences)), _row, lambda numbered: str(numbered[0] + 1))

    def _update(self, other: Trace, trace: Trace) -> None:
        async def compare() -> None:
            differences = await in_thread(lambda: diff(other, copy))
            if self._compared is wanted:
                self._differences = differences
                self.invalidate()

        known, wanted = self._compared, (other, trace, len(trace.events))
        if not (known and known[0] is other and known[1] is trace and known[2] == len(trace.events)):
            self._compared, self._differences = wanted, None
            copy = self.recording.snapshot()
            self.session.tasks.start(compare())


def _row(numbered: tuple[int, RunDifference]) -> TreeRow:
    number, difference = numbered
    before, after = difference.before or "absent", difference.after or "absent"
    one_sided = "diff-added" if difference.after else "diff-removed"
    return TreeRow(
        number,
        [
            TextSpan(difference.what),
            TextSpan(f"{one_line(before, 60)} →", "muted"),
            TextSpan(after, "changed"),
        ],
        "diff-modified" if difference.before and difference.after else one_sided,
        tooltip=f"{difference.what}\nBefore: {before}\nNow: {after}",
        picked=SelectionTarget(difference.call_b) if difference.call_b is not None else None,
    )
