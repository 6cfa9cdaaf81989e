"""The list of commands and what-ifs that the user entered, which each new run repeats."""

from itertools import count
from pathlib import Path

from msgspec import structs
from PySide6.QtCore import QObject, Signal

from workbench.gui.session.debug_client import DebugClient
from workbench.gui.session.project import ProjectController
from workbench.gui.state.recording import Recording
from workbench.trace.events import Journaled
from workbench.trace.journal import RunCommand, RunLua, SaveFile
from workbench.trace.model import Setup
from workbench.worker import protocol as p
from workbench.worker.kept_action_types import KeptAction


class KeptActions(QObject):
    """Holds one list for each scenario until the window closes. The replay of a trace has none."""

    changed = Signal()

    def __init__(self, client: DebugClient, project: ProjectController, recording: Recording) -> None:
        super().__init__(client)
        self._client, self._project, self._recording = client, project, recording
        self.items: list[KeptAction] = []
        self.steps: dict[int, int] = {}  # The step at which the current run performed each action, by its id.
        self.edit_count = 0  # How often the user has changed or removed an action.
        self._edited: set[int] = set()  # The current run performed another version of these actions.
        self._lists: dict[tuple[Path | None, str], list[KeptAction]] = {}
        self._ids = count(1)
        client.waiting_actions = self._waiting
        client.starting.connect(self._on_starting)
        client.action_started.connect(self._on_action_started)
        project.loaded.connect(self._on_loaded)

    def is_edited(self, kept: KeptAction) -> bool:
        return kept.id in self._edited

    def set_line(self, kept: KeptAction, line: str) -> None:
        assert isinstance(kept.action, RunCommand)
        edited = structs.replace(kept, action=structs.replace(kept.action, line=line))
        self.items[:] = [edited if item.id == kept.id else item for item in self.items]
        if kept.id in self.steps:
            self._edited.add(kept.id)
        self._after_edit()

    def remove(self, kept: KeptAction) -> None:
        items = self.items
        position = [item.id for item in items].index(kept.id)
        moment = items.pop(position).moment
        if position < len(items) and items[position].moment.when == "previous":
            items[position] = structs.replace(items[position], moment=moment)
        self._after_edit()

    def clear(self) -> None:
        self.items.clear()
        self._after_edit()

    def copy_to(self, path: Path) -> None:
        """Keep the lists of the open project for its copy at `path`."""
        for (project, scenario), items in list(self._lists.items()):
            if project == self._project.path:
                self._lists[path, scenario] = list(items)

    def rename_scenario(self, old: str, new: str) -> None:
        if items := self._lists.pop((self._project.path, old), None):
            self._lists[self._project.path, new] = items

    def _after_edit(self) -> None:
        self.edit_count += 1
        if self._client.pause and not self._client.is_running:
            self._send_waiting()
        self.changed.emit()

    def _waiting(self) -> tuple[KeptAction, ...]:
        return tuple(kept for kept in self.items if kept.id not in self.steps)

    def _send_waiting(self) -> None:
        self._client.engine.send(p.SetKeptActions(self._waiting()))

    def _on_loaded(self, is_new: bool) -> None:
        if (is_new and not self._project.header) or self._project.opened_trace:
            self.items = []
            self.changed.emit()

    def _on_starting(self, setup: Setup) -> None:
        project = self._project
        self.items = (
            [] if project.opened_trace else self._lists.setdefault((project.path, setup.scenario), [])
        )
        self.steps, self._edited = {}, set()
        self.changed.emit()

    def _on_action_started(self, report: p.ActionStarted) -> None:
        kept = report.kept
        if self._project.opened_trace:
            return
        if kept.id:
            self.steps[kept.id] = report.step
            # The run has replaced the ids of jobs with those that they have now.
            self.items[:] = [kept if item.id == kept.id else item for item in self.items]
        else:
            self._handle_discarded()
            # A saved file is on disk for the next run, and a Lua statement belongs to one pause.
            if not isinstance(kept.action, SaveFile | RunLua):
                self._add(structs.replace(kept, id=next(self._ids)), report.step)
        self.changed.emit()

    def _add(self, kept: KeptAction, step: int) -> None:
        performed = [number for number, item in enumerate(self.items, 1) if item.id in self.steps]
        self.items.insert(max(performed, default=0), kept)
        self.steps[kept.id] = step

    def _handle_discarded(self) -> None:
        """Handle the later actions, which a new action discards after the user has stepped back.

        Commands wait for their moments again. What-ifs are removed, since the new action replaces them.
        """
        in_trace = {event.step for event in self._recording.index.all(Journaled)}
        discarded = {number for number, step in self.steps.items() if step not in in_trace}
        self.steps = {number: step for number, step in self.steps.items() if number not in discarded}
        self._edited -= discarded
        self.items[:] = [
            item for item in self.items if item.id not in discarded or isinstance(item.action, RunCommand)
        ]
        if discarded:
            self._send_waiting()
