"""The Differences panel."""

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
    """Compares the current run with a baseline, which is a trace file or an earlier run."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Differences")
        self._baseline: Trace | None = None
        self._baseline_name = self._error = ""
        self._compared: tuple[Trace, Trace, int] | None = None
        self._differences: list[RunDifference] | None = None
        self.summary = ElidedLabel("muted")
        self.keep = link_button(UiCommand("Use this run as the baseline", self._use_this_run_as_baseline))
        self.browse = link_button(UiCommand("Compare with a trace…", self.ask_for_trace))
        self.add_footer(self.summary, self.keep, self.browse)

    def ask_for_trace(self) -> None:
        start, mode = self.workspace.preferences.output_folder, QFileDialog.FileMode.ExistingFile
        filters = f"Traces (*{TRACE_SUFFIX});;All files (*)"
        browse_for(self, "Compare with a trace", start, mode, self._load_baseline, filters)

    def _load_baseline(self, path: Path) -> None:
        async def read() -> None:
            try:
                self._set_baseline(await in_thread(lambda: read_trace(path)), path.name)
            except BadInput as error:
                self._error = str(error)
                self.invalidate()

        self.session.tasks.start(read())

    def _use_this_run_as_baseline(self) -> None:
        if self.recording.trace:
            self._set_baseline(self.recording.snapshot(), "the baseline")

    def _set_baseline(self, baseline: Trace, name: str) -> None:
        self._baseline, self._baseline_name, self._error = baseline, name, ""
        self.invalidate()

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        baseline, trace = self._baseline, self.recording.trace
        self.summary.show_text("")
        if self._error:
            return EmptyState("error", self._error, role="error")
        if not (baseline and trace):
            return EmptyState(
                "diff", "Use this run as the baseline, make a change and run again, or compare with a trace."
            )
        if self.session.is_running or self.session.pause:
            return self.workspace.empty_state(
                "diff", "The comparison appears when this run ends.", self.shared_actions.run
            )
        self._update(baseline, trace)
        if self._differences is None:
            return EmptyState("loading", "Comparing…")
        self.summary.show_text(
            f"{counted(len(self._differences), 'difference')}: {self._baseline_name} → this run"
        )
        if not self._differences:
            return EmptyState(
                "pass",
                f"The calls, results, payloads and jobs are the same as in {self._baseline_name}.",
                role="success",
            )
        return paged(list(enumerate(self._differences)), _row, lambda numbered: str(numbered[0] + 1))

    def _update(self, baseline: Trace, trace: Trace) -> None:
        async def compare() -> None:
            differences = await in_thread(lambda: diff(baseline, snapshot))
            if self._compared is inputs:
                self._differences = differences
                self.invalidate()

        previous, inputs = self._compared, (baseline, trace, len(trace.events))
        if not (
            previous and previous[0] is baseline and previous[1] is trace and previous[2] == len(trace.events)
        ):
            self._compared, self._differences = inputs, None
            snapshot = self.recording.snapshot()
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
        tooltip=f"{difference.what}\nBefore: {before}\nAfter: {after}",
        picked=SelectionTarget(difference.call_b) if difference.call_b is not None else None,
    )
