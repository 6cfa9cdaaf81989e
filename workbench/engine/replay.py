"""Play a trace's run again."""

from pathlib import Path

from msgspec import structs

from workbench.engine.loading.plan import analyse_trace
from workbench.engine.options import RunOptions, RunRequest
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.project.folder import read_file
from workbench.trace.events import LinesCovered, RunEnded, StateOpened
from workbench.trace.journal import SaveFile
from workbench.trace.model import Trace
from workbench.util.problems import BadInput


def replay(trace: Trace, script: Path | None = None) -> Trace:
    """As far as the trace went. With another `script` in place of the project's, to the end."""
    events = [event for event in trace.events if not isinstance(event, LinesCovered)]
    options = RunOptions(trace.header.settled, coverage=len(events) < len(trace.events), mark_unrecorded=True)
    order = RunRequest(trace.header.setup, tuple(trace.journal()), options)
    last = events[-1] if events else None
    with SupervisedRunner() as watchdog:
        if script:
            return watchdog.run_request(_with_script(order, trace, script))
        if isinstance(last, RunEnded) and last.reason != "stopped":
            return watchdog.run_request(order)
        options = structs.replace(options, last_step=last.step if last else 0)
        again = watchdog.run_request(structs.replace(order, options=options))
    del again.events[len(events) :]
    if isinstance(last, RunEnded):
        again.events[len(events) - 1 :] = [last]  # Someone stopped it, which is no part of the run.
    again.findings = analyse_trace(again)
    return again


def _with_script(order: RunRequest, trace: Trace, script: Path) -> RunRequest:
    file = _file_to_replace(trace, script)
    setup = structs.replace(order.setup, files=order.setup.files | {file: read_file(script)})
    kept = (it for it in order.journal if not (isinstance(it.action, SaveFile) and it.action.file == file))
    return RunRequest(setup, tuple(kept), order.options)


def _file_to_replace(trace: Trace, script: Path) -> str:
    setup = trace.header.setup
    own = [file for file in setup.files if file not in setup.made_up]
    loaded = {event.file for event in trace.events if isinstance(event, StateOpened)}
    scripts = [file for file in own if file in loaded] or [file for file in own if ".lua" in file]
    for candidates in ([file for file in own if file.rpartition("/")[2] == script.name], scripts):
        if len(candidates) == 1:
            return candidates[0]
    raise BadInput(
        "It is not clear which of the trace's scripts this one replaces.",
        str(script),
        fix=f"Give it the name of one: {', '.join(scripts)}." if scripts else "The trace has none.",
    )
