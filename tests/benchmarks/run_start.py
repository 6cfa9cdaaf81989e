"""`run` on the first sample, from the start of the process to its end, beside a Python that does nothing."""

import sys
from statistics import mean

from tests.benchmarks.figures import Ratio, best_of
from tests.benchmarks.processes import WORKBENCH, processor_time_of
from workbench.util.bundled import FIRST_SAMPLE

ROUNDS = 15
TARGET = 30  # A round of the baseline is so many starts, or it alone could slip into a quiet moment.


def measure():
    ours, baseline = best_of(
        ROUNDS,
        lambda: processor_time_of(*WORKBENCH, "run", FIRST_SAMPLE),
        lambda: mean(processor_time_of(sys.executable, "-c", "pass") for _ in range(TARGET)),
    )
    yield Ratio(
        "`run` on the first sample, whole process", ours, "`python -c pass`", baseline, at_most=TARGET
    )
