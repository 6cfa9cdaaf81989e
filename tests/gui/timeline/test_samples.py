from itertools import combinations

import pytest

from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
from workbench.gui.timeline.shapes import MARKER_WIDTH
from workbench.reports.timeline.axis import INSTANT_US
from workbench.util.bundled import SAMPLES


def test_the_first_sample_is_readable_without_zooming(timeline):
    timeline.panel.resize(1366, 350)
    timeline.show(simulate(open_path(SAMPLES / "device-reservation")))
    frame, index = timeline.frame, timeline.recording.index
    threads = {call.started.thread for call in index.call_list if index.hook(call).family == "async"}
    assert {"slurmctld", "maintenance", "n1", "n4", "job 1", "job 5", *threads} <= set(timeline.lanes)
    labels = " | ".join(frame.labels.values())
    for words in ("async prerun dropped", "prolog timed out", "skipped", "CANCELLED", "RUNNING on n[1-2]"):
        assert words in labels
    for call in index.call_list:
        box = frame.box(call.position)
        assert timeline.canvas.span_at(box.center()) == call.position, (call.started.hook, box)


@pytest.mark.parametrize("sample", ["device-reservation", "scratch-staging", "submit-policy", "task-pinning"])
def test_lengths_are_true_and_labels_do_not_collide(timeline, sample):
    timeline.panel.resize(740, 600)
    timeline.show(simulate(open_path(SAMPLES / sample)))
    frame, calls = timeline.frame, timeline.recording.index.call_list
    pixels_per_us = frame.scale.x_of_unit(1) - frame.scale.x_of_unit(0)
    for call in calls:
        true_width = call.duration_us * pixels_per_us if call.duration_us >= INSTANT_US else 0
        assert frame.box(call.position).width() == pytest.approx(max(true_width, MARKER_WIDTH), abs=1)
    assert len(frame.label_boxes) > 3
    assert not any(first.intersects(second) for first, second in combinations(frame.label_boxes, 2))
