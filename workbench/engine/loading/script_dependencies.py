"""Finds the files that a standalone script refers to.

Only those are copied into its traces, because the script may be in a home directory among private files.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from workbench.project.script_paths import SCRIPT_SUFFIXES
from workbench.project.settings import PROJECT_ROOT

_PATH = re.compile(r"[\w./+-]+")
_MODULE = re.compile(r"""(?<=["'./\[])[\w-]+(?=["'\]])""")
_LOADING_LINE = re.compile(r"\b(?:require|dofile|loadfile)\b.*")
_NAME_PREFIX = re.compile(r"""["']([\w./-]+)(?:["']\s*\.\.|%s)""")  # For example, "rules." .. name


class References:
    """The paths, folders and module names that appear in the source code of some scripts."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._folders: set[str] = set()
        self._modules: set[str] = set()
        self._prefixes: set[str] = set()
        self._text = ""

    def read(self, source: bytes) -> None:
        text = source.decode(errors="replace")
        self._text += text
        paths = _PATH.findall(text)
        # A plain word does not count as a path, so a variable `token` does not pull in a file of that name.
        self._paths.update(_relative(path) for path in paths if "/" in path or "." in path)
        self._folders.update(word for path in paths for word in re.split("[/.]", path))
        self._modules.update(_MODULE.findall(text))
        for line in _LOADING_LINE.findall(text):
            self._prefixes.update(
                _relative(prefix).replace(".", "/") for prefix in _NAME_PREFIX.findall(line)
            )
        self._prefixes.discard("")

    def includes_folder(self, folder: PurePosixPath) -> bool:
        return all(self._folders.issuperset(part.split(".")) for part in folder.parts)

    def includes_file(self, name: str) -> bool:
        path = PurePosixPath(name)
        if not _PATH.fullmatch(name):  # For example, the name contains a space.
            return name in self._text
        if not self.includes_folder(path.parent):
            return False
        subpaths = ["/".join(path.parts[first:]) for first in range(len(path.parts))]
        if path.suffix != ".lua":
            return not self._paths.isdisjoint(subpaths)
        return (
            (path.parent.name if path.name == "init.lua" else path.stem) in self._modules
            or any(known.rpartition("/")[2] == path.name for known in self._paths)
            or any(subpath.startswith(tuple(self._prefixes)) for subpath in subpaths)
        )


def _relative(path: str) -> str:
    return path.removeprefix(f"{PROJECT_ROOT}/").removeprefix("./").lstrip("/")


def referenced_files(
    scripts: Iterable[str], files: Mapping[str, bytes], links: Mapping[str, str]
) -> tuple[dict[str, bytes], dict[str, str]]:
    """Return the scripts, and the files and links that they refer to directly or through other scripts."""
    references = References()
    kept: set[str] = set()
    named_links: dict[str, str] = {}
    found = list(scripts)
    while found:
        for name in found:
            if not kept or name.endswith((*SCRIPT_SUFFIXES, ".sh")):
                references.read(files[name])
            kept.add(name)
        for name, target in links.items():
            if name not in named_links and (
                references.includes_file(name) or references.includes_folder(PurePosixPath(name))
            ):
                named_links[name] = target
                references.read(target.encode(errors="replace"))
        found = [name for name in files if name not in kept and references.includes_file(name)]
    return {name: files[name] for name in sorted(kept)}, named_links
