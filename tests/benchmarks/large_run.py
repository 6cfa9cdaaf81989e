"""Compares `run` with 10,000 jobs on 1,000 nodes against 1,000 jobs on 100 nodes."""

import gc
import resource
import subprocess
import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.benchmarks.figures import Bound, Ratio
from tests.benchmarks.processes import ENVIRONMENT, children_time

SMALL_RUNS = 6  # Averaging these evens out background load, as the length of the large run does.


class Cost(NamedTuple):
    seconds: float
    events: int
    terminal_bytes: int
    worker_bytes: int

    @property
    def bytes(self):
        return self.terminal_bytes + self.worker_bytes


def measure():
    from tests.benchmarks.large_project import write_project

    with TemporaryDirectory() as folder:
        small_project, large_project = (write_project(Path(folder, str(n)), n) for n in (100, 1_000))
        long_project = write_project(Path(folder, "long"), 100, jobs_per_node=50)
        small = [cost_of(small_project) for _ in range(SMALL_RUNS // 2)]
        large = cost_of(large_project)
        small += [cost_of(small_project) for _ in range(SMALL_RUNS // 2)]
        long = cost_of(long_project)
    before, small_seconds = small[0], mean(cost.seconds for cost in small)
    baseline = "1,000 jobs on 100 nodes"
    yield Ratio("10,000 jobs on 1,000 nodes: time", large.seconds, baseline, small_seconds, at_most=12)
    workload = "10,000 jobs on 1,000 nodes: memory"
    yield Ratio(workload, large.bytes, baseline, before.bytes, at_most=12, unit="bytes")
    for process, size in (("terminal", large.terminal_bytes), ("worker", large.worker_bytes)):
        workload = f"Memory per event in the {process} process ({large.events:,} events)"
        yield Bound(workload, size / large.events, under=1_000, unit="bytes")
    growth = (long.bytes - before.bytes) / (long.events - before.events)
    yield Bound("Memory per additional event, in both processes", growth, under=1_000, unit="bytes")


def cost_of(project):
    before = children_time()
    printed = subprocess.check_output([sys.executable, "-m", __name__, project], env=ENVIRONMENT)
    return Cost(children_time() - before, *map(int, printed.split()))


def run_and_report(project):
    """Run as `slurm-workbench run --quiet` does, then print the event count and the peak memory use."""
    from workbench.cli.output import printing
    from workbench.cli.subcommands import run

    conclusions = []
    printing.summary = lambda _, verdict, index, findings: conclusions.append((verdict, len(index.events)))
    gc.set_threshold(50_000)  # The real command sets the same threshold.
    with redirect_stdout(StringIO()) as printed:
        run.command.main(["--quiet", project], standalone_mode=False)
    ((verdict, events),) = conclusions
    assert verdict.ok, printed.getvalue()
    unit = 1 if sys.platform == "darwin" else 1024
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(events, *(usage.ru_maxrss * unit for usage in usages))


if __name__ == "__main__":
    run_and_report(sys.argv[1])
