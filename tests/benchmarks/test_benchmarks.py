"""Tests the table rows and the large project of the benchmarks. Nothing here is timed."""

import pytest

from tests.benchmarks.figures import Bound, Count, Ratio
from tests.benchmarks.large_project import JOBS_PER_NODE, NODES_PER_RACK, write_project
from tests.benchmarks.scale_projects import write_idle_days, write_many_layers, write_wide_job
from tests.support import events_of, failures
from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
from workbench.trace.events import CallEnded, JobChanged


@pytest.mark.parametrize(
    ("figure", "row"),
    [
        (Ratio("w", 0.3, "b", 0.01, at_most=20), "| w | 300 ms | b: 10 ms | 30x | at most 20x | no |"),
        (
            Ratio("w", 2, "b", 1000, faster=300),
            "| w | 2 s | b: 1,000 s | 500x faster | at least 300x | yes |",
        ),
        (Count("w", 4, 5), "| w | 4 of 5 |  |  | all | no |"),
        (Ratio("w", 3, "b", 2), "| w | 3 s | b: 2 s | 1.5x |  |  |"),
        (Bound("w", 1200, under=1000, unit="bytes"), "| w | 1.2 KB |  |  | under 1 KB | no |"),
    ],
)
def test_a_row_says_whether_the_target_is_met(figure, row):
    assert figure.row() == row


def test_every_job_of_the_large_project_completes(tmp_path):
    trace = simulate(open_path(write_project(tmp_path / "project", NODES_PER_RACK)))
    completed = {event.job for event in events_of(trace, JobChanged) if event.state == "COMPLETED"}
    assert (len(completed), failures(trace), trace.findings) == (NODES_PER_RACK * JOBS_PER_NODE, [], [])


@pytest.mark.parametrize(
    ("write", "size", "calls"),
    [(write_wide_job, 2, 384), (write_many_layers, 20, 100), (write_idle_days, 1, 1_440)],
)
def test_the_projects_for_scale_call_their_hooks(tmp_path, write, size, calls):
    trace = simulate(open_path(write(tmp_path / "project", size)))
    assert (failures(trace), trace.findings) == ([], [])
    assert calls <= len(events_of(trace, CallEnded)) <= calls + 10
