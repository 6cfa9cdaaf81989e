"""`run` with 10,000 jobs on 1,000 nodes, beside 1,000 jobs on 100 nodes."""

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

SMALL_RUNS = 6  # So that a quiet or a busy spell weighs on them as little as on the large one.


class Cost(NamedTuple):
    seconds: float
    events: int
    reader_bytes: int
    engine_bytes: int

    @property
    def bytes(self):
        return self.reader_bytes + self.engine_bytes


def measure():
    from tests.benchmarks.large_project import write_project

    with TemporaryDirectory() as folder:
        small_project, large_project = (write_project(Path(folder, str(it)), it) for it in (100, 1_000))
        long_project = write_project(Path(folder, "long"), 100, jobs_a_node=50)
        small = [cost_of(small_project) for _ in range(SMALL_RUNS // 2)]
        large = cost_of(large_project)
        small += [cost_of(small_project) for _ in range(SMALL_RUNS // 2)]
        long = cost_of(long_project)
    before, small_seconds, against = small[0], mean(it.seconds for it in small), "1,000 on 100"
    yield Ratio("10,000 jobs on 1,000 nodes: time", large.seconds, against, small_seconds, at_most=12)
    yield Ratio("The same: memory", large.bytes, against, before.bytes, at_most=12, unit="bytes")
    for where, size in (("the terminal's", large.reader_bytes), ("the engine's", large.engine_bytes)):
        work = f"Each of its {large.events:,} events, in {where} process"
        yield Bound(work, size / large.events, under=1_000, unit="bytes")
    growth = (long.bytes - before.bytes) / (long.events - before.events)
    yield Bound("One more event, in both processes together", growth, under=1_000, unit="bytes")


def cost_of(project):
    before = children_time()
    printed = subprocess.check_output([sys.executable, "-m", __name__, project], env=ENVIRONMENT)
    return Cost(children_time() - before, *map(int, printed.split()))


def run_and_report(project):
    """As `slurm-workbench run --quiet`; then prints the count of events and each process's peak memory."""
    from workbench.cli.output import printing
    from workbench.cli.subcommands import run

    conclusions = []
    printing.summary = lambda _, verdict, index, findings: conclusions.append((verdict, len(index.events)))
    gc.set_threshold(50_000)  # As the program sets it.
    with redirect_stdout(StringIO()) as printed:
        run.command.main(["--quiet", project], standalone_mode=False)
    ((verdict, events),) = conclusions
    assert verdict.ok, printed.getvalue()
    unit = 1 if sys.platform == "darwin" else 1024
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(events, *(usage.ru_maxrss * unit for usage in usages))


if __name__ == "__main__":
    run_and_report(sys.argv[1])
