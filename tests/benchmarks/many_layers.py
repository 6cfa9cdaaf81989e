"""Compares `run` with one job that is charged in a layer for each of its nodes against a tenth of it."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.figures import Ratio, best_of
from tests.benchmarks.large_run import cost_of
from tests.benchmarks.scale_projects import write_many_layers

SIZES, ROUNDS = (50, 500, 5_000), 2


def measure():
    with TemporaryDirectory() as folder:
        projects = [write_many_layers(Path(folder, str(size)), size) for size in SIZES]
        times = best_of(ROUNDS, *(lambda project=project: cost_of(project).seconds for project in projects))
    for size, seconds, baseline in zip(SIZES[1:], times[1:], times, strict=False):
        workload = f"One job on {size:,} nodes with a layer for each"
        yield Ratio(workload, seconds, f"{size // 10} nodes and layers", baseline, at_most=12)
