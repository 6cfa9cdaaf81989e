"""The `trace replay` command, which runs a trace again, unchanged or with a fixed script."""

from collections.abc import Iterator
from itertools import takewhile
from operator import eq
from pathlib import Path

import click
from msgspec import Struct, structs

from workbench import __version__
from workbench.cli import options
from workbench.cli.output import printing
from workbench.cli.output.json_output import print_json
from workbench.cli.output.terminal import Part, Terminal
from workbench.reports import describe, json_data, values
from workbench.reports.diff import diff
from workbench.reports.fix_comparison import RESOLVED, FixComparison, OutcomeChange, compare_fix
from workbench.reports.replay_comparison import EventMismatch, compare_replay
from workbench.trace.events import Event, Place, Value
from workbench.trace.file import read_trace
from workbench.trace.index import TraceIndex
from workbench.trace.model import REVISION, Trace
from workbench.util.text import counted, one_line

_MAX_LISTED = 10
_VALUE_WIDTH = 400
_MAX_LISTED_CHANGES = 30


@click.command("replay")
@click.argument("file", type=options.PATH)
@click.option(
    "--script", type=options.PATH, metavar="FIXED.lua", help="Replay with this script, to test a fix."
)
@options.as_json
def command(file: Path, script: Path | None, as_json: bool) -> int:
    """Run a trace again and compare the events.

    The exit status is 0 if the events are the same. Otherwise the first difference is shown.
    """
    from workbench.engine.replay import replay

    recorded = read_trace(file)
    replayed = replay(recorded, script)
    if script:
        return _try_fix(recorded, replayed, as_json)
    return _compare(recorded, replayed, as_json)


def _compare(recorded: Trace, replayed: Trace, as_json: bool) -> int:
    comparison, header = compare_replay(recorded, replayed), recorded.header
    indexes = TraceIndex.of(recorded), TraceIndex.of(replayed)
    first, uncompared = comparison.first_difference, comparison.uncompared
    if as_json:
        print_json(
            {
                "ok": not first,
                "events": len(recorded.events),
                "redacted": header.redacted,
                "difference": first and _as_data(first, *indexes),
                "uncompared": [_as_data(mismatch, *indexes) for mismatch in uncompared],
                "corrected_calls": comparison.corrected_calls,
            }
        )
        return 1 if first else 0
    terminal = Terminal()
    if header.redacted:
        terminal.line(
            "The trace is redacted, so the replay used placeholders and did not compare the secret values."
        )
    if uncompared:
        terminal.line(f"Could not compare the text of {counted(len(uncompared), 'event')}:")
    for mismatch in uncompared[:_MAX_LISTED]:
        _print_mismatch(terminal, mismatch, *indexes)
    if first is None:
        same = counted(len(recorded.events) - len(uncompared), "event")
        terminal.line((f"The replay produced the same {same}.", "good"))
        if comparison.corrected_calls:
            terminal.line(
                f"An earlier release wrote the trace. This release gives other argument values to "
                f"{counted(comparison.corrected_calls, 'hook call')}, and the script still does the same."
            )
        return 0
    terminal.line(("The replay differs from the trace. This is the first difference:", "bad"))
    _print_mismatch(terminal, first, *indexes)
    if (header.workbench, header.lua_release) != (__version__, replayed.header.lua_release):
        terminal.line(
            f"The trace was recorded by version {header.workbench} with {header.lua_release}, "
            f"and this is version {__version__} with {replayed.header.lua_release}."
        )
    if header.revision < REVISION:
        terminal.line("An earlier release wrote the trace, so this may be a result that has been corrected.")
    if header.redacted:
        terminal.line(
            "The script may depend on a secret's value. To find out, record a trace with --no-redact."
        )
    return 1


def _describe_event(event: Event | None, index: TraceIndex) -> str:
    return f"{values.clock(event.time_us, 6)} {describe.event(event, index)}" if event else "no more events"


def _as_data(mismatch: EventMismatch, recorded: TraceIndex, replayed: TraceIndex) -> json_data.JsonData:
    """Return a mismatch for `--json`. The keys of "fields" are top-level fields of the event."""
    events = mismatch.recorded, mismatch.replayed
    names = (str(field.path[0]) for field in mismatch.fields)
    return {
        "event": mismatch.position + 1,
        "recorded": _describe_event(mismatch.recorded, recorded),
        "replayed": _describe_event(mismatch.replayed, replayed),
        "fields": {name: [_format_value(getattr(event, name)) for event in events] for name in names},
    }


def _format_path(path: tuple[str | int, ...]) -> str:
    """Return a text such as "stack[2].text". Positions count from 1, as in Lua."""
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")


def _format_value(value: object) -> str:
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
            return ", ".join(map(_format_value, value)) or "empty"
        case dict():
            return ", ".join(f"{key}: {_format_value(part)}" for key, part in value.items()) or "empty"
        case Struct():
            fields = structs.asdict(value).items()
            return ", ".join(f"{name} {_format_value(part)}" for name, part in fields if part)
    return str(value)


def _excerpts(before: str, after: str) -> Iterator[str]:
    """Shorten two values so that the place where they first differ is visible in both."""
    same = len(list(takewhile(bool, map(eq, before, after))))
    for text in (before, after):
        yield one_line(text if same < _VALUE_WIDTH // 2 else f"{text[:20]}…{text[same - 40 :]}", _VALUE_WIDTH)


def _print_mismatch(
    terminal: Terminal, mismatch: EventMismatch, recorded: TraceIndex, replayed: TraceIndex
) -> None:
    terminal.line((f"  event {mismatch.position + 1:,}", "strong"))
    terminal.labelled("recorded", _describe_event(mismatch.recorded, recorded), "good")
    terminal.labelled("replayed", _describe_event(mismatch.replayed, replayed), "warning")
    for field in mismatch.fields[:_MAX_LISTED]:
        name = _format_path(field.path)
        before, after = _excerpts(_format_value(field.recorded), _format_value(field.replayed))
        terminal.line(f"    The field {name} was {before} in the trace and is {after} in the replay.")
    if len(mismatch.fields) > _MAX_LISTED:
        terminal.line(f"    It also differs in {counted(len(mismatch.fields) - _MAX_LISTED, 'more field')}.")


def _try_fix(recorded: Trace, replayed: Trace, as_json: bool) -> int:
    fix, differences = compare_fix(recorded, replayed), diff(recorded, replayed)
    run_result, commands = fix.run_result, TraceIndex.of(replayed).commands.values()
    rerun_commands = [record.started.line for record in commands if record.ended and record.ended.afresh]
    if as_json:
        findings = structs.asdict(fix.findings).items()
        print_json(
            {
                "ok": fix.works,
                **{name: list(map(json_data.problem_to_json, found)) for name, found in findings},
                "failures": map(json_data.expectation_to_json, run_result.failures),
                "differences": map(structs.asdict, differences),
                "afresh": rerun_commands,
                "improved": map(structs.asdict, fix.improved),
                "worse": map(structs.asdict, fix.worse),
            }
        )
    else:
        terminal = Terminal()
        printing.differences(terminal, differences, "recorded", "fixed")
        for line in rerun_commands:
            terminal.line(("not in the trace, so it ran in a real shell: ", "warning"), line, indent=4)
        printing.causes_and_failures(
            terminal, replayed.findings, run_result.failures, replayed.header.setup.files
        )
        _print_changes(terminal, ("What improved:", "good"), fix.improved)
        _print_changes(terminal, ("What got worse:", "bad"), fix.worse)
        _print_verdict(terminal, fix)
    if run_result.input_error:
        printing.report_input_error(run_result.input_error, Path())
    return 0 if fix.works else run_result.status or 1


def _print_changes(terminal: Terminal, heading: Part, changes: list[OutcomeChange]) -> None:
    if changes:
        terminal.line()
        terminal.line(heading)
    for change in changes[:_MAX_LISTED_CHANGES]:
        if change.kind != "finding":
            terminal.line(f"  {change.what}: {change.before} → {change.after}", indent=4)
        else:
            label = change.after if change.after == RESOLVED else f"new {change.after}"
            terminal.line(f"  {label}: {change.what}", indent=4)
    if len(changes) > _MAX_LISTED_CHANGES:
        terminal.line(f"  There are {len(changes) - _MAX_LISTED_CHANGES:,} more, which --json lists.")


def _print_verdict(terminal: Terminal, fix: FixComparison) -> None:
    verdict: Part = ("The problem is not fixed.", "bad")
    if fix.works and fix.rejects_as_expected:
        verdict = ("The new script rejects requests that were accepted, as the scenario expects.", "good")
    elif fix.works:
        verdict = ("The fix works.", "good")
    elif fix.is_problem_gone and fix.has_untested_rule:
        verdict = ("The fix is not confirmed, because a `balanced` rule matched no log line.", "bad")
    elif fix.is_problem_gone:
        verdict = ("No error remains, but the new script makes other things worse.", "bad")
    gone, remaining, new = map(len, structs.astuple(fix.findings))
    terminal.line()
    terminal.line(verdict, f" {fix.run_result}. Findings: {gone} resolved, {remaining} remaining, {new} new.")
