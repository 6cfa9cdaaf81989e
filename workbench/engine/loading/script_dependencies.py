"""Which of the files around a bare script belong to it. They go into its traces, and may lie in a home."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from workbench.project.script_paths import SCRIPT_SUFFIXES
from workbench.project.settings import PROJECT_ROOT

_PATH = re.compile(r"[\w./+-]+")
_MODULE = re.compile(r"""(?<=["'./\[])[\w-]+(?=["'\]])""")
_LOADING_LINE = re.compile(r"\b(?:require|dofile|loadfile)\b.*")
_FIXED_START = re.compile(r"""["']([\w./-]+)(?:["']\s*\.\.|%s)""")  # As in "rules." .. name


class References:
    """The names that some scripts spell out."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._folders: set[str] = set()
        self._modules: set[str] = set()
        self._starts: set[str] = set()
        self._text = ""

    def read(self, source: bytes) -> None:
        text = source.decode(errors="replace")
        self._text += text
        paths = _PATH.findall(text)
        # A plain word is no path: `token` must not bring a file of that name.
        self._paths.update(_relative(path) for path in paths if "/" in path or "." in path)
        self._folders.update(word for path in paths for word in re.split("[/.]", path))
        self._modules.update(_MODULE.findall(text))
        for line in _LOADING_LINE.findall(text):
            self._starts.update(_relative(start).replace(".", "/") for start in _FIXED_START.findall(line))
        self._starts.discard("")

    def includes_folder(self, folder: PurePosixPath) -> bool:
        return all(self._folders.issuperset(part.split(".")) for part in folder.parts)

    def includes_file(self, name: str) -> bool:
        path = PurePosixPath(name)
        if not _PATH.fullmatch(name):  # With a blank in it, say.
            return name in self._text
        if not self.includes_folder(path.parent):
            return False
        tails = ["/".join(path.parts[first:]) for first in range(len(path.parts))]
        if path.suffix != ".lua":
            return not self._paths.isdisjoint(tails)
        return (
            (path.parent.name if path.name == "init.lua" else path.stem) in self._modules
            or any(it.rpartition("/")[2] == path.name for it in self._paths)
            or any(tail.startswith(tuple(self._starts)) for tail in tails)
        )


def _relative(path: str) -> str:
    return path.removeprefix(f"{PROJECT_ROOT}/").removeprefix("./").lstrip("/")


def referenced_files(
    scripts: Iterable[str], files: Mapping[str, bytes], links: Mapping[str, str]
) -> tuple[dict[str, bytes], dict[str, str]]:
    """These scripts, and the files and links that they name, directly or through other scripts."""
    mentions = References()
    kept: set[str] = set()
    named_links: dict[str, str] = {}
    found = list(scripts)
    while found:
        for name in found:
            if not kept or name.endswith((*SCRIPT_SUFFIXES, ".sh")):
                mentions.read(files[name])
            kept.add(name)
        for name, target in links.items():
            if name not in named_links and (
                mentions.includes_file(name) or mentions.includes_folder(PurePosixPath(name))
            ):
                named_links[name] = target
                mentions.read(target.encode(errors="replace"))
        found = [name for name in files if name not in kept and mentions.includes_file(name)]
    return {name: files[name] for name in sorted(kept)}, named_links
