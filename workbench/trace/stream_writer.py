"""Writes a trace while its run is in progress, so that the events survive if the process is killed."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from workbench.trace.events import Event
from workbench.trace.file import write_events, write_header, write_trace
from workbench.trace.model import PARTIAL_SUFFIX, Trace
from workbench.util.atomic_write import atomic_writer


class TraceStreamWriter:
    """Writes events to an unredacted ".part" file that only its owner can read, until `finish` is called."""

    def __init__(self, target: Path) -> None:
        self._target = target
        self._part = Path(os.path.realpath(target) + PARTIAL_SUFFIX)
        self._stream: BinaryIO | None = None
        self._enabled = target.is_file() or not target.exists()  # A pipe or a device gets no ".part" file.
        self._events: list[Event] = []  # The run's own list.
        self._written = 0
        self._events_from = self._events_to = 0  # Byte offsets. An interrupted write may have added more.

    def write_new_events(self, trace: Trace) -> None:
        if not self._enabled:
            return
        try:
            stream = self._stream or self._begin(trace)
            write_events(stream, trace.events[self._written :])
            stream.flush()
            self._events, self._written, self._events_to = trace.events, len(trace.events), stream.tell()
        except OSError:  # The run continues. If the target cannot be written either, `finish` reports it.
            self._discard()

    def finish(self, trace: Trace) -> None:
        """Write the target file. If that fails, the ".part" file is kept."""
        if self._stream and trace.events is self._events:  # Redaction did not change the events.
            with atomic_writer(self._target) as stream:
                write_header(stream, trace)
                self._stream.truncate(self._events_to)
                self._stream.seek(self._events_from)
                shutil.copyfileobj(self._stream, stream)
                write_events(stream, trace.events[self._written :])
        else:
            write_trace(self._target, trace)
        self._discard()

    def _begin(self, trace: Trace) -> BinaryIO:
        self._part.unlink(missing_ok=True)  # A new file cannot be a link, or be open in another process.
        self._stream = stream = open(self._part, "x+b", opener=_open_private)  # noqa: SIM115
        write_header(stream, trace)
        self._events_from = stream.tell()
        return stream

    def _discard(self) -> None:
        stream, self._stream, self._enabled = self._stream, None, False
        if stream:
            with suppress(OSError):
                stream.close()
            with suppress(OSError):
                self._part.unlink()


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
