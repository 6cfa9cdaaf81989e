"""Reads and writes trace files, which are gzipped JSON lines. See docs/reference/traces.md."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from typing import BinaryIO

import msgspec

from workbench.trace.decoding import EventDecoder
from workbench.trace.events import Event
from workbench.trace.model import TRACE_SUFFIX, Trace, TraceHeader
from workbench.trace.upgrade import upgrade
from workbench.util.atomic_write import atomic_writer
from workbench.util.problems import BadInput, Problem

VERSION = 1
MAX_FILE_BYTES = 2**30
MAX_TEXT_BYTES = 2**32
MAX_LINE_BYTES = 2**28
MAX_EVENTS = 20_000_000
MAX_RATIO = 200  # The highest compression ratio that is accepted, after the first `_RATIO_EXEMPT_BYTES`.

_FORMAT = "slurm-lua-workbench-trace"
_GZIP_MAGIC = b"\x1f\x8b"
_RATIO_EXEMPT_BYTES = 2**24
_READ_BYTES = 2**16
_BLOCK_EVENTS = 2048


class _FormatLine(msgspec.Struct):
    format: str
    version: int


class _HeaderLine(msgspec.Struct):
    header: TraceHeader
    findings: list[Problem]
    revision: int = 0  # The header omits its default, which differs between releases.


class _InvalidTrace(Exception):
    """The file is not a usable trace. The arguments are a message and a fix."""


def write_trace(path: Path, trace: Trace) -> None:
    """Write a trace. This does not hide secrets, so redact the trace first."""
    with atomic_writer(path) as stream:
        write_header(stream, trace)
        write_events(stream, trace.events)


def write_header(stream: BinaryIO, trace: Trace) -> None:
    header_line = _HeaderLine(header=trace.header, findings=trace.findings, revision=trace.header.revision)
    stream.write(_gzip_member([_FormatLine(_FORMAT, VERSION), header_line]))


def write_events(stream: BinaryIO, events: list[Event]) -> None:
    for start in range(0, len(events), _BLOCK_EVENTS):
        stream.write(_gzip_member(events[start : start + _BLOCK_EVENTS]))


def _gzip_member(lines: Sequence[object]) -> bytes:
    block = msgspec.json.Encoder().encode_lines(lines)
    member = zlib.compress(block, 4, wbits=31)
    if len(block) < len(member) * MAX_RATIO // 2:
        return member
    # The reader would reject this ratio as a decompression bomb, so a weaker compression is used.
    compressor = zlib.compressobj(wbits=31, strategy=zlib.Z_HUFFMAN_ONLY)
    return compressor.compress(block) + compressor.flush()


def is_trace(path: Path) -> bool:
    """Return whether a file is a trace, judging by its suffix or else by its first bytes."""
    if not path.is_file():
        return False
    if path.suffix == TRACE_SUFFIX:
        return True
    try:
        with path.open("rb") as stream:
            return _FORMAT.encode() in _decompressed(stream).read1(200)
    except (OSError, EOFError, zlib.error):
        return False


def read_trace(path: Path) -> Trace:
    """Read a trace. A truncated file gives the events that it contains, and therefore no `RunEnded`."""
    resend_fix = "Ask for the file again, sent as a binary attachment."
    try:
        if path.exists() and not path.is_file():
            raise _InvalidTrace(
                "This is not a file.", "Use a trace that `run --trace` or Export trace wrote."
            )
        if path.stat().st_size > MAX_FILE_BYTES:
            raise _too_large(f"{MAX_FILE_BYTES >> 30} GiB")
        with path.open("rb") as stream:
            return _parse(stream)
    except _InvalidTrace as invalid:
        raise BadInput(invalid.args[0], str(path), fix=invalid.args[1]) from None
    except (gzip.BadGzipFile, zlib.error, ValueError, msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"The trace is damaged: {str(error)[:200]}.", str(path), fix=resend_fix) from None
    except MemoryError:
        raise BadInput("The trace does not fit into this machine's memory.", str(path)) from None
    except OSError as error:
        raise BadInput(f"Cannot read the trace: {error.strerror}.", str(path)) from None


def _too_large(limit: str) -> _InvalidTrace:
    return _InvalidTrace(f"The trace exceeds the limit of {limit}.", "Ask for a trace of a shorter scenario.")


def _decompressed(stream: BufferedReader) -> BufferedIOBase:
    return gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == _GZIP_MAGIC else stream


def _parse(stream: BufferedReader) -> Trace:
    text = _decompressed(stream)
    _check_format_line(text)
    decoder = EventDecoder()
    trace = None
    for lines in _whole_lines(text, stream):
        if trace is None:
            first, _, lines = lines.partition(b"\n")
            header_line = msgspec.json.decode(first, type=_HeaderLine)
            trace = Trace(
                msgspec.structs.replace(header_line.header, revision=header_line.revision),
                [],
                header_line.findings,
            )
        trace.events += decoder.decode(lines)
        if len(trace.events) > MAX_EVENTS:
            raise _too_large(f"{MAX_EVENTS:,} events")
    if trace is None:
        raise ValueError("its header is incomplete")
    return upgrade(trace)


def _check_format_line(text: BufferedIOBase) -> None:
    try:
        format_line = msgspec.json.decode(text.readline(1024), type=_FormatLine)
    except (msgspec.DecodeError, ValueError, EOFError):
        format_line = None
    if format_line is None or format_line.format != _FORMAT or format_line.version < 1:
        raise _InvalidTrace("This is not a trace.", "Use a file that `run --trace` or Export trace wrote.")
    if format_line.version > VERSION:
        version = format_line.version
        message = f"The trace has format version {version}; this workbench reads up to version {VERSION}."
        raise _InvalidTrace(message, "Install a newer Slurm Lua Workbench.")


def _whole_lines(text: BufferedIOBase, stream: BufferedReader) -> Iterator[bytes]:
    pending = bytearray()
    total = 0
    while True:
        try:
            piece = text.read1(_READ_BYTES)
        except EOFError:
            return
        if not piece:
            return
        total += len(piece)
        if total > _RATIO_EXEMPT_BYTES + MAX_RATIO * stream.tell():
            message = f"The file decompresses to over {MAX_RATIO} times its size, so it is not a valid trace."
            raise _InvalidTrace(message, "Ask for the original file that the workbench wrote.")
        if total > MAX_TEXT_BYTES:
            raise _too_large(f"{MAX_TEXT_BYTES >> 30} GiB unpacked")
        if end := piece.rfind(b"\n") + 1:
            yield b"".join((pending, memoryview(piece)[:end]))
            pending.clear()
        pending += piece[end:]
        if len(pending) > MAX_LINE_BYTES:
            raise _too_large(f"{MAX_LINE_BYTES >> 20} MiB for one line")
