"""The Upgrade panel."""

import os
from collections.abc import Iterable, Sequence
from typing import cast, get_args

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QComboBox, QPushButton

from workbench.gui.out_of_date_banner import OutOfDateBanner
from workbench.gui.output.problems import ProblemDetail
from workbench.gui.panel import TreePanel
from workbench.gui.session.worker_client import WorkerClient
from workbench.gui.state.selection import problem_selection
from workbench.gui.theme.icons import SEVERITY_ICONS
from workbench.gui.widgets.labels import ElidedLabel, plain_label
from workbench.gui.widgets.layout import splitter
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand
from workbench.gui.workspace import Workspace
from workbench.reports import describe
from workbench.slurm.releases import RELEASES
from workbench.trace.model import LuaVersion
from workbench.upgrade.protocol import CheckUpgrade
from workbench.upgrade.result import UpgradeItem, UpgradeProgress, UpgradeResult
from workbench.upgrade.versions import Versions
from workbench.util.problems import Problem, RuleId
from workbench.worker.protocol import RequestFailed

_INTRODUCTION = (
    "Select your current and your future versions, and click Check to see what the upgrade breaks."
)
_WORKER_DIED = Problem(
    RuleId.ENGINE_DIED, "The check ended unexpectedly.", fix="Click Check to start it again."
)


class VersionChoice:
    """The two lists that select a Slurm release and a Lua version."""

    def __init__(self, when: str) -> None:
        self.slurm = self._list(f"{when} Slurm release", "Slurm", (release.name for release in RELEASES))
        self.lua = self._list(f"{when} Lua version", "Lua", get_args(LuaVersion))

    @staticmethod
    def _list(name: str, product: str, versions: Iterable[str]) -> QComboBox:
        box = QComboBox()
        box.setAccessibleName(name)
        for version in versions:
            box.addItem(f"{product} {version}", version)
        return box

    @property
    def versions(self) -> Versions:
        return Versions(self.slurm.currentData(), cast(LuaVersion, self.lua.currentData()))

    def select(self, versions: Versions) -> None:
        self.slurm.setCurrentIndex(self.slurm.findData(versions.slurm))
        self.lua.setCurrentIndex(self.lua.findData(versions.lua))


class UpgradePanel(TreePanel):
    """Checks the open project in a worker process, and lists the changes with their lines and fixes."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Changes that the upgrade causes")
        self.report: UpgradeProgress | UpgradeResult | RequestFailed | None = None
        self._client = WorkerClient("upgrade", UpgradeProgress | UpgradeResult | RequestFailed)
        self._client.received.connect(self._show_report)
        self._client.died.connect(lambda: self._show_report(RequestFailed(0, _WORKER_DIED)))
        self.detail = ProblemDetail()
        self.body.addWidget(splitter(self.tree, self.detail, sizes=(4100, 5900)))
        self.summary = ElidedLabel("muted")
        self.old, self.new = VersionChoice("Current"), VersionChoice("Future")
        self.button = QPushButton()
        self.button.clicked.connect(self._on_button)
        lists = (self.old.slurm, self.old.lua, plain_label("to"), self.new.slurm, self.new.lua)
        self.add_footer(self.summary, *lists, self.button)
        self.out_of_date = OutOfDateBanner(workspace, UiCommand("Check again", self._start))
        self.add_banner(self.out_of_date)
        self._on_loaded(is_new=True)
        for box in (self.old.slurm, self.old.lua, self.new.slurm, self.new.lua):
            box.currentIndexChanged.connect(lambda: self._show_report(None))
        workspace.project.loaded.connect(self._on_loaded)
        workspace.window.installEventFilter(self)

    @property
    def is_checking(self) -> bool:
        return isinstance(self.report, UpgradeProgress)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Close:
            self._client.close()
        return False

    def refresh(self) -> EmptyState | None:
        self.button.setText("Cancel" if self.is_checking else "Check")
        self.button.setEnabled(self.workspace.project.folder is not None)
        result = self.report if isinstance(self.report, UpgradeResult) else None
        self.summary.show_text(f"{result.verdict} {result.extent}" if result and result.items else "")
        return super().refresh()

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        match self.report:
            case UpgradeProgress(done=done, total=total):
                return EmptyState("loading", f"Comparing both versions… {100 * done // total}%")
            case RequestFailed(problem=problem):
                return EmptyState("error", str(problem), role="error")
            case UpgradeResult(items=[]) as result:
                return EmptyState("pass", f"{result.verdict} {result.extent}", role="success")
            case UpgradeResult(items=items):
                return [self._row(item) for item in items]
        if self.workspace.project.folder is None:
            return EmptyState("search", "Open a project or a script to check an upgrade.")
        return EmptyState("search", _INTRODUCTION)

    def _row(self, item: UpgradeItem) -> TreeRow:
        problem = item.problem
        icon, role = SEVERITY_ICONS[problem.severity]
        return TreeRow(
            (problem.file, problem.line, item.changed_in),
            [
                TextSpan(item.changed_in or problem.rule, bold=True),
                TextSpan(problem.summary or problem.message),
            ],
            icon=icon,
            icon_role=role,
            tail=TextSpan(describe.problem_place(problem), "muted"),
            tooltip=str(problem),
            clipboard_text=str(problem),
            picked=problem_selection(problem),
            choose=lambda: self.detail.show_problem(problem, ()),
        )

    def _on_loaded(self, is_new: bool) -> None:
        if is_new:
            header = self.workspace.project.header
            current = (
                Versions(header.setup.slurm, header.setup.lua)
                if header
                else Versions(RELEASES[-1].name, "5.4")
            )
            self.old.select(current)
            self.new.select(Versions(RELEASES[-1].name, current.lua))
            self._show_report(None)

    def _on_button(self) -> None:
        if self.is_checking:
            self._show_report(None)
        else:
            self._start()

    def _start(self) -> None:
        project = self.workspace.project
        self._show_report(None)
        if not (project.folder and project.path):
            return
        self.workspace.editor.save_all()
        self.out_of_date.remember_inputs()
        paths = [project.folder / name for name in project.scenarios if name not in project.generated_files]
        self._show_report(UpgradeProgress(0, 1))
        self._client.send(
            CheckUpgrade(
                list(map(os.fsencode, paths or [project.path])), self.old.versions, self.new.versions
            )
        )

    def _show_report(self, report: UpgradeProgress | UpgradeResult | RequestFailed | None) -> None:
        self.report = report
        if report is None:
            self.out_of_date.forget_inputs()
        if not self.is_checking:
            self._client.close()
        if isinstance(report, UpgradeResult) and report.items:
            self.detail.show_problem(report.items[0].problem, ())
        self.invalidate()
