"""`check` on the conformance cases that were recorded on a real Slurm, beside what they took there."""

from pathlib import Path

from tests.benchmarks.figures import Ratio, best_of
from tests.benchmarks.processes import ROOT, WORKBENCH, processor_time_of

ROUNDS = 3


def measure():
    _, *lines = Path(__file__).with_name("slurm_seconds.tsv").read_text().splitlines()
    real = {ROOT / "tests" / "conformance" / case: float(seconds) for case, seconds in map(str.split, lines)}
    (ours,) = best_of(ROUNDS, lambda: processor_time_of(*WORKBENCH, "check", *real))
    yield Ratio(
        f"`check` on the {len(real)} recorded cases", ours, "a real Slurm", sum(real.values()), faster=300
    )
