"""Compares `run` with one job of 2,000 nodes and 64 tasks on each against a tenth of it."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.figures import Bound, Ratio
from tests.benchmarks.large_run import cost_of
from tests.benchmarks.scale_projects import write_wide_job


def measure():
    with TemporaryDirectory() as folder:
        small_project, large_project = (write_wide_job(Path(folder, str(n)), n) for n in (200, 2_000))
        before, large, after = map(cost_of, (small_project, large_project, small_project))
    workload, small_seconds = (
        "One job of 2,000 x 64 tasks on 5,000 nodes",
        (before.seconds + after.seconds) / 2,
    )
    yield Ratio(f"{workload}: time", large.seconds, "200 x 64 on 500 nodes", small_seconds, at_most=12)
    yield Bound(f"{workload}: memory of both processes", large.bytes, under=2e9, unit="bytes")
