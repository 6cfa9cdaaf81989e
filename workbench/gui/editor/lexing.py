"""Assigns colour roles one line at a time, so that typing is equally fast in a file of any size."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

Language = Literal["lua", "yaml", "conf", "shell", "text"]
ColorRun = tuple[int, int, str]  # The start, the end and the colour role.
# A string or comment that continues on the next line: its role, and a pattern that matches its end.
LexerState = tuple[str, str] | None

TOP_LEVEL_FUNCTION = re.compile(r"(local\s+)?function\b|\S.*=\s*function\b")

_MAX_HIGHLIGHTED_LENGTH = 2_000
_LUA_OPENER = re.compile(r"""(--)?\[(=*)\[|--|["']""")
_ROLES = (
    ("Token.Comment", "comment"),
    ("Token.Keyword.Constant", "number"),
    ("Token.Keyword", "keyword"),
    ("Token.Operator.Word", "keyword"),
    ("Token.Literal.String", "string"),
    ("Token.Literal.Number", "number"),
    ("Token.Name.Function", "function"),
    ("Token.Name.Tag", "function"),
    ("Token.Name.Builtin", "builtin"),
)
_EXTRA_PATTERNS = {
    "lua": re.compile(r"(?P<builtin>(?<![\w.])slurm\b)|(?<=\bslurm\.)(?P<number>[A-Z][A-Z0-9_]*)"),
    "yaml": re.compile(r"(?<=: )(?P<number>(-?[\d.]+|true|false|null)(?=\s*($|[,}#])))"),
    "conf": re.compile(r"(?P<comment>#.*)|(?<!\S)(?P<function>\w+(?=\s*=))|(?<==)(?P<number>\d+(?!\S))"),
}


def language_of(file: str) -> Language:
    suffixes = file.lower().rpartition("/")[2].split(".")[1:]
    kinds: dict[str, Language] = {"lua": "lua", "yaml": "yaml", "yml": "yaml", "conf": "conf", "sh": "shell"}
    return next((kinds[suffix] for suffix in reversed(suffixes) if suffix in kinds), "text")


def lua_strings_and_comments(line: str, state: LexerState) -> tuple[list[ColorRun], LexerState]:
    """Return a line's strings and comments, and the state for the next line.

    Pygments is not used for this, because it cannot resume inside a long bracket.
    """
    runs: list[ColorRun] = []
    start = position = 0
    while True:
        if state is None:
            opener = _LUA_OPENER.search(line, position)
            if opener is None:
                return runs, None
            start, position = opener.span()
            if opener[0] == "--":
                return [*runs, (start, len(line), "comment")], None
            if opener[2] is None:
                state = "string", rf"(?:[^\\{opener[0]}]|\\.)*+{opener[0]}"
            else:
                state = "comment" if opener[1] else "string", rf".*?\]{opener[2]}\]"
        role, ending = state
        closer = re.compile(ending).match(line, position)
        if closer is None:
            continues = ending.endswith("]") or line.rstrip().endswith(("\\", "\\z"))
            return [*runs, (start, len(line), role)], state if continues else None
        position, state = closer.end(), None
        runs.append((start, position, role))


def blank_out(line: str, runs: list[ColorRun]) -> str:
    for start, end, _ in runs:
        line = line[:start] + " " * (end - start) + line[end:]
    return line


def color_runs(language: Language, line: str, state: LexerState) -> list[ColorRun]:
    """Return the coloured ranges of a line. Where two ranges overlap, the later one applies."""
    line = line[:_MAX_HIGHLIGHTED_LENGTH]
    literals = lua_strings_and_comments(line, state)[0] if language == "lua" else []
    code = blank_out(line, literals)
    extra = _EXTRA_PATTERNS[language].finditer(code) if language in _EXTRA_PATTERNS else ()
    extra_runs = ((*word.span(), word.lastgroup or "") for word in extra)
    return [*_pygments_runs(language, code), *extra_runs, *literals]


def _pygments_runs(language: Language, code: str) -> Iterator[ColorRun]:
    if language in ("conf", "text") or not code.strip():
        return
    if language == "lua":
        # Split at repeated spaces, on which Pygments' Lua lexer backtracks. Do not split at single spaces,
        # because it treats a word without context as a variable.
        pieces = [(match.start(), match[0]) for match in re.finditer(r"\S+(?: \S+)*", code)]
    else:
        pieces = [(0, code)]
    for offset, piece in pieces:
        for start, token, text in _lexer(language).get_tokens_unprocessed(piece + "\n"):
            if role := _role(str(token)):
                yield offset + start, offset + min(start + len(text), len(piece)), role


@cache
def _role(token: str) -> str:
    return next((role for prefix, role in _ROLES if token.startswith(prefix)), "")


@cache
def _lexer(language: Language) -> Lexer:
    return get_lexer_by_name(language)
