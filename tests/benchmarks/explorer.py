"""Measures the cost of one explorer run of the first sample, and the speedup from a second process."""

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
    """Return the wall-clock seconds and the CPU seconds (of all processes) per run."""
    with TemporaryDirectory() as folder:
        start, cpu_start = perf_counter(), sum(os.times()[:4])
        Explorer(setup, Workload(RUNS, processes), ArtifactWriter(Path(folder))).run()
        return (perf_counter() - start) / RUNS, (sum(os.times()[:4]) - cpu_start) / RUNS


def time_without_faults(setup):
    return sum(processor_time(lambda: simulate(setup)) for _ in range(RUNS)) / RUNS


def measure():
    setup = open_path(FIRST_SAMPLE)
    simulate(setup)  # This does the imports, so that neither measurement includes them.
    rounds = [(time_without_faults(setup), *explore(setup, 1), explore(setup, 2)[0]) for _ in range(ROUNDS)]
    baseline_s, one_process_s, cpu_s, two_processes_s = map(mean, zip(*rounds, strict=True))
    yield Ratio("One explorer run of the first sample", cpu_s, "without faults", baseline_s, at_most=1.3)
    if len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("Exploring with two processes needs two cores.")
    yield Ratio(
        "An explorer run with two processes", two_processes_s, "with one process", one_process_s, faster=1.7
    )
