"""The request for an upgrade check and its result, as the terminal and the window receive them."""

from msgspec import Struct

from workbench.trace.model import Setup
from workbench.upgrade.versions import Versions
from workbench.util.problems import Problem
from workbench.util.text import counted


class UpgradeRequest(Struct, frozen=True):
    """One project to check. It has one setup for each of its scenarios."""

    setups: list[Setup]
    old: Versions
    new: Versions


class UpgradeItem(Struct, frozen=True):
    """One change for a script. Its severity is "error" if the change breaks the script."""

    problem: Problem
    changed_in: str = ""  # Such as "Slurm 23.11" or "Lua 5.4". Empty if no version is the cause.
    example: str = ""  # The request or scenario that showed the change. Empty if only the source shows it.


class UpgradeProgress(Struct, frozen=True, tag=True):
    """How many of a project's scenarios and generated requests have been compared."""

    done: int
    total: int


class UpgradeResult(Struct, frozen=True, tag=True):
    """What an upgrade changes, and how much was checked."""

    items: list[UpgradeItem] = []
    scripts: list[str] = []
    scenarios: int = 0
    requests: int = 0  # The number of generated requests.
    lines_run: int = 0  # The executable lines of the scripts that ran in at least one of the runs.
    lines: int = 0

    @property
    def breaking(self) -> int:
        return sum(item.problem.severity == "error" for item in self.items)

    @property
    def verdict(self) -> str:
        if self.breaking:
            return f"Found {counted(self.breaking, 'breaking change')}."
        if any(item.problem.severity == "warning" for item in self.items):
            return "Found no breaking changes, but read the warnings."
        return "Found no breaking changes."

    @property
    def extent(self) -> str:
        return (
            f"Read {counted(len(self.scripts), 'script')}, and compared "
            f"{counted(self.scenarios, 'scenario')} and {counted(self.requests, 'generated request')}. "
            f"They ran {self.lines_run:,} of {counted(self.lines, 'line')}."
        )
