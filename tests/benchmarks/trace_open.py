"""Compares opening a trace of 1,000,000 events with `json.loads` on its lines."""

import gzip
import json
from collections import deque
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from tests.benchmarks.figures import Ratio, processor_time
from tests.trace.sample import sample_path
from workbench.trace.file import read_trace, write_trace

EVENTS = 1_000_000


def measure():
    """The baseline does less work: it neither decompresses the lines nor keeps the results."""
    trace = read_trace(sample_path(1))
    repeated = islice(cycle(trace.events), EVENTS)
    trace.events = [structs.replace(event, time_us=n * 997, step=n) for n, event in enumerate(repeated)]
    with TemporaryDirectory() as folder:
        path = Path(folder, "large")
        write_trace(path, trace)
        del trace
        seconds = processor_time(lambda: read_trace(path))
        lines = gzip.decompress(path.read_bytes()).splitlines()
    baseline = processor_time(lambda: deque(map(json.loads, lines), maxlen=0))
    yield Ratio("Opening a trace of 1,000,000 events", seconds, "`json.loads`", baseline, at_most=0.5)
