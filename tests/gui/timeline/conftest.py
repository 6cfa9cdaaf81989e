from types import SimpleNamespace

import pytest
from PySide6.QtCore import QPoint, Qt

from tests.gui.timeline.trace_builder import SECOND, TraceBuilder
from tests.gui.window_driver import TIMEOUT_MS
from workbench.gui.state.recording import Recording
from workbench.gui.state.selection import Selection
from workbench.gui.theme import current_theme
from workbench.gui.timeline.panel import TimelinePanel


class TimelineDriver:
    """Operates a standalone timeline panel with real keys and clicks."""

    def __init__(self, qtbot):
        current_theme().choose("light")
        self.qtbot, self.recording, self.selection = qtbot, Recording(), Selection()
        self.panel = TimelinePanel(self.recording, self.selection)
        self.canvas, self.time_view = self.panel.canvas, self.panel.time_view
        qtbot.addWidget(self.panel)
        self.panel.resize(1366, 260)
        with qtbot.waitActive(self.panel, timeout=TIMEOUT_MS):
            self.panel.show()
            self.panel.activateWindow()

    def show(self, trace):
        self.recording.replace(trace)
        self.qtbot.waitUntil(lambda: not self.time_view.chart.has_unread, timeout=TIMEOUT_MS)
        self.canvas.setFocus()

    @property
    def frame(self):
        self.canvas.grab()
        return self.canvas.frame

    @property
    def lanes(self):
        return [track.title for track, _ in self.frame.lines]

    def span(self, call):
        return self.recording.index.calls[call].position

    def box(self, call):
        return self.frame.box(self.span(call))

    def click(self, point, widget=None):
        point = point if isinstance(point, QPoint) else point.toPoint()
        self.qtbot.mouseClick(widget or self.canvas.viewport(), Qt.MouseButton.LeftButton, pos=point)

    def drag(self, widget, start, end):
        self.qtbot.mousePress(widget, Qt.MouseButton.LeftButton, pos=start)
        self.qtbot.mouseMove(widget, end)
        self.qtbot.mouseRelease(widget, Qt.MouseButton.LeftButton, pos=end)

    def type(self, text):
        self.qtbot.keyClicks(self.panel.focusWidget(), text)

    def press(self, key):
        self.qtbot.keyClick(self.panel.focusWidget(), key)


@pytest.fixture
def timeline(qtbot):
    return TimelineDriver(qtbot)


@pytest.fixture
def long_run(timeline):
    """Show a two-hour job and a job that times out, and return the ids of their calls and command."""
    builder, hours = TraceBuilder(), 7200 * SECOND
    ids = SimpleNamespace(
        sweep=builder.call("demo_sweep", 10, 20),
        begin=builder.call("demo_controller_begin", 1_000, 20, job=1, locked=True),
        fetch=builder.call(
            "demo_fetch", 2_000, 6 * SECOND, job=1, thread="async 1", returned_payload=b"<b>r-17"
        ),
        other=builder.call("demo_fetch", SECOND, 9 * SECOND, job=2, thread="async 2"),
        enter=builder.call("demo_node_enter", 7 * SECOND, 20, "n1", job=1, payload=b"<b>r-17"),
        late=builder.call(
            "demo_node_enter", 11 * SECOND, 10 * SECOND, "n2", "timeout", job=2, deadline_us=21 * SECOND
        ),
        beside=builder.call("demo_node_enter", 12 * SECOND, SECOND, "n2", job=1),
        last=builder.call("demo_controller_begin", hours, 20, job=1),
    )
    ids.command = builder.command("vendor reserve", SECOND // 2, 5 * SECOND, ids.fetch)
    builder.job(1, PENDING=500, RUNNING=6_500_000, COMPLETED=hours + 100)
    builder.job(2, PENDING=900_000, FAILED=22 * SECOND)
    ids.trace = builder.trace()
    timeline.show(ids.trace)
    return ids
