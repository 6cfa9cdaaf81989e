"""The explore server. It handles one `ExploreRequest` from the window, and stops early on `StopRun`."""

import os
from pathlib import Path
from time import monotonic

from workbench.explore.artifacts import ArtifactWriter
from workbench.explore.explorer import Explorer, Workload
from workbench.explore.protocol import ExploreProgress, ExploreRequest
from workbench.explore.result import ExploreResult
from workbench.trace.redaction.options import RedactionOptions
from workbench.util.problems import BadInput
from workbench.worker.framing import Channel
from workbench.worker.process import default_process_count, serve_window
from workbench.worker.protocol import RequestFailed, StopRun

_REPORT_INTERVAL_S = 0.2
_NICENESS = 5  # The window and the debugger take priority.


def _serve(window: Channel[ExploreRequest | StopRun]) -> None:
    os.nice(_NICENESS)
    request, *stop_requests = window.receive()
    assert isinstance(request, ExploreRequest)
    next_report_at = 0.0

    def report(result: ExploreResult) -> None:
        nonlocal next_report_at
        if monotonic() >= next_report_at:
            window.send(ExploreProgress(result))
            next_report_at = monotonic() + _REPORT_INTERVAL_S

    try:
        # The window needs unredacted traces for replay. It redacts a trace when the user exports it.
        writer = ArtifactWriter(Path(os.fsdecode(request.folder)), RedactionOptions(enabled=False))
        explorer = Explorer(request.setup, Workload(request.runs, default_process_count()), writer)
        result = explorer.run(report, should_stop=lambda: bool(stop_requests or window.receive(0)))
        window.send(ExploreProgress(result, is_final=True))
    except BadInput as error:
        window.send(RequestFailed(0, error.problem))


if __name__ == "__main__":
    serve_window(_serve, ExploreRequest | StopRun)
