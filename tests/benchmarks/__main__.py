"""`python -m tests.benchmarks [NAME...]` measures work beside its baseline, as a Markdown table."""

import subprocess
import sys
from importlib import import_module

from tests.benchmarks.figures import HEADING, Unavailable, row

NAMES = (
    "node_hook",
    "heavy_hook",
    "check",
    "run_start",
    "window_start",
    "large_run",
    "timeline_frame",
    "trace_open",
    "keystroke",
    "explorer",
    "large_window",
)


def print_rows(name):
    try:
        for figure in import_module(f"tests.benchmarks.{name}").measure():
            print(figure.row(), flush=True)
    except Unavailable as lack:
        print(row(f"`{name}`", "not measured", str(lack), "", "", ""), flush=True)


def main(names):
    if unknown := [name for name in names if name not in NAMES]:
        sys.exit(f"There is no benchmark {unknown[0]}. There are: {', '.join(NAMES)}")
    print(HEADING, flush=True)
    # A process for each, so that none inherits the heap or the warm caches of another.
    one = "import sys; from tests.benchmarks.__main__ import print_rows; print_rows(sys.argv[1])"
    failed = [name for name in names if subprocess.run([sys.executable, "-c", one, name]).returncode]
    if failed:
        sys.exit(f"These benchmarks broke: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:] or NAMES)
