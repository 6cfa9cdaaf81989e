from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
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
    assert all(
        timeline.canvas.span_at(frame.box(call.position).center()) == call.position
        for call in index.call_list
    )
