"""Variables and file patterns in a shell's words."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from workbench.host.fs.file_system import FileSystem
from workbench.host.shell.syntax import Word, WordPart

Lookup = Callable[[str], str]  # Returns the value of a variable.
_WILDCARD = re.compile(r"[*?\[]")


def expand_text(word: Word, lookup: Lookup) -> str:
    """As in an assignment or a redirection: no splitting and no patterns."""
    return "".join(lookup(piece.text) if piece.kind == "variable" else piece.text for piece in word)


def split_fields(word: Word, lookup: Lookup) -> list[Word]:
    """Substitute the variables in a word, and split it at the blanks in those that are not quoted."""
    fields: list[Word] = [[]]
    for piece in word:
        text = lookup(piece.text) if piece.kind == "variable" else piece.text
        parts = re.split("[ \t\n]+", text) if piece.kind == "variable" and not piece.quoted else [text]
        for number, part in enumerate(parts):
            if number:
                fields.append([])
            if part or piece.quoted:
                fields[-1].append(WordPart(part, piece.quoted))
    return [field for field in fields if field]


def expand(word: Word, lookup: Lookup, files: FileSystem) -> list[str]:
    """Return the arguments that a word stands for, after variables, splitting and file patterns."""
    if len(word) == 1 and word[0].kind == "text" and not _WILDCARD.search(text := word[0].text) and text:
        return [text]
    return [name for field in split_fields(word, lookup) for name in _names(files, field)]


def _names(files: FileSystem, field: Word) -> list[str]:
    plain = "".join(piece.text for piece in field)
    if not any(_WILDCARD.search(piece.text) for piece in field if not piece.quoted):
        return [plain]
    pattern = "".join(_WILDCARD.sub(r"[\g<0>]", text) if quoted else text for text, quoted, _ in field)
    found = [""]
    for number, step in enumerate(pattern.split("/")):
        found = [path + "/" * bool(number) for path in found]
        found = [path + name for path in found for name in _matches(files, path or ".", step)]
    return [path for path in found if files.find(path, follow=False)] or [plain]


def _matches(files: FileSystem, folder: str, step: str) -> list[str]:
    if not _WILDCARD.search(step):
        return [step]
    node = files.find(folder)
    names = sorted(node.children) if node else []
    return [name for name in names if fnmatchcase(name, step) and (name[0] != "." or step[0] == ".")]
