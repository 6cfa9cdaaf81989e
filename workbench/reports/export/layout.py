"""Arranges calls and jobs on a time axis, for the exports that draw a timeline."""

from collections.abc import Iterator
from typing import NamedTuple

from workbench.slurm.states import UNFINISHED_STATES
from workbench.trace.events import JobChanged
from workbench.trace.index import TraceIndex
from workbench.trace.records import CallRecord, JobRecord


class ExportLane(NamedTuple):
    """One row of the timeline. Its calls do not overlap."""

    host: str
    name: str
    calls: list[CallRecord]


def end_us(call: CallRecord, index: TraceIndex) -> int:
    return call.ended.time_us if call.ended else index.end_us


def lanes(index: TraceIndex) -> list[ExportLane]:
    """Return a lane for each thread, with extra lanes where calls overlap."""
    groups: dict[tuple[str, str], list[ExportLane]] = {}
    for call in index.call_list:
        started = call.started
        name = started.thread
        group = groups.setdefault((started.host, name), [])
        free = (lane for lane in group if lane.calls[-1].end_position < call.position)
        if lane := next(free, None):
            lane.calls.append(call)
        else:
            group.append(ExportLane(started.host, f"{name} ({len(group) + 1})" if group else name, [call]))
    hosts = {host: place for place, host in enumerate(index.nodes)}
    return sorted(
        (lane for group in groups.values() for lane in group), key=lambda lane: hosts.get(lane.host, -1)
    )


def payload_flows(index: TraceIndex) -> Iterator[tuple[CallRecord, CallRecord]]:
    """Yield pairs of a call that returned a payload and a later call that received it."""
    for job in index.jobs.values():
        producers: dict[tuple[str, bytes], CallRecord] = {}
        for call in job.calls:
            given, resource = call.started.payload, call.started.resource
            if given is not None and (producer := producers.get((resource, given))):
                yield producer, call
            if call.ended and call.ended.payload not in (None, given):
                producers[resource, call.ended.payload or b""] = call


def job_spans(job: JobRecord, index: TraceIndex) -> Iterator[tuple[JobChanged, int]]:
    """Yield each state of a job with the time at which it ended. A final state has no duration."""
    changes = job.history.events
    for change, following in zip(changes, [*changes[1:], None], strict=False):
        last_us = index.end_us if change.state in UNFINISHED_STATES else change.time_us
        yield change, following.time_us if following else last_us
