"""Events of the run itself: the scenario, the journal and the end."""

from typing import Annotated, Literal

from workbench.trace.events.base import Event
from workbench.trace.journal import Action
from workbench.util.field_markers import AddedIn, Prose
from workbench.util.problems import Problem


class Journaled(Event, frozen=True):
    """An action took effect. Together, these events are the trace's journal."""

    action: Action


class ProjectFileChanged(Event, frozen=True):
    """A scenario's `copy` or a saved edit replaced a project file."""

    file: str
    content: bytes


class ExpectationChecked(Event, frozen=True):
    """One of the scenario's expectations was checked."""

    file: str  # The scenario file.
    line: int
    ok: bool
    expected: Prose  # The expectation in words.
    actual: Prose = ""  # What happened instead.


class ProblemFound(Event, frozen=True):
    """The simulation itself reported a finding, such as an invalid setting or an unsupported feature."""

    problem: Problem
    # The problem's line may have waited for a background command, which a real host would not do.
    may_delay_line: Annotated[bool, AddedIn(revision=1)] = False


class RunEnded(Event, frozen=True):
    """The run ended. A trace without this event is incomplete."""

    # "idle" means that nothing was left to do, and "finished" that the steps ended while jobs were active.
    reason: Literal["idle", "finished", "stopped", "limit"]
    detail: Prose = ""
