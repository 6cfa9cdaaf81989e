"""Slurm's result codes: their names, numbers and texts."""

import os
from functools import cache

from workbench.bundled import RESOURCES


@cache
def _rows() -> list[list[str]]:
    lines = (RESOURCES / "slurm" / "error-codes.tsv").read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines[1:]]


@cache
def codes_by_name() -> dict[str, int]:
    return {name: int(number) for name, number, _ in _rows()}


@cache
def _by_number() -> dict[int, tuple[str, str]]:
    return {int(number): (name, text) for name, number, text in reversed(_rows())}


def code_name(code: int) -> str | None:
    return _by_number()[code][0] if code in _by_number() else None


def code_text(code: int) -> str:
    """What `slurm_strerror` gives."""
    if code in _by_number():
        return _by_number()[code][1]
    return os.strerror(code) if code > 0 else "Unknown negative error number"
