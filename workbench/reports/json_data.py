"""Converts a run to the data that `--json` prints. Times are simulated seconds since the start."""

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
    index: TraceIndex, findings: Iterable[Problem], run_result: RunResult, job: JobRecord | None = None
) -> JsonData:
    """Return the run, or one job of it. The long lists are iterators, so that they can be streamed."""
    calls = job.calls if job else index.call_list
    call_ids = {call.id for call in calls} if job else set()
    log = (line for line in index.all(ev.Logged) if not line.muted and (not job or line.call in call_ids))
    commands = (command for command in index.commands.values() if not job or command.started.call in call_ids)
    jobs = [job] if job else index.jobs.values()
    return {
        "ok": run_result.passed_and_complete,
        **header_to_json(index.header),
        "ended": run_result.ending.reason if run_result.ending else "cut-off",
        "seconds": _seconds(index.end_us),
        "calls": map(call_to_json, calls),
        "skipped": map(_skipped_to_json, job.skipped if job else index.all(ev.CallSkipped)),
        "log": map(_log_to_json, log),
        "commands": map(_command_to_json, commands),
        "jobs": (_job_to_json(record, index) for record in jobs if record.history),
        "expectations": map(expectation_to_json, index.all(ev.ExpectationChecked)),
        "findings": [problem_to_json(problem) for problem in findings],
    }


def header_to_json(header: TraceHeader) -> JsonData:
    setup = header.setup
    return {
        "project": setup.name,
        "scenario": setup.scenario,
        "seed": setup.seed,
        "slurm": setup.slurm,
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
        "outcome": call.outcome or "killed",  # The call was still running when the run ended.
        "thread": started.thread,
        "deadline": None if started.deadline_us is None else _seconds(started.deadline_us),
        "payload": None if call.payload is None else values.payload_text(call.payload),
        "stack_in": _stack_to_json(started.stack),
        "stack_out": _stack_to_json(ended.stack if ended else ()),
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


def _stack_to_json(stack: Iterable[ev.Value]) -> list[JsonData]:
    return [{"type": value.type, "text": value.text} for value in stack]


def _skipped_to_json(skipped: ev.CallSkipped) -> JsonData:
    fields = {name: getattr(skipped, name) for name in ("hook", "host", "job", "reason")}
    return {"time": _seconds(skipped.time_us), **fields}


def _log_to_json(line: ev.Logged) -> JsonData:
    fields = {name: getattr(line, name) for name in ("host", "daemon", "level", "text", "call")}
    return {"time": _seconds(line.time_us), **fields}


def _command_to_json(command: CommandRecord) -> JsonData:
    started, ended = command.started, command.ended
    return {
        "start": _seconds(started.time_us),
        "end": _seconds(ended.time_us) if ended else None,
        **{name: getattr(started, name) for name in ("line", "host", "user", "origin", "call")},
        **{name: getattr(ended, name, None) for name in ("status", "stdout", "stderr", "answered_by")},
    }


def _job_to_json(job: JobRecord, index: TraceIndex) -> JsonData:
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
