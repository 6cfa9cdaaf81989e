"""The results of benchmarks. Each module's `measure()` yields these, and each becomes one table row."""

from dataclasses import KW_ONLY, dataclass
from time import process_time

HEADING = "| Workload | Measured | Baseline | Ratio | Target | Met |\n| --- | ---: | --- | ---: | --- | --- |"
SCALES = {
    "seconds": ((1, "s"), (1e-3, "ms"), (1e-6, "µs")),
    "bytes": ((1e9, "GB"), (1e6, "MB"), (1e3, "KB"), (1, "B")),
}


class Unavailable(Exception):
    """Something that the benchmark needs is missing on this machine. The message says what it is."""


@dataclass(frozen=True)
class Ratio:
    """A measurement and its baseline.

    The optional target is either a ratio of `at_most`, or a speedup of at least `faster`.
    """

    workload: str
    measured: float
    baseline_name: str
    baseline: float
    _: KW_ONLY
    at_most: float | None = None
    faster: float | None = None
    unit: str = "seconds"

    def row(self):
        ratio = self.measured / self.baseline
        if self.faster:
            cells = (
                f"{format_number(1 / ratio)}x faster",
                f"at least {self.faster}x",
                yes_or_no(1 / ratio >= self.faster),
            )
        elif self.at_most:
            cells = f"{format_number(ratio)}x", f"at most {self.at_most}x", yes_or_no(ratio <= self.at_most)
        else:
            cells = f"{format_number(ratio)}x", "", ""
        baseline = f"{self.baseline_name}: {format_amount(self.baseline, self.unit)}"
        return table_row(self.workload, format_amount(self.measured, self.unit), baseline, *cells)


@dataclass(frozen=True)
class Bound:
    """A measurement that has no baseline and must stay under a fixed limit."""

    workload: str
    measured: float
    _: KW_ONLY
    under: float
    unit: str = "seconds"

    def row(self):
        target, met = f"under {format_amount(self.under, self.unit)}", yes_or_no(self.measured < self.under)
        return table_row(self.workload, format_amount(self.measured, self.unit), "", "", target, met)


@dataclass(frozen=True)
class Count:
    """How many of several attempts had the right result. The target is that all of them do."""

    workload: str
    right: int
    attempts: int

    def row(self):
        measured, met = f"{self.right} of {self.attempts}", yes_or_no(self.right == self.attempts)
        return table_row(self.workload, measured, "", "", "all", met)


def table_row(*cells):
    return f"| {' | '.join(cells)} |"


def yes_or_no(met):
    return "yes" if met else "no"


def format_number(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def format_amount(value, unit):
    size, name = next((scale for scale in SCALES[unit] if value >= scale[0]), SCALES[unit][-1])
    return f"{format_number(value / size)} {name}"


def processor_time(work):
    """Return the CPU seconds that `work()` takes, not counting the time to free its result."""
    start = process_time()
    result = work()
    elapsed = process_time() - start
    del result
    return elapsed


def best_of(rounds, *measures):
    """Return the minimum of each measurement. They alternate, so that background load affects all equally."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [min(figures) for figures in zip(*results, strict=True)]
