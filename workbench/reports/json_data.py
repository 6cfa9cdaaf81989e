"""A run as plain data: what `--json` prints. Times are cluster seconds from the start."""

from collections.abc import Iterable
from typing import Any

from workbench.reports import describe, values
from workbench.reports.run_result import RunResult
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.model import TraceHeader
from workbench.trace.records import CallRecord, CommandRecord, JobRecord
from workbench.util.problems import Problem

JsonData = dict[str, Any]


def run_to_json(
    index: TraceIndex, findings: Iterable[Problem], verdict: RunResult, job: JobRecord | None = None
) -> JsonData:
    """The long lists are generators, so that they can be written piece by piece."""
    calls = job.calls if job else index.call_list
    ids = {call.id for call in calls} if job else set()
    return {
        "ok": verdict.passed_and_complete,
        **header_to_json(index.header),
        "ended": verdict.ending.reason if verdict.ending else "cut-off",
        "seconds": _seconds(index.end_us),
        "calls": map(call_to_json, calls),
        "skipped": map(_of_skipped, job.skipped if job else index.all(ev.CallSkipped)),
        "log": (_of_log(it) for it in index.all(ev.Logged) if not it.muted and (not job or it.call in ids)),
        "commands": (_of_command(it) for it in index.commands.values() if not job or it.started.call in ids),
        "jobs": (_of_job(it, index) for it in ([job] if job else index.jobs.values()) if it.history),
        "expectations": map(expectation_to_json, index.all(ev.ExpectationChecked)),
        "findings": [problem_to_json(problem) for problem in findings],
    }


def header_to_json(header: TraceHeader) -> JsonData:
    setup = header.setup
    return {
        "project": setup.name,
        "scenario": setup.scenario,
        "seed": setup.seed,
        "lua": setup.lua,
        "workbench": header.workbench,
        "note": header.note,
        "redacted": header.redacted,
    }


def call_to_json(call: CallRecord) -> JsonData:
    started, ended = call.started, call.ended
    where = call.last_place
    return {
        "id": call.id,
        "plugin": started.plugin,
        "hook": started.hook,
        "host": started.host,
        "user": started.user,
        "job": started.job,
        "step": started.job_step or None,
        "task": started.task,
        "resource": started.resource or None,
        "start": _seconds(started.time_us),
        "end": _seconds(ended.time_us) if ended else None,
        "rc": ended.rc if ended else None,
        "outcome": call.outcome or "killed",  # It went with the run.
        "thread": started.thread,
        "deadline": None if started.deadline_us is None else _seconds(started.deadline_us),
        "payload": None if call.payload is None else values.payload_text(call.payload),
        "stack_in": _of_stack(started.stack),
        "stack_out": _of_stack(ended.stack if ended else ()),
        "reading": ended.reading if ended else "",
        "error": ended.failure.message if ended and ended.failure else None,
        "file": where.file if where else None,
        "line": where.line if where else None,
    }


def problem_to_json(problem: Problem) -> JsonData:
    names = ("rule", "message", "file", "line", "fix", "severity", "call", "job", "count")
    return {name: getattr(problem, name) for name in names}


def expectation_to_json(check: ev.ExpectationChecked) -> JsonData:
    return {name: getattr(check, name) for name in ("ok", "file", "line", "expected", "actual")}


def _seconds(time_us: int) -> float:
    return time_us / 1e6


def _of_stack(stack: Iterable[ev.Value]) -> list[JsonData]:
    return [{"type": value.type, "text": value.text} for value in stack]


def _of_skipped(skipped: ev.CallSkipped) -> JsonData:
    fields = {name: getattr(skipped, name) for name in ("hook", "host", "job", "reason")}
    return {"time": _seconds(skipped.time_us), **fields}


def _of_log(line: ev.Logged) -> JsonData:
    fields = {name: getattr(line, name) for name in ("host", "daemon", "level", "text", "call")}
    return {"time": _seconds(line.time_us), **fields}


def _of_command(command: CommandRecord) -> JsonData:
    started, ended = command.started, command.ended
    return {
        "start": _seconds(started.time_us),
        "end": _seconds(ended.time_us) if ended else None,
        **{name: getattr(started, name) for name in ("line", "host", "user", "origin", "call")},
        **{name: getattr(ended, name, None) for name in ("status", "stdout", "stderr", "answered_by")},
    }


def _of_job(job: JobRecord, index: TraceIndex) -> JsonData:
    history = [
        {
            "time": _seconds(change.time_us),
            "state": change.state,
            "reason": change.reason,
            "nodes": change.nodes,
            "cause": describe.cause(change.cause, index),
        }
        for change in job.history
    ]
    about = {name: getattr(job.submitted, name, None) for name in ("name", "user")}
    last = {name: history[-1][name] for name in ("state", "reason", "cause")}
    return {"id": job.id, **about, **last, "history": history}
