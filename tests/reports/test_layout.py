import pytest

from workbench.reports.export.layout import job_spans
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.model import Setup, Trace, TraceHeader


@pytest.mark.parametrize(("state", "end_us"), [("RUNNING", 9), ("COMPLETED", 2), ("OUT_OF_MEMORY", 2)])
def test_only_an_unfinished_job_lasts_until_the_end_of_the_trace(state, end_us):
    events = [
        ev.JobSubmitted(1, "job", "alice", "main", time_us=1),
        ev.JobChanged(1, state, ev.Cause("a test"), time_us=2),
        ev.JobSubmitted(2, "later", "alice", "main", time_us=9),
    ]
    index = TraceIndex.of(Trace(TraceHeader(Setup("site", {}, ""), (), "1", "Lua"), events))
    assert [end for _, end in job_spans(index.jobs[1], index)] == [end_us]
