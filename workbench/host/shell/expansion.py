"""Expands variables and glob patterns in shell words."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from workbench.host.fs.file_system import FileSystem
from workbench.host.shell.syntax import Word, WordPart

Lookup = Callable[[str], str]  # Returns the value of a variable.
_WILDCARD = re.compile(r"[*?\[]")
# A character class, a negation with ^, or a pattern that may match the entries `.` and `..`.
UNSUPPORTED_GLOB = re.compile(r"\[(?:\^|.*\[[:=.])|(?:^|/)\.\.?[*?\[]")


def expand_text(word: Word, lookup: Lookup) -> str:
    """Substitute variables without splitting or globbing, as in an assignment or a redirection."""
    return "".join(lookup(part.text) if part.kind == "variable" else part.text for part in word)


def split_fields(word: Word, lookup: Lookup) -> list[Word]:
    """Substitute the variables in a word, and split the values of unquoted variables at whitespace."""
    fields: list[Word] = [[]]
    for part in word:
        text = lookup(part.text) if part.kind == "variable" else part.text
        chunks = re.split("[ \t\n]+", text) if part.kind == "variable" and not part.quoted else [text]
        for number, chunk in enumerate(chunks):
            if number:
                fields.append([])
            if chunk or part.quoted:
                fields[-1].append(WordPart(chunk, part.quoted))
    return [field for field in fields if field]


def expand(word: Word, lookup: Lookup, files: FileSystem) -> list[str]:
    """Return the arguments that result from a word after substitution, splitting and globbing."""
    if len(word) == 1 and word[0].kind == "text" and not _WILDCARD.search(text := word[0].text) and text:
        return [text]
    return [name for field in split_fields(word, lookup) for name in expand_glob(files, field)]


def expand_glob(files: FileSystem, field: Word) -> list[str]:
    """Return the paths that a pattern matches, or else the pattern itself."""
    literal = "".join(part.text for part in field)
    if not any(_WILDCARD.search(part.text) for part in field if not part.quoted):
        return [literal]
    pattern = "".join(_WILDCARD.sub(r"[\g<0>]", text) if quoted else text for text, quoted, _ in field)
    found = [""]
    for number, component in enumerate(pattern.split("/")):
        found = [path + "/" * bool(number) for path in found]
        found = [path + name for path in found for name in _matching_names(files, path or ".", component)]
    return [path for path in found if files.find(path, follow=False)] or [literal]


def _matching_names(files: FileSystem, folder: str, component: str) -> list[str]:
    if not _WILDCARD.search(component):
        return [component]
    try:
        names = files.list_folder(folder) if files.find(folder) else []
    except OSError:
        return []
    return [
        name for name in names if fnmatchcase(name, component) and (name[0] != "." or component[0] == ".")
    ]
