"""Interning makes decoded events share equal values, without changing the events."""

import msgspec

from tests.trace.sample import sample_path
from workbench.trace.decoding import event_union
from workbench.trace.events import CallStarted, Value
from workbench.trace.file import read_trace
from workbench.trace.interning import Interner


def copies_of(events):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(events), type=list[event_union()])


def test_shared_events_equal_the_originals():
    events = read_trace(sample_path(1)).events
    shared = copies_of(events)
    Interner().intern(shared)
    assert shared == events


def test_tables_that_differ_share_what_they_have_in_common():
    def call(job):
        fields = (Value("string", '"alice"', "user_name"), Value("number", str(job), "job_id"))
        return CallStarted(
            job, "hres", "prolog", "n1", "slurmd", "root", 1, (Value("table", "{…}", "job", fields),)
        )

    first, second = events = copies_of([call(1), call(2)])
    Interner().intern(events)
    assert first.hook is second.hook
    assert first.stack[0].fields[0] is second.stack[0].fields[0]
    assert [event.stack[0].fields[1].text for event in events] == ["1", "2"]
