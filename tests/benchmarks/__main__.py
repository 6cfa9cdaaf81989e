"""`python -m tests.benchmarks [NAME...]` compares workloads with their baselines in a Markdown table."""

import subprocess
import sys
from importlib import import_module

from tests.benchmarks.figures import HEADING, Unavailable, table_row

NAMES = (
    "node_hook",
    "heavy_hook",
    "check",
    "run_start",
    "window_start",
    "large_run",
    "wide_job",
    "many_layers",
    "idle_days",
    "out_of_memory",
    "timeline_frame",
    "trace_open",
    "keystroke",
    "explorer",
    "impact",
    "large_window",
    "html_report",
)


def print_rows(name):
    try:
        for figure in import_module(f"tests.benchmarks.{name}").measure():
            print(figure.row(), flush=True)
    except Unavailable as reason:
        print(table_row(f"`{name}`", "not measured", str(reason), "", "", ""), flush=True)


def main(names):
    if unknown := [name for name in names if name not in NAMES]:
        sys.exit(f"Unknown benchmark: {unknown[0]}. The benchmarks are: {', '.join(NAMES)}")
    print(HEADING, flush=True)
    # Each benchmark gets its own process, so that it does not inherit another one's heap or warm caches.
    program = "import sys; from tests.benchmarks.__main__ import print_rows; print_rows(sys.argv[1])"
    failed = [name for name in names if subprocess.run([sys.executable, "-c", program, name]).returncode]
    if failed:
        sys.exit(f"These benchmarks failed to run: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:] or NAMES)
