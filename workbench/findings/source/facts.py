"""The facts that static analysis collects about a script. The source rules are based on them."""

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
    """A node of the syntax tree, and the file that contains it."""

    file: str
    node: Node

    @property
    def line(self) -> int:
        return syntax.line(self.node)

    @property
    def text(self) -> str:
        written = " ".join(syntax.text(self.node).split())
        return written if len(written) <= 60 else f"{written[:59]}…"

    def is_inside(self, file: str, node: Node | None) -> bool:
        return (
            node is not None and file == self.file and node.start_byte <= self.node.start_byte < node.end_byte
        )

    def problem(self, rule: RuleId, message: str, fix: str, severity: Severity = "error") -> Problem:
        return Problem(rule, message, self.file, self.line, fix, severity)

    def locate(self, problem: Problem) -> Problem:
        """Return the problem with this file and line."""
        return structs.replace(problem, file=self.file, line=self.line)


class Fact(Struct, frozen=True):
    """Something that the script does. A helper repeats its facts for each hook and each set of arguments."""

    site: SourceSite
    hook: str  # Empty at the top level, and in a function that no hook is known to call.


class TableAccess(Fact, frozen=True):
    """A read or a write of `base[key]`. For a global variable, `base` is `_G`."""

    base: AbstractValue
    key: str | float | None  # None if it is not known.
    written: AbstractValue | None = None


class VariableUse(Fact, frozen=True):
    """A hook's read or write of a variable or table entry that the top-level code created."""

    cell: Cell
    writes: bool


class LibraryCall(Fact, frozen=True):
    """A call of a function that the script does not define, such as `os.execute`."""

    name: str
    args: tuple[AbstractValue, ...]
    origin: SourceSite  # The call that passed a helper a string with user text in it, or else `site`.
    accesses_before: int  # The number of `ScriptFacts.accesses` that came before this call.
    tests_before: int  # The same for `ScriptFacts.presence_tests`.


class Operation(Fact, frozen=True):
    """An operator that is applied to a value from Slurm or Lua's library.

    A truth test has the operator "if". For an id that was converted to text, "[]" is a look-up in `other`.
    """

    operator: str
    operand: AbstractValue
    other: AbstractValue


class PresenceTest(Fact, frozen=True):
    """A decision that depends on whether a value from Slurm is nil: `if x`, `not x`, `x and y` or `x == nil`.

    A default, as in `x or ""`, is not a decision.
    """

    value: AbstractValue
    true_if_nil: bool  # The tested expression is `not x` or `x == nil`.
    is_under_flag: bool  # An enclosing `if` tests a constant, so the hook may never get here.

    @property
    def branch_for_nil(self) -> Node | None:
        """The branch that the enclosing `if` takes for nil, or None if there is no such branch."""
        branches = syntax.branches(self.site.node)
        is_nil_test = self.true_if_nil and syntax.operator(self.site.node) == "=="
        return branches and (branches.if_true if is_nil_test else branches.if_false)


class HookReturn(Fact, frozen=True):
    """A `return` statement whose values go to Slurm."""

    nodes: tuple[Node, ...]
    values: tuple[AbstractValue, ...]
    clauses: tuple[SourceSite, ...]  # The `if`, `elseif` and `else` around it, and around the calls to it.

    @property
    def is_rejection(self) -> bool:
        """Whether the first value is one of Slurm's error codes."""
        return bool(self.values) and self.values[0].library.startswith(("slurm.E", "slurm.F"))


class ScriptFacts(Struct):
    """Everything that static analysis found out about one script."""

    file: str
    declaration: PluginDeclaration
    lua: LuaVersion
    sources: Mapping[str, bytes] = {}  # The script, and the project's files that it loads.
    analysed: bool = True  # If False, the script was too complex and there are no facts.
    may_define_unknown_globals: bool = False  # It may define globals in a way that cannot be analysed.
    globals: dict[str, AbstractValue] = {}  # Their values after the top-level code has run.
    top_locals: dict[str, AbstractValue] = {}
    hooks: dict[str, Closure] = {}
    hooks_without_return: set[str] = set()  # Hooks that can reach their `end` without a `return`.
    accesses: list[TableAccess] = []
    variable_uses: list[VariableUse] = []
    calls: list[LibraryCall] = []
    operations: list[Operation] = []
    presence_tests: list[PresenceTest] = []
    returns: list[HookReturn] = []
    tested_names: set[str] = set()  # Library names whose existence the script tests.
    # The canonical paths of fields that the script looks up in a table or passes to an unknown function.
    # Either may be a test for a missing value.
    maybe_tested: set[str] = set()
    sanitized: set[tuple[str, str]] = set()  # Pairs of a hook and the `Taint.key` of a text that it checks.
    job_globals: dict[str, SourceSite] = {}  # Globals that are set to data of the current job.
    job_locals: dict[str, SourceSite] = {}  # Top-level locals that are set to data of the current job.

    def hook(self, name: str) -> Hook:
        return next(hook for hook in self.declaration.hooks if hook.name == name)

    def mentions(self, name: str, times: int = 1) -> bool:
        """Return whether a word occurs at least `times` times in the sources, including comments."""
        word = rb"(?<!\w)%s(?!\w)" % re.escape(name.encode())
        return sum(len(re.findall(word, source)) for source in self.sources.values()) >= times
