"""Collects the data of the HTML report. The page refers to a call by its position in the list of calls."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from workbench.reports import describe, json_data, values
from workbench.reports.export import layout
from workbench.reports.export.html_sources import SourceVersions
from workbench.reports.export.html_timeline import increments, timeline_data
from workbench.reports.hook_names import call_location
from workbench.reports.json_data import JsonData
from workbench.reports.palette import family_hue
from workbench.reports.problem_order import rank
from workbench.reports.run_result import evaluate_run
from workbench.reports.transcript import Transcript, TranscriptLine
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.model import Trace
from workbench.trace.records import CallRecord
from workbench.util.problems import Problem

CALLS_PER_BLOCK = 250
LINES_PER_BLOCK = 1000


class BlockPriority(IntEnum):
    """The order in which blocks get room in the page."""

    REQUIRED = 0
    FINDING = 1  # The block has the call, the log line or the file of a finding.
    SOURCE = 2
    FAILURE = 3  # The block has a failed call or its log line.
    LOG = 4
    CALLS = 5


class Block(NamedTuple):
    """A part of the data that the page decodes separately."""

    name: str
    content: object
    priority: BlockPriority

    @property
    def is_required(self) -> bool:
        return self.priority is BlockPriority.REQUIRED


class PageData:
    """Splits a trace into blocks: one overview, and then the files, the log and the details of calls."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._index = index = TraceIndex.of(trace)
        self._sources, self._transcript = SourceVersions(index), Transcript(index)
        self._call_numbers: dict[int | None, int] = {
            call.id: number for number, call in enumerate(index.call_list)
        }
        self._log: list[tuple[object, ...]] = []
        self._log_positions: list[int] = []  # The position of the event that each line describes.
        for position, event in enumerate(index.events):
            for line in self._transcript.lines([position]):
                self._log.append((*_log_row(line), self._call_numbers.get(self._call_of(event))))
                self._log_positions.append(position)

    def blocks(self) -> list[Block]:
        findings = self._findings()
        return [
            Block("run", self._overview(findings), BlockPriority.REQUIRED),
            *self._source_blocks({finding["source"] for finding in findings}),
            *self._log_and_call_blocks(findings),
        ]

    def _source_blocks(self, of_findings: set[int | None]) -> Iterator[Block]:
        for number, version in enumerate(self._sources.shown):
            priority = BlockPriority.FINDING if number in of_findings else BlockPriority.SOURCE
            yield Block(f"source-{number}", version.highlighted_lines(), priority)

    def _log_and_call_blocks(self, findings: list[JsonData]) -> Iterator[Block]:
        calls = self._index.call_list
        details = [self._call_details(call) for call in calls]
        priorities = {
            number: BlockPriority.FAILURE
            for number, call in enumerate(calls)
            if call.outcome not in ("ok", None)
        }
        priorities |= {
            found["call"]: BlockPriority.FINDING for found in findings if found["call"] is not None
        }
        line_priorities = {details[number]["logLine"]: priority for number, priority in priorities.items()}
        line_priorities |= {
            found["logLine"]: BlockPriority.FINDING for found in findings if "logLine" in found
        }
        yield from _split("log", self._log, LINES_PER_BLOCK, line_priorities, BlockPriority.LOG)
        yield from _split("calls", details, CALLS_PER_BLOCK, priorities, BlockPriority.CALLS)

    def _overview(self, findings: list[JsonData]) -> JsonData:
        index, header, setup = self._index, self._trace.header, self._trace.header.setup
        run_result, calls = evaluate_run(index, self._trace.findings), index.call_list
        facts = [
            setup.scenario,
            describe.run_size(index),
            f"Slurm {setup.slurm}",
            header.lua_release,
            f"seed {setup.seed}",
        ]
        return {
            "name": setup.name,
            "facts": [*facts, f"workbench {header.workbench}"] + ["redacted"] * header.redacted,
            "note": header.note,
            "verdict": str(run_result),
            "ok": run_result.passed_and_complete,
            "findings": findings,
            "sources": [version.title for version in self._sources.shown],
            "omittedFiles": self._sources.omitted,
            "logLength": len(self._log),
            "blockSizes": {"log": LINES_PER_BLOCK, "calls": CALLS_PER_BLOCK},
            "starts": increments(call.started.time_us for call in calls),
            "columns": {
                "hook": _column(call.started.hook for call in calls),
                "hue": _column(family_hue(hook.family if hook else "") for hook in map(index.hook, calls)),
                "host": _column(call_location(index, call.started) for call in calls),
                "subject": _column(describe.call_subject(call.started) for call in calls),
                "outcome": _column(call.outcome or "running" for call in calls),
                "result": _column(map(describe.call_result, calls)),
            },
            "timeline": timeline_data(index, self._log_line),
        }

    def _findings(self) -> list[JsonData]:
        """Return the likely causes first. A failed expectation is usually caused by a finding."""
        index = self._index
        problems = sorted(self._trace.findings, key=self._rank)
        serious = [self._finding(problem) for problem in problems if problem.severity != "note"]
        notes = [self._finding(problem) for problem in problems if problem.severity == "note"]
        checks = zip(index.positions(ev.ExpectationChecked), index.all(ev.ExpectationChecked), strict=True)
        failures = [
            {
                "rule": "expectation not met",
                "severity": "failed",
                "message": f"Expected: {check.expected}\nActual: {check.actual}",
                "file": check.file,
                "line": check.line,
                "call": None,
                "source": self._sources.number(check.file, None),
                "logLine": self._log_line(position),
            }
            for position, check in checks
            if not check.ok
        ]
        return [*serious, *failures, *notes]

    def _rank(self, problem: Problem) -> tuple[int, bool, bool, int]:
        """Among findings of one rank, the one about the earliest failed call comes first."""
        call = self._call(problem.call)
        has_failed = call is not None and call.outcome not in ("ok", None)
        return rank(problem), not has_failed, call is None, call.position if call else 0

    def _finding(self, problem: Problem) -> JsonData:
        return json_data.problem_to_json(problem) | {
            "call": self._call_numbers.get(problem.call),
            "source": self._sources.number(problem.file or "", self._call(problem.call)),
        }

    def _call(self, call_id: int | None) -> CallRecord | None:
        return None if call_id is None else self._index.calls.get(call_id)

    def _call_of(self, event: ev.Event) -> int | None:
        """Return the id of the call that an event belongs to or that caused it."""
        if isinstance(event, ev.CommandEnded) and event.command in self._index.commands:
            event = self._index.commands[event.command].started
        return getattr(getattr(event, "cause", event), "call", None)

    def _log_line(self, position: int) -> int:
        """Return the first line of the log that is at or after an event's position."""
        return min(bisect_left(self._log_positions, position), len(self._log) - 1)

    def _result_line(self, call: CallRecord) -> int:
        """Return the line with the call's result. A short call has only one line, which is at its start."""
        if call.dropped:
            return self._log_line(call.drop_position)
        line = self._log_line(call.end_position)
        is_at_end = line >= 0 and self._log_positions[line] == call.end_position
        return line if is_at_end else self._log_line(call.position)

    def _call_details(self, call: CallRecord) -> JsonData:
        index, started, ended, place = self._index, call.started, call.ended, call.last_place
        frames = ended.failure.frames if ended and ended.failure else ()
        took = values.duration(layout.end_us(call, index) - started.time_us)
        return {
            "reading": ended.reading if ended else "",
            "ran": f"for {took} on {started.host}, as {started.user} in {started.thread}",
            "deadline": describe.deadline(call, index.end_us),
            "deadlineTime": started.deadline_us,
            "place": values.place(place),
            "source": place and self._sources.number(place.file, call),
            "line": place and place.line,
            "logLine": self._result_line(call),
            "payload": None if call.payload is None else values.payload_text(call.payload),
            "hex": values.hex_dump(call.payload or b"", 8),
            "stackBefore": _stack_rows(started.stack),
            "stackAfter": _stack_rows(ended.stack if ended else ()),
            "frames": [
                (
                    frame.function,
                    values.place(frame.place),
                    "\n".join(f"{local.name} = {local.text}" for local in frame.locals),
                )
                for frame in frames
            ],
            "effects": [_log_row(line) for line in self._transcript.lines(call.effects)],
        }


def _split(
    name: str,
    items: Sequence[object],
    size: int,
    priorities: dict[int, BlockPriority],
    default: BlockPriority,
) -> Iterator[Block]:
    """Split a list into blocks. Each block gets the priority of its most important item."""
    for start in range(0, len(items), size):
        priority = min(priorities.get(number, default) for number in range(start, start + size))
        yield Block(f"{name}-{start // size}", items[start : start + size], priority)


def _column(cells: Iterable[Hashable]) -> JsonData:
    """Return the distinct values of a column, and for each row the position of its value among them."""
    distinct: dict[Hashable, int] = {}
    rows = [distinct.setdefault(cell, len(distinct)) for cell in cells]
    return {"values": list(distinct), "rows": rows}


def _log_row(line: TranscriptLine) -> tuple[str, ...]:
    return values.clock(line.time_us), line.host, line.mark, line.text, line.tone, line.aside


def _stack_rows(stack: tuple[ev.Value, ...]) -> list[tuple[str, str, str]]:
    """Return the type, name and text of each value. A truncated table is listed field by field."""

    def text(value: ev.Value) -> str:
        if value.fields and "…" in value.text:
            return "\n".join(f"{field.name} = {values.value(field)}" for field in value.fields)
        return values.value(value)

    return [(value.type, "" if value.type == "function" else value.name, text(value)) for value in stack]
