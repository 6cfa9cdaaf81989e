"""One line at a time into colour roles, so that a keystroke costs the same in a file of any length."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

Language = Literal["lua", "yaml", "conf", "shell", "text"]
ColorRun = tuple[int, int, str]  # Start, end and colour role.
# What a line leaves open for the next: the role, and a pattern for its end.
LexerState = tuple[str, str] | None

TOP_LEVEL_FUNCTION = re.compile(r"(local\s+)?function\b|\S.*=\s*function\b")

_LONGEST_COLOURED = 2_000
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
_OWN_WORDS = {
    "lua": re.compile(r"(?P<builtin>(?<![\w.])slurm\b)|(?<=\bslurm\.)(?P<number>[A-Z][A-Z0-9_]*)"),
    "yaml": re.compile(r"(?<=: )(?P<number>(-?[\d.]+|true|false|null)(?=\s*($|[,}#])))"),
    "conf": re.compile(r"(?P<comment>#.*)|(?<!\S)(?P<function>\w+(?=\s*=))|(?<==)(?P<number>\d+(?!\S))"),
}


def language_of(file: str) -> Language:
    suffixes = file.lower().rpartition("/")[2].split(".")[1:]
    kinds: dict[str, Language] = {"lua": "lua", "yaml": "yaml", "yml": "yaml", "conf": "conf", "sh": "shell"}
    return next((kinds[suffix] for suffix in reversed(suffixes) if suffix in kinds), "text")


def lua_strings_and_comments(line: str, carry: LexerState) -> tuple[list[ColorRun], LexerState]:
    """A line's strings and comments. Pygments cannot resume inside a long bracket, so we find them."""
    runs: list[ColorRun] = []
    start = position = 0
    while True:
        if carry is None:
            opener = _LUA_OPENER.search(line, position)
            if opener is None:
                return runs, None
            start, position = opener.span()
            if opener[0] == "--":
                return [*runs, (start, len(line), "comment")], None
            if opener[2] is None:
                carry = "string", rf"(?:[^\\{opener[0]}]|\\.)*+{opener[0]}"
            else:
                carry = "comment" if opener[1] else "string", rf".*?\]{opener[2]}\]"
        role, ending = carry
        closer = re.compile(ending).match(line, position)
        if closer is None:
            goes_on = ending.endswith("]") or line.rstrip().endswith(("\\", "\\z"))
            return [*runs, (start, len(line), role)], carry if goes_on else None
        position, carry = closer.end(), None
        runs.append((start, position, role))


def blank_out(line: str, runs: list[ColorRun]) -> str:
    for start, end, _ in runs:
        line = line[:start] + " " * (end - start) + line[end:]
    return line


def color_runs(language: Language, line: str, carry: LexerState) -> list[ColorRun]:
    """Where two overlap, the later wins."""
    line = line[:_LONGEST_COLOURED]
    quoted = lua_strings_and_comments(line, carry)[0] if language == "lua" else []
    code = blank_out(line, quoted)
    own = _OWN_WORDS[language].finditer(code) if language in _OWN_WORDS else ()
    return [*_pygments_runs(language, code), *((*word.span(), word.lastgroup or "") for word in own), *quoted]


def _pygments_runs(language: Language, code: str) -> Iterator[ColorRun]:
    if language in ("conf", "text") or not code.strip():
        return
    if language == "lua":
        # Its look-aheads backtrack over runs of spaces, and it takes a lone word for a variable.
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
