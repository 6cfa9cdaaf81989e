"""Compares the HTML report of a run of over 52,000 calls with the report of the first sample, in Chromium."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.figures import Bound, Ratio, Unavailable, best_of
from tests.benchmarks.large_project import write_project
from tests.benchmarks.processes import ROOT
from tests.browser import CHROMIUM, chromium
from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
from workbench.reports.export import html_page
from workbench.trace.events import CallStarted

NODES = 660
ROUNDS = 7


def write_report(project, page):
    """Run a project, write its report, and return the number of calls."""
    trace = simulate(open_path(project))
    page.write_text(html_page.render(trace), "utf-8")
    return sum(isinstance(event, CallStarted) for event in trace.events)


def measure():
    if not CHROMIUM:
        raise Unavailable("Chromium is not installed")
    with TemporaryDirectory() as folder:
        sample, large = Path(folder, "sample.html"), Path(folder, "large.html")
        write_report(ROOT / "samples" / "device-reservation", sample)
        calls = write_report(write_project(Path(folder, "project"), NODES), large)
        assert calls >= 52_000, calls
        with chromium() as browser:
            baseline, seconds = best_of(ROUNDS, lambda: browser.open(sample), lambda: browser.open(large))
            assert (browser.errors, browser.texts("#omitted")) == ([], [""])
        workload = f"The HTML report of {calls:,} calls"
        yield Bound(f"{workload}: size", large.stat().st_size, under=html_page.MAX_PAGE_BYTES, unit="bytes")
        yield Ratio(f"{workload}: loading", seconds, "the first sample's report", baseline, at_most=5)
