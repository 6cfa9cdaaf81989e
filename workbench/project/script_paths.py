"""Which file of a project is the script that its configuration names."""

from collections.abc import Iterable, Mapping
from posixpath import basename, dirname, join, normpath, relpath

from workbench.project.settings import PROJECT_ROOT
from workbench.trace.model import Setup

# A file that ends so is installed without the ending.
TEMPLATE_SUFFIXES = (".in", ".example")
SCRIPT_SUFFIXES = (".lua", *(f".lua{ending}" for ending in TEMPLATE_SUFFIXES))


def files_named_like(path: str, files: Iterable[str]) -> list[str]:
    """The files, in any folder, that could be installed as `path`."""
    names = [basename(path) + ending for ending in ("", *TEMPLATE_SUFFIXES)]
    return [file for file in files if basename(file) in names]


def project_file_at(path: str, setup: Setup, mounts: Mapping[str, str]) -> str | None:
    """The project file that a host has at `path`, which is absolute or lies in the project."""
    path = join(PROJECT_ROOT, path)
    links = {join(PROJECT_ROOT, name): join(dirname(name), target) for name, target in setup.links.items()}
    for place, part in {**mounts, **links, PROJECT_ROOT: "."}.items():
        file = normpath(join(part, relpath(path, place)))
        if f"{path}/".startswith(f"{place.rstrip('/')}/") and file in setup.files:
            return file
    return None


def missing_script_fix(path: str, files: Iterable[str]) -> str:
    path = join(PROJECT_ROOT, path)
    if found := files_named_like(path, files):
        return f"If it is {found[0]}, add to the scenario: machine: {{mounts: {{{path}: {found[0]}}}}}"
    return f"Correct the path, or put the script into the project, which hosts see as {PROJECT_ROOT}."
