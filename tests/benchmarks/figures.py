"""What a benchmark gives: each module's `measure()` yields these, and each is one row of the table."""

from dataclasses import KW_ONLY, dataclass
from time import process_time

HEADING = "| Work | Measured | Baseline | Ratio | Target | Met |\n| --- | ---: | --- | ---: | --- | --- |"
SCALES = {
    "seconds": ((1, "s"), (1e-3, "ms"), (1e-6, "µs")),
    "bytes": ((1e9, "GB"), (1e6, "MB"), (1e3, "KB"), (1, "B")),
}


class Unavailable(Exception):
    """This machine lacks something that the benchmark needs; the message says what to install."""


@dataclass(frozen=True)
class Ratio:
    """The target, if any: `ours / baseline` is `at_most` so much, or we are `faster` by so many times."""

    work: str
    ours: float
    against: str
    baseline: float
    _: KW_ONLY
    at_most: float | None = None
    faster: float | None = None
    unit: str = "seconds"

    def row(self):
        ratio = self.ours / self.baseline
        if self.faster:
            judged = (
                f"{rounded(1 / ratio)}x faster",
                f"at least {self.faster}x",
                word(1 / ratio >= self.faster),
            )
        elif self.at_most:
            judged = f"{rounded(ratio)}x", f"at most {self.at_most}x", word(ratio <= self.at_most)
        else:
            judged = f"{rounded(ratio)}x", "", ""
        baseline = f"{self.against}: {amount(self.baseline, self.unit)}"
        return row(self.work, amount(self.ours, self.unit), baseline, *judged)


@dataclass(frozen=True)
class Bound:
    """A figure with no baseline, which must stay under a limit."""

    work: str
    ours: float
    _: KW_ONLY
    under: float
    unit: str = "seconds"

    def row(self):
        target, met = f"under {amount(self.under, self.unit)}", word(self.ours < self.under)
        return row(self.work, amount(self.ours, self.unit), "", "", target, met)


def row(*cells):
    return f"| {' | '.join(cells)} |"


def word(met):
    return "yes" if met else "no"


def rounded(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def amount(value, unit):
    size, name = next((scale for scale in SCALES[unit] if value >= scale[0]), SCALES[unit][-1])
    return f"{rounded(value / size)} {name}"


def processor_time(work):
    """Seconds of this process's time for `work()`, without the freeing of what it returns."""
    start = process_time()
    result = work()
    elapsed = process_time() - start
    del result
    return elapsed


def best_of(rounds, *measures):
    """The least that each measure gives. They take turns, so that a busy spell hits them all alike."""
    taken = [[measure() for measure in measures] for _ in range(rounds)]
    return [min(figures) for figures in zip(*taken, strict=True)]
