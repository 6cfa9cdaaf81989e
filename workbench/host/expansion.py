"""Variables and file patterns in a shell's words."""

import re
from fnmatch import fnmatchcase

from workbench.host.context import Context
from workbench.host.files import FileTree
from workbench.host.syntax import Piece, Word

_WILDCARD = re.compile(r"[*?\[]")


def _value(context: Context, piece: Piece) -> str:
    if not piece.variable:
        return piece.text
    special = {"?": str(context.status), "$": str(context.process.pid)}
    return special.get(piece.text) or context.env.get(piece.text, "")


def expand_text(context: Context, word: Word) -> str:
    """As in an assignment or a redirection: no splitting and no patterns."""
    return "".join(_value(context, piece) for piece in word)


def expand(context: Context, word: Word) -> list[str]:
    if len(word) == 1 and not word[0].variable and not _WILDCARD.search(text := word[0].text) and text:
        return [text]
    fields: list[list[tuple[str, bool]]] = [[]]
    for piece in word:
        text = _value(context, piece)
        parts = re.split("[ \t\n]+", text) if piece.variable and not piece.quoted else [text]
        for number, part in enumerate(parts):
            if number:
                fields.append([])
            if part or piece.quoted:
                fields[-1].append((part, piece.quoted))
    return [name for parts in fields if parts for name in _names(context.files, parts)]


def _names(files: FileTree, parts: list[tuple[str, bool]]) -> list[str]:
    plain = "".join(text for text, _ in parts)
    if not any(_WILDCARD.search(text) for text, quoted in parts if not quoted):
        return [plain]
    pattern = "".join(_WILDCARD.sub(r"[\g<0>]", text) if quoted else text for text, quoted in parts)
    found = [""]
    for number, step in enumerate(pattern.split("/")):
        found = [path + "/" * bool(number) for path in found]
        found = [path + name for path in found for name in _matches(files, path or ".", step)]
    return [path for path in found if files.find(path, follow=False)] or [plain]


def _matches(files: FileTree, folder: str, step: str) -> list[str]:
    if not _WILDCARD.search(step):
        return [step]
    node = files.find(folder)
    names = sorted(node.children) if node else []
    return [name for name in names if fnmatchcase(name, step) and (name[0] != "." or step[0] == ".")]
