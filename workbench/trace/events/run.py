"""Events of the run itself: the scenario, the journal and the end."""

from typing import Literal

from workbench.trace.events.base import Event
from workbench.trace.journal import Action
from workbench.util.field_markers import Prose
from workbench.util.problems import Problem


class Journaled(Event, frozen=True):
    """A journal entry took effect. These events are the trace's journal."""

    action: Action


class ProjectFileChanged(Event, frozen=True):
    """A scenario's `copy` or a saved edit replaced a project file."""

    file: str
    content: bytes


class ExpectationChecked(Event, frozen=True):
    file: str
    line: int
    ok: bool
    expected: Prose
    actual: Prose = ""


class ProblemFound(Event, frozen=True):
    """A finding that only the part which met it could name: a refused setting, something not modelled."""

    problem: Problem


class RunEnded(Event, frozen=True):
    # "idle": nothing was left to do. "finished": the steps were over, though jobs were not.
    reason: Literal["idle", "finished", "stopped", "limit"]
    detail: Prose = ""
