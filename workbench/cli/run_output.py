"""What `run` prints while a run goes on, and at its end: as text or as JSON."""

from pathlib import Path

from workbench.cli import printing
from workbench.cli.json_output import JsonObject
from workbench.cli.terminal import Terminal
from workbench.engine.plan import read_conf
from workbench.reports import data
from workbench.reports.story import Story
from workbench.reports.verdict import Verdict
from workbench.trace.index import TraceIndex
from workbench.trace.problems import Problem


class TextOutput:
    """Prints the events of a run as they arrive, and then its findings and its result."""

    def __init__(self, index: TraceIndex, folder: Path, verbose: bool, quiet: bool) -> None:
        self._index, self._folder = index, folder
        self._terminal = terminal = Terminal()
        self._story = None if quiet else Story(index, verbose)
        if self._story:
            printing.heading(terminal, index.header)
            if ignored := _ignored_keys(index):
                terminal.line((f"Ignored in slurm.conf: {', '.join(ignored)}", "quiet"))
            terminal.line()

    def catch_up(self, _settled: int) -> None:
        self._tell(complete=False)

    def end(self, findings: list[Problem], verdict: Verdict) -> None:
        terminal, index = self._terminal, self._index
        self._tell(complete=True)
        if self._story:
            printing.jobs(terminal, index)
        if not verdict.refusal:
            printing.failures(terminal, verdict.failures, self._folder)
        others = [problem for problem in findings if problem != verdict.refusal]
        printing.findings(terminal, others, index.header.setup.files, self._folder)
        printing.conclusion(terminal, verdict, index, findings)

    def _tell(self, complete: bool) -> None:
        if self._story:
            printing.story(self._terminal, self._story.next_lines(complete), self._index)
            self._terminal.stream.flush()


class JsonOutput:
    """`calls`, which are most of it, come first: in order, as far as nothing can change them any more."""

    def __init__(self, index: TraceIndex) -> None:
        self._index = index
        self._written = 0
        self._object = JsonObject()
        self._object.add(data.of_header(index.header) | {"ignored_keys": _ignored_keys(index)})
        self._object.begin_list("calls")

    def catch_up(self, settled: int) -> None:
        calls, count = self._index.call_list, self._written
        while count < len(calls) and calls[count].ended and calls[count].position < settled:
            count += 1
        self._write_calls(count)

    def end(self, findings: list[Problem], verdict: Verdict) -> None:
        self._write_calls(len(self._index.call_list))
        self._object.add(data.of_run(self._index, findings, verdict))
        self._object.end()

    def _write_calls(self, count: int) -> None:
        self._object.extend(map(data.of_call, self._index.call_list[self._written : count]))
        self._written = count


def _ignored_keys(index: TraceIndex) -> tuple[str, ...]:
    conf = read_conf(index.header.setup.files)
    return conf.ignored if conf else ()
