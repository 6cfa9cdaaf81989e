"""The explorer on the first sample: what a run costs, and what a second process gains."""

import os
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from time import perf_counter

from tests.benchmarks.figures import Ratio, Unavailable, processor_time
from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
from workbench.explore.artifacts import ArtifactWriter
from workbench.explore.explorer import Explorer, Workload
from workbench.util.bundled import FIRST_SAMPLE

RUNS = 80
ROUNDS = 4


def explore(setup, processes):
    """Seconds on the clock and of all its processes, for each run."""
    with TemporaryDirectory() as folder:
        start, used = perf_counter(), sum(os.times()[:4])
        Explorer(setup, Workload(RUNS, processes), ArtifactWriter(Path(folder))).run()
        return (perf_counter() - start) / RUNS, (sum(os.times()[:4]) - used) / RUNS


def plain(setup):
    return sum(processor_time(lambda: simulate(setup)) for _ in range(RUNS)) / RUNS


def measure():
    setup = open_path(FIRST_SAMPLE)
    simulate(setup)  # Both sides start with their imports done.
    rounds = [(plain(setup), *explore(setup, 1), explore(setup, 2)[0]) for _ in range(ROUNDS)]
    plain_s, one_s, used_s, two_s = map(mean, zip(*rounds, strict=True))
    yield Ratio("One explorer run of the first sample", used_s, "a plain run", plain_s, at_most=1.3)
    if len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("Exploring with two processes needs two cores.")
    yield Ratio("An explorer run with two processes", two_s, "with one", one_s, faster=1.7)
