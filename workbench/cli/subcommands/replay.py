"""`trace replay`: run a trace again, as it was or with a fixed script."""

from pathlib import Path

import click
from msgspec import Struct, structs

from workbench import __version__
from workbench.cli import options
from workbench.cli.output import printing
from workbench.cli.output.json_output import print_json
from workbench.cli.output.terminal import Terminal
from workbench.reports import describe, json_data, values
from workbench.reports.diff import diff
from workbench.reports.replay_comparison import EventMismatch, compare_findings, compare_replay
from workbench.reports.run_result import evaluate_run
from workbench.trace.events import Event, Place, Value
from workbench.trace.file import read_trace
from workbench.trace.index import TraceIndex
from workbench.trace.model import Trace
from workbench.util.text import counted, one_line

_MOST_LISTED = 10


@click.command("replay")
@click.argument("file", type=options.PATH)
@click.option(
    "--script", type=options.PATH, metavar="FIXED.lua", help="Does this script cure what the trace shows?"
)
@options.as_json
def command(file: Path, script: Path | None, as_json: bool) -> int:
    """Run a trace again. Exits 0 if the events are the same, else shows the first difference."""
    from workbench.engine.replay import replay

    recorded = read_trace(file)
    replayed = replay(recorded, script)
    if script:
        return _try_fix(recorded, replayed, as_json)
    return _compare(recorded, replayed, as_json)


def _compare(recorded: Trace, replayed: Trace, as_json: bool) -> int:
    comparison, header = compare_replay(recorded, replayed), recorded.header
    indexes = TraceIndex.of(recorded), TraceIndex.of(replayed)
    first = _as_data(comparison.first_difference, *indexes) if comparison.first_difference else None
    uncompared = [_as_data(mismatch, *indexes) for mismatch in comparison.uncompared]
    if as_json:
        about = {"events": len(recorded.events), "redacted": header.redacted}
        print_json({"ok": not first, **about, "difference": first, "uncompared": uncompared})
        return 1 if first else 0
    terminal = Terminal()
    if header.redacted:
        terminal.line(
            "The trace is redacted: it ran with placeholders, so the hidden values were not compared."
        )
    if uncompared:
        terminal.line(f"Could not compare the text of {counted(len(uncompared), 'event')}:")
    for mismatch in uncompared[:_MOST_LISTED]:
        _print_mismatch(terminal, mismatch)
    if first is None:
        same = counted(len(recorded.events) - len(uncompared), "event")
        terminal.line((f"The replay gave the same {same}.", "good"))
        return 0
    terminal.line(("The replay differs. The first difference:", "bad"))
    _print_mismatch(terminal, first)
    if (header.workbench, header.lua_release) != (__version__, replayed.header.lua_release):
        terminal.line(
            f"It was recorded by version {header.workbench} with {header.lua_release}; "
            f"this is {__version__} with {replayed.header.lua_release}."
        )
    if header.redacted:
        terminal.line("The script may act on what a secret holds. A trace made with --no-redact would tell.")
    return 1


def _as_data(mismatch: EventMismatch, recorded: TraceIndex, replayed: TraceIndex) -> json_data.JsonData:
    def words(event: Event | None, index: TraceIndex) -> str:
        return (
            f"{values.clock(event.time_us, 6)} {describe.event(event, index)}" if event else "no more events"
        )

    return {
        "event": mismatch.position + 1,
        "recorded": words(mismatch.recorded, recorded),
        "replayed": words(mismatch.replayed, replayed),
        "fields": {
            _field_name(field.path): [_in_words(field.recorded), _in_words(field.replayed)]
            for field in mismatch.fields
        },
    }


def _field_name(path: tuple[str | int, ...]) -> str:
    """For example "stack[2].text". Positions count from 1, as in Lua."""
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")


def _in_words(value: object) -> str:
    match value:
        case None:
            return "none"
        case bool():
            return "yes" if value else "no"
        case str():
            return f'"{value}"'
        case bytes():
            return f'"{values.payload_text(value)}"'
        case Value():
            return f"{value.name} = {value.text}" if value.name else value.text
        case Place():
            return values.place(value)
        case tuple():
            return ", ".join(map(_in_words, value)) or "empty"
        case Struct():
            fields = structs.asdict(value).items()
            return ", ".join(f"{name} {_in_words(part)}" for name, part in fields if part)
    return str(value)


def _print_mismatch(terminal: Terminal, mismatch: json_data.JsonData) -> None:
    terminal.line((f"  event {mismatch['event']:,}", "strong"))
    terminal.labelled("recorded", mismatch["recorded"], "good")
    terminal.labelled("replayed", mismatch["replayed"], "warning")
    for name, pair in list(mismatch["fields"].items())[:_MOST_LISTED]:
        before, after = (one_line(text, 400) for text in pair)
        terminal.line(f"    The field {name} was {before} in the trace and is {after} in the replay.")


def _try_fix(recorded: Trace, replayed: Trace, as_json: bool) -> int:
    index = TraceIndex.of(replayed)
    verdict, change = evaluate_run(index, replayed.findings), compare_findings(recorded, replayed)
    failed_before = not evaluate_run(TraceIndex.of(recorded), recorded.findings).ok
    cured = verdict.ok and change.is_fixed(failed_before)
    differences = diff(recorded, replayed)
    afresh = [it.started.line for it in index.commands.values() if it.ended and it.ended.afresh]
    if as_json:
        findings = {
            name: list(map(json_data.problem_to_json, found))
            for name, found in structs.asdict(change).items()
        }
        failures = map(json_data.expectation_to_json, verdict.failures)
        found = map(structs.asdict, differences)
        print_json({"ok": cured, **findings, "failures": failures, "differences": found, "afresh": afresh})
    else:
        terminal = Terminal()
        printing.differences(terminal, differences, "recorded", "fixed")
        for line in afresh:
            terminal.line(("answered afresh: ", "warning"), line, indent=4)
        for problem in change.gone:
            terminal.line(("gone: ", "good"), f"{problem.rule} at {describe.problem_place(problem)}")
        printing.failures(terminal, verdict.failures)
        printing.findings(terminal, replayed.findings, replayed.header.setup.files)
        tally = f" Findings: {len(change.gone)} gone, {len(change.remaining)} left, {len(change.new)} new."
        terminal.line()
        terminal.line(("The fix works.", "good") if cured else ("Not cured.", "bad"), f" {verdict}.", tally)
    if verdict.input_error:
        printing.report_refusal(verdict.input_error, Path())
    return 0 if cured else verdict.status or 1
