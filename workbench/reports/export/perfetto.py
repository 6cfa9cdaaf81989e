"""Exports a trace in the Trace Event JSON format, for ui.perfetto.dev and chrome://tracing."""

import json
from collections.abc import Iterator

from workbench.reports import describe, json_data
from workbench.reports.export import layout
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.model import Trace

_JOBS, _RESOURCES, _LOG = 1, 2, 3  # The ids of three pseudo-processes. The hosts get higher ids.
_ARGUMENTS = (
    "job",
    "step",
    "task",
    "resource",
    "outcome",
    "rc",
    "payload",
    "reading",
    "error",
    "file",
    "line",
)


def render(trace: Trace) -> str:
    index, setup = TraceIndex.of(trace), trace.header.setup
    metadata = {
        "project": setup.name,
        "scenario": setup.scenario,
        "seed": setup.seed,
        "note": trace.header.note,
    }
    events = [*_calls(index), *_jobs(index), *_layers(index), *_log(index)]
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ms", "metadata": metadata}) + "\n"


def _name_event(kind: str, name: str, pid: int, tid: int = 0) -> json_data.JsonData:
    return {"ph": "M", "name": f"{kind}_name", "pid": pid, "tid": tid, "ts": 0, "args": {"name": name}}


def _calls(index: TraceIndex) -> Iterator[json_data.JsonData]:
    pids: dict[str, int] = {}
    tracks: dict[int, json_data.JsonData] = {}
    # Perfetto treats equal thread ids as one thread, even in different processes.
    for tid, lane in enumerate(layout.lanes(index), len(index.jobs) + _LOG + 1):
        if lane.host not in pids:
            pids[lane.host] = tid
            yield _name_event("process", lane.host, tid)
        yield _name_event("thread", lane.name, pids[lane.host], tid)
        for call in lane.calls:
            started, facts = call.started, json_data.call_to_json(call)
            track = tracks[call.id] = {"pid": pids[lane.host], "tid": tid, "ts": started.time_us}
            arguments = {name: facts[name] for name in _ARGUMENTS if facts[name] not in (None, "")}
            for side in ("stack_in", "stack_out"):
                arguments[side] = [value["text"] for value in facts[side]]
            length = layout.end_us(call, index) - started.time_us
            yield {
                "ph": "X",
                "name": started.hook,
                "cat": started.plugin,
                **track,
                "dur": length,
                "args": arguments,
            }
    for number, (producer, consumer) in enumerate(layout.payload_flows(index), 1):
        flow = {"name": "payload", "cat": "payload", "id": number}
        yield {"ph": "s", **flow, **tracks[producer.id]}
        yield {"ph": "f", "bp": "e", **flow, **tracks[consumer.id]}


def _jobs(index: TraceIndex) -> Iterator[json_data.JsonData]:
    yield _name_event("process", "jobs", _JOBS)
    for tid, job in enumerate(index.jobs.values(), _LOG + 1):
        yield _name_event("thread", f"job {job.id}", _JOBS, tid)
        for change, end_us in layout.job_spans(job, index):
            span = {"pid": _JOBS, "tid": tid, "ts": change.time_us, "dur": end_us - change.time_us}
            arguments = {
                "reason": change.reason,
                "nodes": change.nodes,
                "cause": describe.cause(change.cause, index),
            }
            yield {"ph": "X", "name": change.state, "cat": "job", **span, "args": arguments}


def _layers(index: TraceIndex) -> Iterator[json_data.JsonData]:
    yield _name_event("process", "resources", _RESOURCES)
    for change in index.all(ev.LayerChanged):
        track = {"pid": _RESOURCES, "tid": _RESOURCES, "ts": change.time_us}
        yield {"ph": "C", "name": describe.layer_name(change), **track, "args": {"used": change.used}}


def _log(index: TraceIndex) -> Iterator[json_data.JsonData]:
    yield _name_event("process", "log", _LOG)
    yield _name_event("thread", "all daemons", _LOG, _LOG)
    for line in index.all(ev.Logged):
        if not line.muted:
            track = {"pid": _LOG, "tid": _LOG, "ts": line.time_us}
            arguments = {"host": line.host, "daemon": line.daemon, "level": line.level}
            yield {"ph": "i", "s": "t", "name": line.text, "cat": "log", **track, "args": arguments}
