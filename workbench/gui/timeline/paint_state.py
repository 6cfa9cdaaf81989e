"""The input and the results of painting the timeline once."""

from collections.abc import Callable
from dataclasses import dataclass, field

from PySide6.QtCore import QRectF

from workbench.reports.timeline.axis import TimeScale
from workbench.reports.timeline.chart import Chart, SpanLocation
from workbench.reports.timeline.lanes import LaneGroup, LaneRow

VisibleTrack = tuple[LaneRow | LaneGroup, int]  # The number is its nesting depth in groups.


@dataclass
class PaintState:
    """Everything that is needed to paint one frame, and the hit-test data that painting produces."""

    chart: Chart
    scale: TimeScale
    lines: list[VisibleTrack]
    numbers: dict[LaneRow | LaneGroup, int]  # The index of each track in `lines`.
    top: int  # The y at which the lanes start, below the ruler.
    bottom: int
    line_height: int
    scrolled: int
    now_us: int
    present_us: int  # This is later than `now_us` after the user has stepped back.
    upto: int
    in_history: bool
    selected: int | None
    hovered: int | None
    matches_search: Callable[[int], bool] | None  # Spans that do not match are dimmed.
    # Painting fills these in: the clickable areas, the spans that arrows point to, and the visible labels.
    targets: list[tuple[QRectF, int]] = field(default_factory=list)
    arrow_heads: set[int] = field(default_factory=set)
    labels: dict[int, str] = field(default_factory=dict)
    label_boxes: list[QRectF] = field(default_factory=list)

    def y(self, number: int) -> int:
        return self.top + number * self.line_height - self.scrolled

    def number_at(self, y: float) -> int | None:
        number = int((y - self.top + self.scrolled) // self.line_height)
        return number if y >= self.top and number < len(self.lines) else None

    def shown(self) -> range:
        last = (self.scrolled + self.bottom - self.top) // self.line_height
        return range(self.scrolled // self.line_height, min(last + 1, len(self.lines)))

    def centre_y(self, location: SpanLocation) -> float:
        """Return the centre y of the span's row, or of the collapsed group that contains it."""
        tracks: list[LaneRow | LaneGroup] = [location.row, *reversed(location.row.lane.groups)]
        return (
            self.y(next((self.numbers[track] for track in tracks if track in self.numbers), 0))
            + self.line_height / 2
        )

    def box(self, span: int) -> QRectF | None:
        return next((box for box, target in self.targets if target == span), None)
