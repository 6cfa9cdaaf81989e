"""The part of sh's language that the workbench reads itself. The rest is for a real shell."""

import re
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct, field


class Unsupported(Exception):
    """Only a real shell or tool can do this. It is raised before anything was done."""


class Piece(NamedTuple):
    text: str
    quoted: bool
    variable: bool = False


Word = list[Piece]


class Redirection(NamedTuple):
    fd: int
    operator: str  # "<", ">", ">>" or ">&".
    target: Word


class SimpleCommand(Struct):
    source: str = ""
    assignments: list[tuple[str, Word]] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)

    @property
    def name(self) -> str:
        return "".join(piece.text for piece in self.words[0]) if self.words else ""


class Pipeline(Struct):
    after: str = ""  # "&&" or "||", unless it is the first of its chain.
    negated: bool = False
    commands: list[SimpleCommand] = field(default_factory=list)


class Chain(Struct):
    pipelines: list[Pipeline] = field(default_factory=list)
    background: bool = False


# Syntax, and commands that work on the shell itself.
_KEYWORDS = (
    "if then else elif fi case esac for while until do done { } [[ function . source eval set unset "
    "read trap shift return break continue local readonly alias getopts ulimit"
)
KEYWORDS = frozenset(_KEYWORDS.split())

_BLANKS = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_OPERATOR = re.compile(r"&&|\|\||&(?!>)|[|;\n]")
_REDIRECTION = re.compile(r"([0-2]?)(>>|>&|>|<(?![<&>]))|&>>?")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=", re.ASCII)
_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*|[?$])|\{([A-Za-z_]\w*)\})", re.ASCII)
_BARE = re.compile(r"""[^ \t\n|&;<>()`$'"\\]+""")
_DOUBLE_QUOTED = re.compile(r"""[^"`$\\]+|\\([$`"\\\n])|\\|\$(?![\w({@*#!-])""")


@lru_cache(maxsize=32)  # Every node and task runs the same few lines. Nothing changes the result.
def parse(line: str) -> list[Chain]:
    """Raises Unsupported, also for a syntax error, which a real shell words better."""
    return _Parser(line).chains()


class _Parser:
    def __init__(self, line: str) -> None:
        self._line = line
        self._at = 0

    def chains(self) -> list[Chain]:
        chains: list[Chain] = []
        while self._skip_lines():
            chain = Chain()
            operator = ""
            while not chain.pipelines or operator in ("&&", "||"):
                self._skip_lines()
                operator = self._pipeline(chain, operator)
            chain.background = operator == "&"
            chains.append(chain)
        return chains

    def _pipeline(self, chain: Chain, after: str) -> str:
        """Adds one, and gives the operator that ends it."""
        pipeline = Pipeline(after, self._line.startswith("! ", self._at))
        self._at += 2 * pipeline.negated
        chain.pipelines.append(pipeline)
        while True:
            pipeline.commands.append(self._command())
            operator = self._take(_OPERATOR)
            if not operator or operator[0] != "|":
                return operator[0] if operator else ""
            self._skip_lines()

    def _command(self) -> SimpleCommand:
        command = SimpleCommand()
        self._take(_BLANKS)
        start = end = self._at
        while self._at < len(self._line) and not _OPERATOR.match(self._line, self._at):
            if redirection := self._take(_REDIRECTION):
                self._take(_BLANKS)
                command.redirections += _redirections(redirection, self._word())
            elif not command.words and (assignment := self._take(_ASSIGNMENT)):
                command.assignments.append((assignment[1], self._pieces()))
            else:
                command.words.append(self._word())
                if (
                    self._line[self._at : self._at + 1] in ("<", ">")
                    and self._line[end : self._at].strip().isdigit()
                ):
                    raise Unsupported
            end = self._at
            self._take(_BLANKS)
        if start == end or command.name in KEYWORDS or (command.name == "exec" and len(command.words) == 1):
            raise Unsupported
        command.source = self._line[start:end]
        return command

    def _word(self) -> Word:
        word = self._pieces()
        if not word:
            raise Unsupported
        return word

    def _pieces(self) -> Word:
        word: Word = []
        if self._line.startswith("~", self._at):
            raise Unsupported
        while (mark := self._line[self._at : self._at + 1]) not in " \t\n|&;<>":
            if bare := self._take(_BARE):
                word.append(Piece(bare[0], quoted=False))
            elif variable := self._take(_VARIABLE):
                word.append(Piece(variable[1] or variable[2], quoted=False, variable=True))
            elif mark == "\\":
                escaped = self._line[self._at + 1 : self._at + 2] or "\\"
                word.append(Piece(escaped.strip("\n"), quoted=True))
                self._at += 2
            elif mark == "'" and (end := self._line.find("'", self._at + 1)) > 0:
                word.append(Piece(self._line[self._at + 1 : end], quoted=True))
                self._at = end + 1
            elif mark == '"':
                self._double_quoted(word)
            else:
                raise Unsupported
        return word

    def _double_quoted(self, word: Word) -> None:
        self._at += 1
        word.append(Piece("", quoted=True))
        while not self._line.startswith('"', self._at):
            if variable := self._take(_VARIABLE):
                word.append(Piece(variable[1] or variable[2], quoted=True, variable=True))
            elif text := self._take(_DOUBLE_QUOTED):
                word.append(Piece(text[1].strip("\n") if text[1] else text[0], quoted=True))
            else:
                raise Unsupported
        self._at += 1

    def _skip_lines(self) -> bool:
        """Whether anything is left."""
        while self._take(_BLANKS) and self._line.startswith("\n", self._at):
            self._at += 1
        return self._at < len(self._line)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._line, self._at)
        if found:
            self._at = found.end()
        return found


def _redirections(found: re.Match[str], target: Word) -> list[Redirection]:
    if not found[2]:  # &>, as bash reads it.
        return [Redirection(1, found[0][1:], target), Redirection(2, ">&", [Piece("1", quoted=False)])]
    fd = int(found[1]) if found[1] else int(found[2] != "<")
    if (fd == 0) != (found[2] == "<") or (found[2] == ">&" and target[0].text not in ("1", "2")):
        raise Unsupported
    return [Redirection(fd, found[2], target)]
