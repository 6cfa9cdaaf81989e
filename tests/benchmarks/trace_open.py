"""Opening a trace of 1,000,000 events, beside `json.loads` on the same events as lines."""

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
    """`json.loads` need neither unpack the lines nor keep them."""
    trace = read_trace(sample_path(1))
    repeated = islice(cycle(trace.events), EVENTS)
    trace.events = [structs.replace(event, time_us=at * 997, step=at) for at, event in enumerate(repeated)]
    with TemporaryDirectory() as folder:
        path = Path(folder, "large")
        write_trace(path, trace)
        del trace
        ours = processor_time(lambda: read_trace(path))
        lines = gzip.decompress(path.read_bytes()).splitlines()
    baseline = processor_time(lambda: deque(map(json.loads, lines), maxlen=0))
    yield Ratio("Opening a trace of 1,000,000 events", ours, "`json.loads`", baseline, at_most=0.5)
