"""Replays the run that a trace recorded."""

from pathlib import Path

from msgspec import structs

from workbench.engine.loading.plan import analyse_trace
from workbench.engine.options import RunOptions, RunRequest
from workbench.engine.supervised.runner import OnEvents, SupervisedRunner
from workbench.project.folder import read_file
from workbench.trace.events import LinesCovered, RunEnded, StateOpened
from workbench.trace.journal import SaveFile
from workbench.trace.model import Trace
from workbench.util.problems import BadInput


def replay(trace: Trace, script: Path | None = None, on_events: OnEvents | None = None) -> Trace:
    """Replay as far as the trace goes. If `script` replaces one of its scripts, run to the end."""
    events = [event for event in trace.events if not isinstance(event, LinesCovered)]
    has_coverage = len(events) < len(trace.events)
    options = RunOptions(settle=trace.header.settled, coverage=has_coverage, mark_unrecorded=True)
    request = RunRequest(trace.header.setup, tuple(trace.journal()), options)
    last = events[-1] if events else None
    with SupervisedRunner() as runner:
        if script:
            return runner.run_request(_with_script(request, trace, script), on_events)
        if isinstance(last, RunEnded) and last.reason != "stopped":
            return runner.run_request(request, on_events)
        options = structs.replace(options, last_step=last.step if last else 0)
        replayed = runner.run_request(structs.replace(request, options=options), on_events)
    del replayed.events[len(events) :]
    if isinstance(last, RunEnded):
        replayed.events[len(events) - 1 :] = [last]  # The user stopped the run, which a replay cannot repeat.
    replayed.findings = analyse_trace(replayed)
    return replayed


def _with_script(request: RunRequest, trace: Trace, script: Path) -> RunRequest:
    file = _file_to_replace(trace, script)
    setup = structs.replace(request.setup, files=request.setup.files | {file: read_file(script)})
    kept = (
        entry
        for entry in request.journal
        if not (isinstance(entry.action, SaveFile) and entry.action.file == file)
    )
    return RunRequest(setup, tuple(kept), request.options)


def _file_to_replace(trace: Trace, script: Path) -> str:
    setup = trace.header.setup
    user_files = [file for file in setup.files if file not in setup.generated_files]
    loaded = {event.file for event in trace.events if isinstance(event, StateOpened)}
    lua_files = [file for file in user_files if ".lua" in file]
    scripts = [file for file in user_files if file in loaded] or lua_files
    for candidates in ([file for file in user_files if file.rpartition("/")[2] == script.name], scripts):
        if len(candidates) == 1:
            return candidates[0]
    raise BadInput(
        "It is not clear which of the trace's scripts this one replaces.",
        str(script),
        fix=f"Rename it to match one of these: {', '.join(scripts)}."
        if scripts
        else "The trace has no script.",
    )
