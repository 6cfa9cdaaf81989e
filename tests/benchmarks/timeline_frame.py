"""Compares the time to paint the timeline with 1,000,000 spans and with 10,000."""

from statistics import median
from time import process_time

from PySide6.QtWidgets import QApplication

from tests.benchmarks.figures import Bound, Ratio
from tests.gui.timeline.trace_builder import large_trace
from workbench.gui import gc_policy
from workbench.gui.state.recording import Recording
from workbench.gui.state.selection import Selection
from workbench.gui.theme import current_theme
from workbench.gui.timeline.panel import TimelinePanel

NODES = 200


def measure():
    """Compare the two sizes at their slowest zoom levels."""
    application = QApplication.instance() or QApplication([])
    current_theme().choose("light")
    large, small = (max(frame_times(application, spans)) for spans in (1_000_000, 10_000))
    yield Ratio("Painting a timeline of 1,000,000 spans", large, "10,000 spans", small, at_most=4)
    yield Bound("Painting that timeline: absolute time", large, under=0.033)


def frame_times(application, spans):
    """Return the paint time at 20 zoom levels, at 1600x800 with every group expanded."""
    recording = Recording()
    gc_policy.install(recording)
    panel = TimelinePanel(recording, Selection())
    panel.resize(1600, 800)
    panel.show()
    recording.replace(large_trace(spans, NODES))
    while panel.time_view.chart.has_unread:
        application.processEvents()
    for span in panel.time_view.chart.spans[NODES - 1 :: -1]:
        panel.canvas.reveal(span)
    times = []
    for _ in range(20):
        application.processEvents()
        times.append(median(paint_time(panel) for _ in range(5)))
        panel.time_view.zoom(2, sum(panel.time_view.range()) / 2)
    panel.close()
    return times


def paint_time(panel):
    start = process_time()
    panel.canvas.viewport().repaint()
    panel.minimap.repaint()
    return process_time() - start
