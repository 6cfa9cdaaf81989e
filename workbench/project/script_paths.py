"""Finds the project file for a script path in the configuration."""

from collections.abc import Iterable, Mapping
from posixpath import basename, dirname, join, normpath, relpath

from workbench.project.settings import PROJECT_ROOT
from workbench.project.templates import TEMPLATE_SUFFIXES
from workbench.trace.model import Setup

SCRIPT_SUFFIXES = (".lua", *(f".lua{suffix}" for suffix in TEMPLATE_SUFFIXES))


def files_named_like(path: str, files: Iterable[str]) -> list[str]:
    """Return the files, in any folder, that have the file name of `path` or are a template for it."""
    names = [basename(path) + suffix for suffix in ("", *TEMPLATE_SUFFIXES)]
    return [file for file in files if basename(file) in names]


def project_file_at(path: str, setup: Setup, mounts: Mapping[str, str]) -> str | None:
    """Return the project file that hosts see at `path`, which is absolute or relative to the project."""
    path = join(PROJECT_ROOT, path)
    links = {join(PROJECT_ROOT, name): join(dirname(name), target) for name, target in setup.links.items()}
    for mount_point, source in {**mounts, **links, PROJECT_ROOT: "."}.items():
        file = normpath(join(source, relpath(path, mount_point)))
        if f"{path}/".startswith(f"{mount_point.rstrip('/')}/") and file in setup.files:
            return file
    return None


def missing_script_fix(path: str, files: Iterable[str]) -> str:
    path = join(PROJECT_ROOT, path)
    if found := files_named_like(path, files):
        return f"To use {found[0]}, add this to the scenario: machine: {{mounts: {{{path}: {found[0]}}}}}"
    return f"Correct the path, or put the script into the project, which hosts see as {PROJECT_ROOT}."
