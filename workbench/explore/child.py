"""The process in which the window explores. It reads one `Commission`, and stops when its input closes."""

import os
import select
import signal
from pathlib import Path
from time import monotonic

from workbench.engine.forks import Channel
from workbench.explore.commission import Commission, Refusal
from workbench.explore.keeping import Keeper
from workbench.explore.result import Result
from workbench.explore.search import Search, Share
from workbench.trace.problems import BadInput

_REPORT_S = 0.2
_NICENESS = 5  # The window and its debugger come first.


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It ends when the window does.
    os.nice(_NICENESS)
    window: Channel[Commission] = Channel(0, os.dup(1), Commission)
    os.dup2(2, 1)  # A stray print must not break the stream.
    due = 0.0

    def report(result: Result) -> None:
        nonlocal due
        if monotonic() >= due:
            window.send(result)
            due = monotonic() + _REPORT_S

    try:
        while not (received := window.receive()):
            pass
        it = received[0]
        # The window replays these traces, and hides secrets when it exports one.
        keeper = Keeper(Path(os.fsdecode(it.folder)), no_redact=True)
        search = Search(it.setup, Share(it.runs, len(os.sched_getaffinity(0))), keeper)
        window.send(search.run(report, lambda: bool(select.select([0], [], [], 0)[0])))
    except BadInput as refusal:
        window.send(Refusal(refusal.problem))
    except (EOFError, BrokenPipeError):
        return


if __name__ == "__main__":
    main()
