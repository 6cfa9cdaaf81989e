"""Slurm's result codes: their names, numbers and texts."""

from functools import cache

from workbench.slurm.linux import error_text
from workbench.slurm.releases import DEFAULT_RELEASE, Release, varying_names
from workbench.slurm.tables import slurm_table


@cache
def _codes(release: Release) -> dict[str, tuple[int, str]]:
    codes = {name: (int(number), text) for name, number, text in slurm_table("error-codes")}
    for name in varying_names("error"):
        span = release.span("error", name)
        if span is None:
            codes.pop(name, None)
        elif span.value:
            number, _, text = span.value.partition(" ")
            codes[name] = int(number), text
    return codes


@cache
def codes_by_name(release: Release = DEFAULT_RELEASE) -> dict[str, int]:
    return {name: number for name, (number, _) in _codes(release).items()}


@cache
def _by_number(release: Release) -> dict[int, tuple[str, str]]:
    return {number: (name, text) for name, (number, text) in reversed(_codes(release).items())}


def code_name(code: int, release: Release = DEFAULT_RELEASE) -> str | None:
    return _by_number(release)[code][0] if code in _by_number(release) else None


def code_text(code: int, release: Release = DEFAULT_RELEASE) -> str:
    """Return the text that `slurm_strerror` returns for the code."""
    if code in _by_number(release):
        return _by_number(release)[code][1]
    return error_text(code) if code > 0 else "Unknown negative error number"
