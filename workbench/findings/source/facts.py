"""What a script was seen to do. Source rules read this, and never walk the syntax tree."""

import re
from collections.abc import Mapping

from msgspec import Struct, structs
from tree_sitter import Node

from workbench.findings.source import syntax
from workbench.findings.source.values import AbstractValue, Cell, Closure
from workbench.slurm.declarations import Hook, PluginDeclaration
from workbench.trace.model import LuaVersion
from workbench.util.problems import Problem, RuleId, Severity


class SourceSite(Struct, frozen=True):
    file: str
    node: Node

    @property
    def line(self) -> int:
        return syntax.line(self.node)

    @property
    def text(self) -> str:
        written = " ".join(syntax.text(self.node).split())
        return written if len(written) <= 60 else f"{written[:59]}…"

    def problem(self, rule: RuleId, message: str, fix: str, severity: Severity = "error") -> Problem:
        return Problem(rule, message, self.file, self.line, fix, severity)

    def locate(self, problem: Problem) -> Problem:
        """Return the problem with this file and line."""
        return structs.replace(problem, file=self.file, line=self.line)


class Fact(Struct, frozen=True):
    """A helper function gives its facts anew for each hook, and each set of arguments, that reaches it."""

    site: SourceSite
    hook: str  # Empty at the top level, and in a function that no hook was seen to call.


class TableAccess(Fact, frozen=True):
    """A read of `base[key]`, or a write. For a global, `base` is `_G`."""

    base: AbstractValue
    key: str | float | None  # None if it is not known.
    written: AbstractValue | None = None


class VariableUse(Fact, frozen=True):
    """A hook reads or sets something that the top level made."""

    cell: Cell
    writes: bool


class LibraryCall(Fact, frozen=True):
    name: str
    args: tuple[AbstractValue, ...]
    origin: SourceSite  # The call that handed a helper the job's text inside a longer one; else `site`.
    accesses_before: int  # So many of `Script.accesses` came before it.


class Operation(Fact, frozen=True):
    """An operator applied to something of Slurm's or of Lua's. A test for truth is "if"."""

    operator: str
    operand: AbstractValue
    other: AbstractValue


class HookReturn(Fact, frozen=True):
    """A `return` whose values Slurm gets."""

    nodes: tuple[Node, ...]
    values: tuple[AbstractValue, ...]


class ScriptFacts(Struct):
    file: str
    declaration: PluginDeclaration
    lua: LuaVersion
    sources: Mapping[str, bytes] = {}  # The script, and the project's files that it loads.
    analysed: bool = True  # If not, there are no facts.
    may_define_unknown_globals: bool = False  # It may define globals in a way that could not be followed.
    globals: dict[str, AbstractValue] = {}  # As the top level leaves them.
    top_locals: dict[str, AbstractValue] = {}
    hooks: dict[str, Closure] = {}
    hooks_without_return: set[str] = set()  # Hooks that can reach their `end` without a `return`.
    accesses: list[TableAccess] = []
    variable_uses: list[VariableUse] = []
    calls: list[LibraryCall] = []
    operations: list[Operation] = []
    returns: list[HookReturn] = []
    tested_names: set[str] = set()  # Library names that it checks for before it uses them.
    sanitized: set[tuple[str, str]] = set()  # Each hook, with the `Taint.key` of a text that it checks.
    job_globals: dict[str, SourceSite] = {}  # Globals that are set to something of the job in hand.
    job_locals: dict[str, SourceSite] = {}  # Likewise, locals of the top level.

    def hook(self, name: str) -> Hook:
        return next(hook for hook in self.declaration.hooks if hook.name == name)

    def mentions(self, name: str, times: int = 1) -> bool:
        """Whether a word occurs so often in the sources, comments included."""
        word = rb"(?<!\w)%s(?!\w)" % re.escape(name.encode())
        return sum(len(re.findall(word, source)) for source in self.sources.values()) >= times
