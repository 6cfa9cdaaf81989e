"""Prints the events, failures and findings of a run in the terminal."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import structs

from workbench.cli.output.terminal import Terminal, report_problem
from workbench.reports import describe, values
from workbench.reports.diff import RunDifference
from workbench.reports.problem_order import Rank, causes_first, rank
from workbench.reports.run_result import RunResult
from workbench.reports.transcript import Tone, TranscriptLine
from workbench.slurm.states import JobState
from workbench.trace.events import ExpectationChecked
from workbench.trace.index import TraceIndex
from workbench.trace.model import TraceHeader
from workbench.util.problems import Problem
from workbench.util.text import counted, one_line

_SEVERITY_TONES: dict[str, Tone] = {"error": "bad", "warning": "warning", "note": "change"}
_MAX_JOBS = 20


def project_folder(path: Path) -> Path:
    """Return the project folder for a PATH argument."""
    return path if path.is_dir() else path.parent


def with_disk_path(problem: Problem, folder: Path) -> Problem:
    """Make the problem's file relative to the working folder, so that an editor or CI log can link to it."""
    if problem.file and (folder / problem.file).is_file():
        return structs.replace(problem, file=str(folder / problem.file))
    return problem


def report_input_error(problem: Problem, folder: Path) -> None:
    report_problem(with_disk_path(problem, folder))


def heading(terminal: Terminal, header: TraceHeader) -> None:
    setup = header.setup
    scenario = "generated scenario" if setup.scenario in setup.generated_files else setup.scenario
    terminal.line(
        (setup.name, "strong"),
        f" · {scenario} · Slurm {setup.slurm} · {header.lua_release} · seed {setup.seed}",
    )
    for declaration in header.declarations:
        if declaration.caveat:
            terminal.line((f"{declaration.title}: {declaration.caveat}", "warning"))
    if header.note:
        terminal.labelled("note", header.note, indent=0)


def event_lines(terminal: Terminal, lines: Iterable[TranscriptLine], index: TraceIndex) -> None:
    width = min(max(map(len, ("head", *index.nodes))), 16)
    for line in lines:
        prefix = f"{values.clock(line.time_us)} {one_line(line.host):<{width}} "
        terminal.line(
            (prefix, "quiet"),
            (f"{line.mark} ", "quiet" if line.mark in "│»" else line.tone),
            (line.text, line.tone),
            (line.aside and f"  {line.aside}", "quiet"),
            indent=len(prefix) + 2,
        )


def jobs(terminal: Terminal, index: TraceIndex) -> None:
    """Print the final state of each job. In a large run, print only the jobs that did not complete."""
    queued = [job for job in index.jobs.values() if job.history]
    unusual = [job for job in queued if job.history.events[-1].state != JobState.COMPLETED]
    shown = queued if len(queued) <= _MAX_JOBS else unusual[:_MAX_JOBS]
    if queued:
        terminal.line()
    for job in shown:
        terminal.line(describe.job_explanation(job, index), indent=4)
    if len(shown) < len(queued):
        terminal.line(f"{len(queued) - len(unusual):,} of {len(queued):,} jobs completed")


def causes_and_failures(
    terminal: Terminal,
    problems: Sequence[Problem],
    checks: Iterable[ExpectationChecked],
    files: Mapping[str, bytes],
    folder: Path | None = None,
) -> None:
    """Print the findings that can make an expectation fail, then the failures, and then the rest."""
    findings(terminal, [p for p in problems if rank(p) < Rank.FAILED_EXPECTATION], files, folder)
    _failures(terminal, checks, folder)
    findings(terminal, [p for p in problems if rank(p) >= Rank.FAILED_EXPECTATION], files, folder)


def _failures(terminal: Terminal, checks: Iterable[ExpectationChecked], folder: Path | None) -> None:
    for check in checks:
        terminal.line()
        file = folder / check.file if folder else check.file
        terminal.line((f"{file}:{check.line}: ", "strong"), ("expectation failed", "bad"))
        terminal.labelled("expected", check.expected, "good")
        terminal.labelled("actual", check.actual, "warning")


def findings(
    terminal: Terminal, problems: Iterable[Problem], files: Mapping[str, bytes], folder: Path | None = None
) -> None:
    in_notes = False
    for problem in causes_first(problems):
        place = describe.problem_place(with_disk_path(problem, folder) if folder else problem)
        times = f" ({problem.count:,} times)" if problem.count > 1 else ""
        # A real slurm.conf causes many notes, so each gets only one line.
        if problem.severity == "note" and not problem.fix:
            if not in_notes:
                terminal.line()
            terminal.line((place and f"{place}: ", "strong"), ("note: ", "change"), problem.message, indent=4)
            in_notes = True
            continue
        in_notes = False
        terminal.line()
        terminal.line(
            (place and f"{place}: ", "strong"),
            (f"{problem.severity}: {problem.rule}", _SEVERITY_TONES[problem.severity]),
            (times, "quiet"),
        )
        if code := values.source_line(files.get(problem.file or "", b""), problem.line):
            terminal.line((f"    {problem.line} │ {one_line(code, 160)}", "quiet"))
        terminal.line("    ", problem.message, indent=4)
        if problem.fix:
            terminal.line(("    fix: ", "good"), problem.fix, indent=9)


def summary(
    terminal: Terminal, run_result: RunResult, index: TraceIndex, problems: Sequence[Problem]
) -> None:
    # A run that was killed may have unreported findings.
    no_findings = ["no findings"] if run_result.ending else []
    counts = ", ".join((describe.run_size(index), *(count_findings(problems) or no_findings)))
    terminal.line()
    terminal.line((f"{run_result}.", "good" if run_result.passed_and_complete else "bad"), f" {counts}.")


def count_findings(problems: Sequence[Problem]) -> list[str]:
    notes = sum(problem.severity == "note" for problem in problems)
    counts = {"finding": len(problems) - notes, "note": notes}
    return [counted(count, noun) for noun, count in counts.items() if count]


def differences(terminal: Terminal, found: Iterable[RunDifference], first: str, second: str) -> None:
    for difference in found:
        terminal.line((f"{difference.kind}: ", "change"), (difference.what, "strong"), indent=4)
        terminal.labelled(first, difference.before, "warning")
        terminal.labelled(second, difference.after, "good")


def suggest_command(terminal: Terminal, *words: object) -> None:
    """Print a command that the user can copy."""
    terminal.line(("    $ ", "quiet"), shlex.join(["slurm-workbench", *map(str, words)]))
