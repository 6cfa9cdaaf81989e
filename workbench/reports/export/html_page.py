"""Exports a trace as one self-contained web page. resources/report/page.js draws the embedded data."""

import base64
import hashlib
import json
from string import Template

from workbench.reports import describe, json_data, values
from workbench.reports.export import layout
from workbench.reports.run_result import evaluate_run
from workbench.reports.transcript import Transcript
from workbench.trace.events import Value
from workbench.trace.index import TraceIndex
from workbench.trace.model import Trace
from workbench.trace.records import NOW, CallRecord
from workbench.trace.redaction.secret_patterns import is_lua
from workbench.util.bundled import RESOURCES
from workbench.util.text import escape_controls

_MAX_SOURCE_BYTES = 2**19


def render(trace: Trace) -> str:
    page, style, script = (
        (RESOURCES / "report" / f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    data = json.dumps(_page_data(trace), separators=(",", ":"))
    return Template(page).substitute(
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data.replace("<", "\\u003c").replace(">", "\\u003e"),
    )


class _Sources:
    """Every distinct version of the project's files, as lines of highlighted tokens."""

    def __init__(self, index: TraceIndex) -> None:
        self.shown: list[json_data.JsonData] = []
        self._numbers: dict[tuple[str, bytes], int] = {}
        for name, content in sorted(index.header.setup.files.items(), key=lambda file: not is_lua(file[0])):
            self._add(name, content, name)
        for name, edits in index.edits.items():
            for edit in edits:
                self._add(name, edit.content, f"{name} from {values.clock(edit.time_us)}")

    def number(self, name: str | None, content: bytes | None) -> int | None:
        return self._numbers.get((name or "", content or b""))

    def _add(self, name: str, content: bytes, title: str) -> None:
        if (
            (name, content) not in self._numbers
            and len(content) <= _MAX_SOURCE_BYTES
            and b"\0" not in content
        ):
            self._numbers[name, content] = len(self.shown)
            self.shown.append({"name": title, "lines": _highlighted(name, content)})


def _highlighted(name: str, content: bytes) -> list[list[tuple[str, str]]]:
    from pygments.lexers import get_lexer_by_name
    from pygments.token import Comment, Keyword, Name, Number, Operator, String, is_token_subtype

    text = escape_controls("\n".join(values.source_lines(content))).removesuffix("\n")
    if not is_lua(name):
        return [[("", line)] for line in text.split("\n")]
    classes = {Comment: "c", String: "s", Number: "n", Keyword: "k", Operator.Word: "k", Name.Function: "f"}
    lines: list[list[tuple[str, str]]] = [[]]
    for _, token, piece in get_lexer_by_name("lua").get_tokens_unprocessed(text):
        kind = next((letter for family, letter in classes.items() if is_token_subtype(token, family)), "")
        first, *others = piece.split("\n")
        lines[-1].append((kind, first))
        lines += ([(kind, other)] for other in others)
    return lines


def _page_data(trace: Trace) -> json_data.JsonData:
    header, setup = trace.header, trace.header.setup
    index = TraceIndex.of(trace)
    run_result, sources, transcript = evaluate_run(index, trace.findings), _Sources(index), Transcript(index)

    def source(file: str | None, call: int | None) -> int | None:
        content = index.source_of(index.calls[call], file or "") if call in index.calls else None
        return sources.number(file, content or index.source(file or "", NOW))

    failures = [
        {"rule": "expectation failed", "severity": "error", "file": check.file, "line": check.line}
        | {"call": None, "message": f"Expected: {check.expected}\nActual: {check.actual}"}
        for check in run_result.failures
    ]
    findings = [*failures, *map(json_data.problem_to_json, trace.findings)]
    calls = [_call_data(call, index, transcript) for call in index.call_list]
    return {
        "name": setup.name,
        "facts": [setup.scenario, header.lua_release, f"seed {setup.seed}", f"workbench {header.workbench}"]
        + ["secrets redacted"] * header.redacted,
        "note": header.note,
        "verdict": str(run_result),
        "ok": run_result.ok,
        "seconds": index.end_us / 1e6,
        "calls": [call | {"source": source(call["file"], call["id"])} for call in calls],
        "findings": [finding | {"source": source(finding["file"], finding["call"])} for finding in findings],
        "lanes": [
            (lane.name, [call.id for call in lane.calls]) for lane in layout.lanes(index, by_thread=False)
        ],
        "flows": [(producer.id, consumer.id) for producer, consumer in layout.payload_flows(index)],
        "jobs": [
            (
                f"job {job.id}",
                [
                    (state.time_us / 1e6, end / 1e6, state.state, describe.event(state, index))
                    for state, end in spans
                ],
            )
            for job in index.jobs.values()
            if (spans := list(layout.job_spans(job, index)))
        ],
        "story": [(values.clock(line.time_us), *line[1:]) for line in transcript.next_lines(complete=True)],
        "sources": sources.shown,
    }


def _stack_rows(stack: tuple[Value, ...]) -> list[tuple[str, str, str]]:
    """Return the type, name and text of each value. A truncated table is listed field by field."""

    def text(value: Value) -> str:
        if value.fields and "…" in value.text:
            return "\n".join(f"{field.name} = {values.value(field)}" for field in value.fields)
        return values.value(value)

    return [(value.type, "" if value.type == "function" else value.name, text(value)) for value in stack]


def _call_data(call: CallRecord, index: TraceIndex, transcript: Transcript) -> json_data.JsonData:
    hook, ended = index.hook(call), call.ended
    frames = ended.failure.frames if ended and ended.failure else ()
    return json_data.call_to_json(call) | {
        "end": layout.end_us(call, index) / 1e6,
        "clock": values.clock(call.started.time_us),
        "family": hook.family if hook else "daemon",
        "subject": describe.call_subject(call.started),
        "result": describe.call_result(call),
        "took": values.duration(layout.end_us(call, index) - call.started.time_us),
        "allowed": describe.deadline(call, index.end_us),
        "hex": values.hex_dump(call.payload or b"", 8),
        "stack_in": _stack_rows(call.started.stack),
        "stack_out": _stack_rows(ended.stack if ended else ()),
        "frames": [
            (
                frame.function,
                values.place(frame.place),
                "\n".join(f"{local.name} = {local.text}" for local in frame.locals),
            )
            for frame in frames
        ],
        "did": [(values.clock(line.time_us), *line[1:]) for line in transcript.lines(call.effects)],
    }
