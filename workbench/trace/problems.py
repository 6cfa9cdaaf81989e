"""The one record behind a finding, a lint warning and a refusal of bad input."""

from typing import Literal

from msgspec import Struct

Severity = Literal["error", "warning", "note"]


class Problem(Struct, frozen=True, omit_defaults=True):
    rule: str
    message: str  # What happened, and what Slurm made of it.
    file: str | None = None  # Relative to the project where it lies inside.
    line: int | None = None
    fix: str = ""
    severity: Severity = "error"
    call: int | None = None
    job: int | None = None
    count: int = 1  # How often the run met it.

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return " ".join(part for part in (place and f"{place}:", self.message, self.fix) if part)


class BadInput(Exception):
    """The user's input cannot be used. The terminal exits with 2; the window shows the problem in place."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None, fix: str = "") -> None:
        super().__init__(message, file, line, fix)
        self.problem = Problem("bad-input", message, file, line, fix)

    def __str__(self) -> str:
        return str(self.problem)
