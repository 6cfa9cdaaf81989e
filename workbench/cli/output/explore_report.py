"""The output of the `explore` command, as text or JSON."""

import signal
from pathlib import Path

from msgspec.structs import asdict

from workbench.cli.output import printing
from workbench.cli.output.json_output import print_json
from workbench.cli.output.terminal import Terminal, report_error
from workbench.explore.result import ExploreFailure, ExploreResult
from workbench.reports import json_data
from workbench.reports.values import clock
from workbench.trace.model import Setup
from workbench.util.problems import BadInput
from workbench.util.text import counted, join_truncated


def report_result(
    result: ExploreResult, *, out: Path | None, setup: Setup | None, project: Path | None, as_json: bool
) -> int:
    """Print the result and return the exit status. With no `setup`, the result was merged from shards."""
    missing = [] if setup else result.missing_shards
    if as_json:
        print_json(_as_data(result, out, missing))
    else:
        _print(result, out, setup, project)
    if missing:
        shards = join_truncated(map(str, missing), 20)
        message = f"No result was found for shard {shards} of {result.identity.shards}."
        report_error(BadInput(message, str(out), fix="Wait until those shards finish, or run them again."))
    if result.findings:
        return 1
    return 2 if missing else 128 + signal.SIGINT if result.interrupted else 0


def _print(result: ExploreResult, out: Path | None, setup: Setup | None, project: Path | None) -> None:
    terminal, subject = Terminal(), result.identity
    shard = f" · shard {result.shards[0]}/{subject.shards}" if setup and subject.shards > 1 else ""
    scenario = "generated scenario" if setup and setup.scenario in setup.generated_files else subject.scenario
    terminal.line(
        (subject.project, "strong"),
        f" · {scenario} · Slurm {subject.slurm} · Lua {subject.lua} · seed {subject.seed}{shard}",
    )
    files = setup.files if setup else {}
    printing.findings(terminal, result.caveats, files, project)
    for failure in (*result.findings, *result.engine_failures):
        assert out
        printing.findings(terminal, [failure.problem], files, project)
        terminal.line()
        if failure.bypass:
            terminal.labelled("request", failure.bypass.request)
            terminal.labelled("compare", "; ".join(failure.bypass.equivalent), "warning")
            for other in failure.bypass.others:
                terminal.labelled("also", other)
            terminal.line()
        else:
            *steps, end = failure.explanation_lines
            for step in steps:
                terminal.labelled(clock(step.time_us) + "  ", step.text)
            terminal.labelled("result", end.text, "warning")
            terminal.line()
            terminal.labelled("seen in", failure.frequency())
        terminal.labelled("trace", str(out / failure.trace_file))
        terminal.labelled("scenario", f"{out / failure.scenario_file}  (copy it into the project as a test)")
    terminal.line()
    for sentence in result.coverage():
        terminal.line(sentence)
    if result.interrupted:
        terminal.line(
            (f"Interrupted after {result.runs:,} of {counted(result.planned_runs, 'run')}.", "warning")
        )
    if result.findings:
        terminal.line((f"Found {counted(len(result.findings), 'failure')}.", "bad"))
    else:
        terminal.line((result.pass_message, "warning" if result.caveats else "good"))


def _as_data(result: ExploreResult, out: Path | None, missing: list[int]) -> dict[str, object]:
    def failure_to_json(failure: ExploreFailure) -> dict[str, object]:
        assert out
        return json_data.problem_to_json(failure.problem) | {
            "story": failure.explanation,
            "faults": failure.faults,
            "seed": failure.seed,
            "time": failure.decisive_line.time_us / 1e6,
            "runs": failure.runs,
            "trace": (out / failure.trace_file).absolute(),
            "scenario": (out / failure.scenario_file).absolute(),
            **({"bypass": asdict(failure.bypass)} if failure.bypass else {}),
        }

    reached, lines = result.count_lines()
    return {
        "ok": not result.findings and not missing,
        "runs": result.runs,
        "interrupted": result.interrupted,
        "findings": list(map(failure_to_json, result.findings)),
        "engine_failures": list(map(failure_to_json, result.engine_failures)),
        "caveats": list(map(json_data.problem_to_json, result.caveats)),
        "missing_shards": missing,
        "coverage": {
            "fault_points": result.fault_points,
            "fault_points_tried": result.fault_points_tried,
            "combinations": result.combinations,
            "orders": len(result.order_digests),
            "lines": lines,
            "lines_reached": reached,
            "lines_missed": result.lines_missed(),
            "unjudged": dict(sorted(result.unchecked_runs.items())),
            **({"bypasses": asdict(result.bypass_coverage)} if result.bypass_coverage else {}),
        },
    }
