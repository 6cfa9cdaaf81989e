"""All that one picture of the timeline is drawn from."""

from collections.abc import Callable
from dataclasses import dataclass, field

from PySide6.QtCore import QRectF

from workbench.gui.timeline.axis import TimeScale
from workbench.gui.timeline.chart import Chart, SpanLocation
from workbench.gui.timeline.lanes import LaneGroup, LaneRow

VisibleTrack = tuple[LaneRow | LaneGroup, int]  # With its depth among groups.


@dataclass
class PaintState:
    chart: Chart
    scale: TimeScale
    lines: list[VisibleTrack]
    numbers: dict[LaneRow | LaneGroup, int]  # Where each is in `lines`.
    top: int  # The ruler is above.
    bottom: int
    line_height: int
    scrolled: int
    now_us: int
    present_us: int  # Later than `now_us` in history.
    upto: int
    in_history: bool
    selected: int | None
    hovered: int | None
    matches_search: Callable[[int], bool] | None  # While searching, other spans are faint.
    # Filled in by painting: what can be clicked, where arrows end, and the labels that were shown.
    targets: list[tuple[QRectF, int]] = field(default_factory=list)
    arrow_heads: set[int] = field(default_factory=set)
    labels: dict[int, str] = field(default_factory=dict)

    def y(self, number: int) -> int:
        return self.top + number * self.line_height - self.scrolled

    def number_at(self, y: float) -> int | None:
        number = int((y - self.top + self.scrolled) // self.line_height)
        return number if y >= self.top and number < len(self.lines) else None

    def shown(self) -> range:
        last = (self.scrolled + self.bottom - self.top) // self.line_height
        return range(self.scrolled // self.line_height, min(last + 1, len(self.lines)))

    def middle(self, spot: SpanLocation) -> float:
        """Of the span's row, or else of the group that it is folded into."""
        homes: list[LaneRow | LaneGroup] = [spot.row, *reversed(spot.row.lane.groups)]
        return (
            self.y(next((self.numbers[home] for home in homes if home in self.numbers), 0))
            + self.line_height / 2
        )

    def box(self, span: int) -> QRectF | None:
        return next((box for box, target in self.targets if target == span), None)
