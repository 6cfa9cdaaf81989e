"""Compares `run` with 90 idle days and a maintenance hook every minute against 9 such days."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.figures import Ratio
from tests.benchmarks.large_run import cost_of
from tests.benchmarks.scale_projects import write_idle_days


def measure():
    with TemporaryDirectory() as folder:
        short, long = (cost_of(write_idle_days(Path(folder, str(days)), days)) for days in (9, 90))
    yield Ratio("90 idle days with maintenance every 60 s", long.seconds, "9 days", short.seconds, at_most=12)
