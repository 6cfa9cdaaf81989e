"""The output of the `run` command, as text or JSON."""

from pathlib import Path

from workbench.cli.output import printing
from workbench.cli.output.json_output import JsonObjectWriter
from workbench.cli.output.terminal import Terminal
from workbench.engine.loading.plan import read_conf
from workbench.reports import json_data
from workbench.reports.run_result import RunResult
from workbench.reports.transcript import Transcript
from workbench.trace.index import TraceIndex
from workbench.util.problems import Problem


class TextOutput:
    """Prints the events of a run as they arrive, and then its findings and its result."""

    def __init__(self, index: TraceIndex, folder: Path, verbose: bool, quiet: bool) -> None:
        self._index, self._folder = index, folder
        self._terminal = terminal = Terminal()
        self._transcript = None if quiet else Transcript(index, verbose)
        if self._transcript:
            printing.heading(terminal, index.header)
            if ignored := _ignored_keys(index):
                terminal.line((f"Ignored in slurm.conf: {', '.join(ignored)}", "quiet"))
            terminal.line()

    def update(self, _settled: int) -> None:
        self._print_events(complete=False)

    def end(self, findings: list[Problem], run_result: RunResult) -> None:
        terminal, index = self._terminal, self._index
        self._print_events(complete=True)
        if self._transcript:
            printing.jobs(terminal, index)
        failures = [] if run_result.input_error else run_result.failures
        others = [problem for problem in findings if problem != run_result.input_error]
        printing.causes_and_failures(terminal, others, failures, index.header.setup.files, self._folder)
        printing.summary(terminal, run_result, index, findings)

    def _print_events(self, complete: bool) -> None:
        if self._transcript:
            printing.event_lines(self._terminal, self._transcript.next_lines(complete), self._index)
            self._terminal.stream.flush()


class JsonOutput:
    """Streams a run as JSON. The calls are most of the output, so each is written as soon as it is final."""

    def __init__(self, index: TraceIndex) -> None:
        self._index = index
        self._written = 0
        self._object = JsonObjectWriter()
        self._object.add(json_data.header_to_json(index.header) | {"ignored_keys": _ignored_keys(index)})
        self._object.begin_list("calls")

    def update(self, settled: int) -> None:
        calls, count = self._index.call_list, self._written
        while count < len(calls) and calls[count].ended and calls[count].position < settled:
            count += 1
        self._write_calls(count)

    def end(self, findings: list[Problem], run_result: RunResult) -> None:
        self._write_calls(len(self._index.call_list))
        self._object.add(json_data.run_to_json(self._index, findings, run_result))
        self._object.end()

    def _write_calls(self, count: int) -> None:
        self._object.extend(map(json_data.call_to_json, self._index.call_list[self._written : count]))
        self._written = count


def _ignored_keys(index: TraceIndex) -> tuple[str, ...]:
    conf = read_conf(index.header.setup.files)
    return conf.ignored_keys if conf else ()
