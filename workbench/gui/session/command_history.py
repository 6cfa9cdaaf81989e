"""The results of the commands in the current run, and their results before the last edit."""

import shlex
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import islice
from typing import NamedTuple

from PySide6.QtCore import QObject

from workbench.gui.session.debug_client import DebugClient
from workbench.gui.session.kept_actions import KeptActions
from workbench.gui.session.project import ProjectController
from workbench.gui.state.recording import Recording
from workbench.reports import submissions
from workbench.reports.command_results import CommandSummary, ResultChange, result_changes, summarise
from workbench.trace.journal import RunCommand
from workbench.trace.model import Setup
from workbench.trace.records import NOW
from workbench.worker import protocol as p

MAX_SCENARIO_REQUESTS = 500


class ComparedCommand(NamedTuple):
    """A command that has exited in the current run."""

    request: submissions.Submission
    result: CommandSummary
    changes: list[ResultChange] | None  # This is None if the command did not run before the last edit.


class CommandHistory(QObject):
    """Remembers the result of each command, and compares a run after an edit with those results."""

    def __init__(
        self, client: DebugClient, project: ProjectController, recording: Recording, kept: KeptActions
    ) -> None:
        super().__init__(client)
        self._client, self._project, self._recording, self._kept = client, project, recording, kept
        self._before: dict[Hashable, CommandSummary] = {}
        self._latest: dict[Hashable, CommandSummary] = {}
        self._scenario: object = None
        self._input: object = None
        client.halted.connect(self._on_halt)
        client.starting.connect(self._on_starting)

    @property
    def has_earlier_results(self) -> bool:
        return bool(self._before) and not self._project.opened_trace

    def compare(self) -> dict[Hashable, ComparedCommand]:
        """Return the user's commands by their `KeptAction.id`, and the scenario's requests by other keys."""
        index, has_ended = self._recording.index, isinstance(self._client.halt, p.Finished)
        compared = {}
        for key, request in self._requests():
            if request.ended:
                result = summarise(index, request, has_ended and self._client.is_alive)
                before = self._before.get(key) if self.has_earlier_results else None
                compared[key] = ComparedCommand(request, result, before and result_changes(before, result))
        return compared

    def _requests(self) -> Iterator[tuple[Hashable, submissions.Submission]]:
        requests = submissions.requests(self._recording.index, NOW - 1)
        typed = [request for request in requests if request.command.started.origin == "console"]
        for kept in self._kept.items:
            step, action = self._kept.steps.get(kept.id), kept.action
            if step is not None and isinstance(action, RunCommand) and not self._kept.is_edited(kept):
                for position, request in enumerate(typed):
                    started = request.command.started
                    if (
                        started.step >= step
                        and started.user == action.user
                        and _is_line(started.line, action)
                    ):
                        yield kept.id, typed.pop(position)
                        break
        seen: Counter[tuple[str, str]] = Counter()
        of_scenario = (request for request in requests if request.command.started.origin == "scenario")
        for request in islice(of_scenario, MAX_SCENARIO_REQUESTS):
            command = request.command.started.user, request.command.started.line
            seen[command] += 1
            yield (command, seen[command]), request

    def _on_halt(self) -> None:
        halt = self._client.halt
        if isinstance(halt, p.Finished) or (halt and self._kept.steps and not halt.in_past):
            self._latest |= {key: command.result for key, command in self.compare().items()}

    def _on_starting(self, setup: Setup) -> None:
        scenario, run_input = (self._project.path, setup.scenario), (setup, self._kept.edit_count)
        if scenario != self._scenario:
            self._before, self._latest = {}, {}
        elif run_input != self._input:
            self._before = dict(self._latest)
        self._scenario, self._input = scenario, run_input


def _is_line(started: str, action: RunCommand) -> bool:
    """Return whether a started command is the typed one. The shell records it with normalised quotes."""
    return started == action.line or started == shlex.join(shlex.split(action.line))
