"""The tables of facts in resources/slurm/ and resources/linux/. No other module opens those files."""

from functools import cache
from typing import Literal

from workbench.util.bundled import RESOURCES

Rows = tuple[tuple[str, ...], ...]


def slurm_table(
    name: Literal[
        "conf-key-help",
        "conf-keys",
        "constants",
        "error-codes",
        "job-fields",
        "limit-reasons",
        "release-names",
    ],
) -> Rows:
    """Return the rows of a table that describes Slurm."""
    return _read_rows("slurm", name)


def linux_table(name: Literal["errors", "signals"]) -> Rows:
    """Return the rows of a table that describes Linux and glibc."""
    return _read_rows("linux", name)


@cache
def _read_rows(folder: str, name: str) -> Rows:
    _header, *lines = (RESOURCES / folder / f"{name}.tsv").read_text("utf-8").splitlines()
    return tuple(tuple(line.split("\t")) for line in lines)
