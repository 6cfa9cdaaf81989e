"""A trace that is written while its run goes on, so that it outlives a process that is killed."""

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
    """Until `finish` it is a cut-off trace beside the target, with its secrets, for its owner alone."""

    def __init__(self, target: Path) -> None:
        self._target = target
        self._part = Path(os.path.realpath(target) + PARTIAL_SUFFIX)
        self._stream: BinaryIO | None = None
        self._wanted = target.is_file() or not target.exists()  # A pipe or a device has no "beside".
        self._events: list[Event] = []  # The run's own list.
        self._written = 0
        self._events_from = self._events_to = 0  # Bytes. An interrupted write may have left more.

    def write_new_events(self, trace: Trace) -> None:
        if not self._wanted:
            return
        try:
            stream = self._stream or self._begin(trace)
            write_events(stream, trace.events[self._written :])
            stream.flush()
            self._events, self._written, self._events_to = trace.events, len(trace.events), stream.tell()
        except OSError:  # The run goes on. If the target cannot be written either, `finish` says why.
            self._discard()

    def finish(self, trace: Trace) -> None:
        """Writes the target. The part stays if that fails."""
        if self._stream and trace.events is self._events:  # No secret was hidden in them.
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
        self._part.unlink(missing_ok=True)  # A new file, so that it is no link and nobody else has it open.
        self._stream = stream = open(self._part, "x+b", opener=_for_owner)  # noqa: SIM115
        write_header(stream, trace)
        self._events_from = stream.tell()
        return stream

    def _discard(self) -> None:
        stream, self._stream, self._wanted = self._stream, None, False
        if stream:
            with suppress(OSError):
                stream.close()
            with suppress(OSError):
                self._part.unlink()


def _for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
