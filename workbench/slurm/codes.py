"""Slurm's result codes: their names, numbers and texts."""

from functools import cache

from workbench.slurm.linux import error_text
from workbench.slurm.tables import slurm_table


@cache
def codes_by_name() -> dict[str, int]:
    return {name: int(number) for name, number, _ in slurm_table("error-codes")}


@cache
def _by_number() -> dict[int, tuple[str, str]]:
    return {int(number): (name, text) for name, number, text in reversed(slurm_table("error-codes"))}


def code_name(code: int) -> str | None:
    return _by_number()[code][0] if code in _by_number() else None


def code_text(code: int) -> str:
    """Return the text that `slurm_strerror` returns for the code."""
    if code in _by_number():
        return _by_number()[code][1]
    return error_text(code) if code > 0 else "Unknown negative error number"
