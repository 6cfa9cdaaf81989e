"""The syntax tree of a shell script. `parser.parse` builds it."""

from typing import Literal, NamedTuple

from msgspec import Struct, field


class NeedsRealShell(Exception):
    """The command needs a real shell or tool. This is raised before the command has any effect."""


class WordPart(NamedTuple):
    """A part of a word: literal text, a variable's name, or the source of any other expansion."""

    text: str
    quoted: bool
    kind: Literal["text", "variable", "expansion"] = "text"


Word = list[WordPart]


class Redirection(NamedTuple):
    """A redirection such as `2>>log`. The target of a here-document is its delimiter."""

    fd: int
    operator: str
    target: Word


class SimpleCommand(Struct):
    """A command with its variable assignments, arguments and redirections."""

    start: int  # The offset in the script.
    line_number: int = 1
    source: str = ""
    assignments: list[tuple[str, Word]] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    word_starts: list[int] = field(default_factory=list)  # Offsets in `source`.
    redirections: list[Redirection] = field(default_factory=list)
    substituted: list["SimpleCommand"] = field(default_factory=list)  # The commands inside its `$(...)`.

    @property
    def name(self) -> str:
        return "".join(part.text for part in self.words[0]) if self.words else ""


class CompoundCommand(Struct):
    """An `if`, loop, `case`, group or function definition. The workbench never runs one itself."""

    start: int
    source: str
    keyword: str  # The word or bracket that opens it, or "function".
    function_name: str = ""
    redirections: list[Redirection] = field(default_factory=list)


class Pipeline(Struct):
    """Commands that are joined by `|`."""

    after: str = ""  # "&&" or "||", unless it is the first of its chain.
    negated: bool = False
    commands: list[SimpleCommand | CompoundCommand] = field(default_factory=list)

    @property
    def simple_commands(self) -> list[SimpleCommand]:
        return [command for command in self.commands if isinstance(command, SimpleCommand)]


class AndOrList(Struct):
    """Pipelines that are joined by `&&` and `||`."""

    pipelines: list[Pipeline] = field(default_factory=list)
    background: bool = False
    start: int = 0  # The offset in the script.
    source: str = ""  # Without the `&` or `;` that follows.


class ShellScript(Struct):
    """A parsed script or command line."""

    chains: list[AndOrList] = field(default_factory=list)  # They end before the first syntax error.
    error_at: int | None = None  # The offset of the first chain that has a syntax error.
    commands: list[SimpleCommand] = field(default_factory=list)  # At any depth, and also after an error.
    here_documents: list[str] = field(default_factory=list)
    has_background: bool = False  # At any depth.
    needs_real_shell: bool = False  # It uses a feature that the built-in interpreter does not support.


# Reserved words, and the built-in commands of sh that the simulated interpreter does not have.
_KEYWORDS = (
    "if then else elif fi case in esac for while until do done { } [[ function . source eval set unset "
    "! read trap shift return break continue local readonly alias getopts ulimit"
)
KEYWORDS = frozenset(_KEYWORDS.split())
MISSING_BUILT_INS = frozenset({"type", "hash", "times", "jobs", "unalias", "chdir"})
MISSING_IN_BASH = frozenset(
    {"builtin", "declare", "disown", "let", "mapfile", "popd", "pushd", "readarray", "shopt", "typeset"}
)
