"""Keeps Python's garbage collector from stalling the window.

A full collection visits every event of the trace, so its pause grows with the trace. Frozen objects are
skipped. Freezing affects the whole process, so only the application installs this policy.
"""

import gc

from workbench.gui.state.recording import Recording

_EVENTS_PER_FREEZE = 10_000


def install(recording: Recording) -> None:
    """Freeze all objects each time the trace has grown by many events."""

    def on_extended(previous_length: int) -> None:
        if len(recording.events) // _EVENTS_PER_FREEZE > previous_length // _EVENTS_PER_FREEZE:
            gc.freeze()

    def on_replaced() -> None:
        gc.unfreeze()  # This lets the collector free the previous trace.
        on_extended(0)

    recording.extended.connect(on_extended)
    recording.replaced.connect(on_replaced)
