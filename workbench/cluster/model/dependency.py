"""The dependencies of a job on other jobs."""

from msgspec import Struct

from workbench.slurm.constants import INFINITE

ALL_TASKS = INFINITE


class Dependency(Struct, frozen=True):
    """One condition that a job waits for, such as `afterok:7` or `singleton`."""

    kind: str
    job_id: int = 0
    task: int | None = None  # An array task id, or ALL_TASKS.
    delay_minutes: int = 0
    failed: bool = False  # The condition can never be met.

    def __str__(self) -> str:
        task = "" if self.task is None else "_*" if self.task == ALL_TASKS else f"_{self.task}"
        delay = f"+{self.delay_minutes}" if self.delay_minutes else ""
        target = f":{self.job_id}{task}{delay}" if self.job_id else ""
        return f"{self.kind}{target}({'failed' if self.failed else 'unfulfilled'})"


class DependencyList(Struct, frozen=True):
    """The conditions of a job that are not met yet. It is false if there are none."""

    unmet: tuple[Dependency, ...] = ()
    any_of: bool = False  # One condition is enough.
    original_text: str = ""  # The text of the list when it was submitted or last updated.

    def __bool__(self) -> bool:
        return bool(self.unmet)

    def __str__(self) -> str:
        return ("?" if self.any_of else ",").join(map(str, self.unmet))


NO_DEPENDENCIES = DependencyList()
