"""Recognises the file names of scenarios."""

from posixpath import basename

SCENARIO_SUFFIX = ".scenario.yaml"  # The workbench gives this suffix to the scenarios that it writes.
SCENARIO_SUFFIXES = (SCENARIO_SUFFIX, ".scenario.yml")


def is_scenario_file(path: str) -> bool:
    """Whether the path names a scenario. Hidden files, such as an editor's lock files, do not count."""
    return path.endswith(SCENARIO_SUFFIXES) and not basename(path).startswith(".")


def scenario_stem(path: str) -> str:
    """Return the path without its scenario suffix, if it has one."""
    return next((path.removesuffix(suffix) for suffix in SCENARIO_SUFFIXES if path.endswith(suffix)), path)
