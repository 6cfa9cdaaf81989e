"""Compares `check` on the conformance cases with the time that they took on a real Slurm."""

from pathlib import Path

from tests.benchmarks.figures import Ratio, best_of
from tests.benchmarks.processes import ROOT, WORKBENCH, processor_time_of

ROUNDS = 3


def measure():
    _, *lines = Path(__file__).with_name("slurm_seconds.tsv").read_text().splitlines()
    slurm_seconds = {
        ROOT / "tests" / "conformance" / case: float(seconds) for case, seconds in map(str.split, lines)
    }
    (seconds,) = best_of(ROUNDS, lambda: processor_time_of(*WORKBENCH, "check", *slurm_seconds))
    workload = f"`check` on the {len(slurm_seconds)} cases recorded on Slurm"
    yield Ratio(workload, seconds, "a real Slurm", sum(slurm_seconds.values()), faster=300)
