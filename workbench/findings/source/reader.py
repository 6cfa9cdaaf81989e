"""Analyses a whole script in the order in which Slurm runs it: the top level, and then each hook."""

from collections.abc import Mapping
from itertools import zip_longest

from tree_sitter import Node

from workbench.findings.source import syntax
from workbench.findings.source.expressions import ScriptTooComplex
from workbench.findings.source.facts import ScriptFacts
from workbench.findings.source.statements import StatementEvaluator
from workbench.findings.source.values import UNKNOWN, AbstractValue, Closure, declared_value, merge_all
from workbench.slurm.declarations import PluginDeclaration
from workbench.trace.model import LuaVersion

_MAX_DEPTH = 12
_MAX_BYTES = 2**20  # Per file. A syntax tree needs hundreds of times as much memory as its source.
# These modules define no hooks, and no globals except their own names.
KNOWN_MODULES = ("posix", "socket", "cjson", "json", "lfs", "DBI", "luarocks", "lyaml", "string", "os", "io")


def analyse_script(
    file: str, files: Mapping[str, bytes], declaration: PluginDeclaration, lua: LuaVersion
) -> ScriptFacts:
    """Return the facts about a script. `files` must contain the script and the modules that it may load."""
    script = ScriptFacts(file, declaration, lua)
    try:
        _ScriptEvaluator(script, files).read()
    except (ScriptTooComplex, RecursionError):
        return ScriptFacts(file, declaration, lua, analysed=False)
    return script


class _ScriptEvaluator(StatementEvaluator):
    """Adds function calls and modules to the evaluation of statements."""

    def __init__(self, script: ScriptFacts, files: Mapping[str, bytes]) -> None:
        super().__init__(script)
        self._files = files
        self._sources: dict[str, bytes] = {script.file: files[script.file]}
        self._modules: dict[str, AbstractValue] = {}
        self._active: list[Node] = []
        self._entered: set[tuple[str, Node]] = set()
        self._results: dict[tuple[object, ...], list[AbstractValue]] = {}

    def read(self) -> None:
        script = self.script
        script.sources = self._sources
        self.statements(self._parse(script.file))
        self.environment.at_top_level = False
        script.globals = {str(name): value for name, value in self.environment.globals.known_entries()}
        script.top_locals = {name: cell.value or UNKNOWN for name, cell in self.scope.items()}
        for hook in script.declaration.hooks:
            if function := script.globals.get(hook.name, UNKNOWN).function:
                script.hooks[hook.name] = function
                self.environment.hook = hook.name
                self.call_function(
                    function,
                    [declared_value(param.name, param) for param in hook.params],
                    returns_to_slurm=True,
                )
        self.environment.hook = ""
        for function in self.closures:  # The list grows during the loop.
            if (function.file, function.node) not in self._entered:
                self.call_function(function, [])

    def _parse(self, file: str) -> Node:
        source = self._files[file]
        if len(source) > _MAX_BYTES or (root := syntax.parse(source)).has_error:
            raise ScriptTooComplex
        return root

    def call_function(
        self, function: Closure, args: list[AbstractValue], returns_to_slurm: bool = False
    ) -> list[AbstractValue]:
        key = (
            function,
            self.environment.hook,
            returns_to_slurm,
            self.origin,
            self.environment.argument_writes,
            tuple(args),
        )
        if key in self._results:
            return self._results[key]
        if function.node in self._active or len(self._active) >= _MAX_DEPTH:
            return [UNKNOWN]
        self._entered.add((function.file, function.node))
        fixed = [name for name in function.parameters if name != "..."]
        parameters = dict(zip(fixed, [*args, *[UNKNOWN] * len(fixed)], strict=False))
        self._active.append(function.node)
        body = function.node.child_by_field_name("body")
        self._results[key] = self._evaluate_body(
            function, body, parameters, args[len(fixed) :], returns_to_slurm
        )
        self._active.pop()
        return self._results[key]

    def _evaluate_body(
        self,
        function: Closure,
        body: Node | None,
        parameters: dict[str, AbstractValue],
        varargs: list[AbstractValue],
        returns_to_slurm: bool,
    ) -> list[AbstractValue]:
        outer = self.environment.file, self.scope, self.varargs, self.returned, self.returns_to_slurm
        self.environment.file, self.scope, self.varargs = function.file, function.scope, varargs
        self.returned, self.returns_to_slurm = [], returns_to_slurm
        if not self.block(body, parameters) and returns_to_slurm and len(self._active) == 1:
            self.script.hooks_without_return.add(self.environment.hook)
        results = [merge_all(filter(None, column)) for column in zip_longest(*self.returned)]
        self.environment.file, self.scope, self.varargs, self.returned, self.returns_to_slurm = outer
        return results

    def load(self, loader: str, name: AbstractValue) -> AbstractValue:
        wanted = name.text or ""
        path = f"{wanted.replace('.', '/')}.lua" if loader == "require" else wanted
        matches = (f for f in self._files if f"/{path}".endswith(f"/{f}") or f.endswith(f"/{path}"))
        file = next(matches, None)
        if file is None:
            is_known = loader == "require" and wanted.partition(".")[0] in KNOWN_MODULES
            self.script.may_define_unknown_globals |= not is_known
            self.script.tested_names.add(wanted.partition(".")[0])
            return AbstractValue(library=wanted if is_known else "")
        if file not in self._sources:
            self._sources[file] = self._files[file]
            root = self._parse(file)
            # A module is loaded once for each Lua state, even if a hook calls `require`.
            outer = self.environment.hook, self.environment.at_top_level
            self.environment.hook, self.environment.at_top_level = "", True
            results = self._evaluate_body(
                Closure(file, root, {}), root, parameters={}, varargs=[], returns_to_slurm=False
            )
            self._modules[file] = results[0] if results else UNKNOWN
            self.environment.hook, self.environment.at_top_level = outer
        return self._modules.get(file, UNKNOWN)
