"""The impact server. It handles one `ImpactRequest` from the window, which kills it to cancel the request."""

import os
from pathlib import Path
from time import monotonic

from workbench.impact.protocol import ImpactFinished, ImpactProgress, ImpactRequest
from workbench.impact.runner import ImpactRun
from workbench.util.problems import BadInput
from workbench.worker.framing import Channel
from workbench.worker.process import default_process_count, serve_window
from workbench.worker.protocol import RequestFailed

_REPORT_INTERVAL_S = 0.2
_NICENESS = 5  # The window and the debugger take priority.


def _serve(window: Channel[ImpactRequest]) -> None:
    os.nice(_NICENESS)
    request = window.receive()[0]
    next_report_at = 0.0

    def report(done: int) -> None:
        nonlocal next_report_at
        if monotonic() >= next_report_at:
            window.send(ImpactProgress(done, run.total))
            next_report_at = monotonic() + _REPORT_INTERVAL_S

    try:
        project, script = Path(os.fsdecode(request.project)), Path(os.fsdecode(request.script))
        run = ImpactRun(project, script, request.slurm, request.lua)
        window.send(ImpactFinished(run.run(default_process_count(), report).jobs))
    except BadInput as error:
        window.send(RequestFailed(0, error.problem))


if __name__ == "__main__":
    serve_window(_serve, ImpactRequest)
