"""The selection that all views share."""

from msgspec import Struct
from PySide6.QtCore import QObject, Signal

from workbench.trace.events import Place
from workbench.util.problems import Problem


class SelectionTarget(Struct, frozen=True):
    """The ids of what the user selected. Each view reveals the parts that it can show."""

    call: int | None = None
    job: int | None = None
    command: int | None = None
    event: int | None = None  # A position in the trace's events.
    place: Place | None = None


def problem_selection(problem: Problem) -> SelectionTarget:
    place = Place(problem.file, problem.line or 1) if problem.file else None
    return SelectionTarget(problem.call, problem.job, place=place)


class Selection(QObject):
    """Holds the current selection, and signals every change."""

    changed = Signal(object)  # Carries the view that made the change, which does not need to reveal it.

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.picked = SelectionTarget()

    def pick(self, picked: SelectionTarget, origin: object = None) -> None:
        self.picked = picked
        self.changed.emit(origin)

    def clear(self, origin: object = None) -> None:
        self.pick(SelectionTarget(), origin)
