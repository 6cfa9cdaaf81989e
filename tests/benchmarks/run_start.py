"""Compares the whole process of `run` on the first sample with `python -c pass`."""

import sys
from statistics import mean

from tests.benchmarks.figures import Ratio, best_of
from tests.benchmarks.processes import WORKBENCH, processor_time_of
from workbench.util.bundled import FIRST_SAMPLE

ROUNDS = 15
# A baseline round makes this many starts, so that it is about as long as a measured round and sees as much
# background load.
TARGET = 30


def measure():
    seconds, baseline = best_of(
        ROUNDS,
        lambda: processor_time_of(*WORKBENCH, "run", FIRST_SAMPLE),
        lambda: mean(processor_time_of(sys.executable, "-c", "pass") for _ in range(TARGET)),
    )
    yield Ratio(
        "`run` on the first sample, whole process", seconds, "`python -c pass`", baseline, at_most=TARGET
    )
