"""The compatibility sample. `python -m tests.trace.sample` records it, until its version is released."""

from pathlib import Path

from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
from workbench.trace.file import VERSION, write_trace
from workbench.trace.journal import JournalEntry, RunCommand
from workbench.trace.model import TRACE_SUFFIX
from workbench.util.bundled import SAMPLES


def sample_path(version):
    return Path(__file__).with_name(f"version-{version}{TRACE_SUFFIX}")


if __name__ == "__main__":
    journal = [JournalEntry(0, 20_000_000, RunCommand("squeue"))]
    write_trace(
        sample_path(VERSION), simulate(open_path(SAMPLES / "device-reservation"), journal, coverage=True)
    )
