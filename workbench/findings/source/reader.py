"""Reads a whole script as Slurm would run it: the top level, then each hook with its parameters."""

from collections.abc import Mapping
from itertools import zip_longest

from tree_sitter import Node

from workbench.findings.source import syntax
from workbench.findings.source.expressions import TooIntricate
from workbench.findings.source.facts import Script
from workbench.findings.source.statements import Statements
from workbench.findings.source.values import UNKNOWN, Closure, Value, any_of, declared
from workbench.trace.declarations import Declaration
from workbench.trace.model import LuaVersion

_MAX_DEPTH = 12
_MAX_BYTES = 2**20  # Of one file. Its syntax tree takes hundreds of times as much.
# These define no hook, and no global but their own name.
_KNOWN_MODULES = ("posix", "socket", "cjson", "json", "lfs", "DBI", "luarocks", "lyaml", "string", "os", "io")


def read_script(file: str, files: Mapping[str, bytes], declaration: Declaration, lua: LuaVersion) -> Script:
    script = Script(file, declaration, lua)
    try:
        _Reader(script, files).read()
    except (TooIntricate, RecursionError):
        return Script(file, declaration, lua, understood=False)
    return script


class _Reader(Statements):
    def __init__(self, script: Script, files: Mapping[str, bytes]) -> None:
        super().__init__(script)
        self._files = files
        self._sources: dict[str, bytes] = {script.file: files[script.file]}
        self._modules: dict[str, Value] = {}
        self._active: list[Node] = []
        self._entered: set[tuple[str, Node]] = set()
        self._results: dict[tuple[object, ...], list[Value]] = {}

    def read(self) -> None:
        script = self.script
        script.sources = self._sources
        self.statements(self._parse(script.file))
        self.memory.at_top = False
        script.globals = {str(name): value for name, value in self.memory.globals.known()}
        script.top_locals = {name: cell.value or UNKNOWN for name, cell in self.scope.items()}
        for hook in script.declaration.hooks:
            if function := script.globals.get(hook.name, UNKNOWN).function:
                script.hooks[hook.name] = function
                self.memory.hook = hook.name
                self.enter(function, [declared(param.name, param) for param in hook.params], answers=True)
        self.memory.hook = ""
        for function in self.closures:  # It grows meanwhile.
            if (function.file, function.node) not in self._entered:
                self.enter(function, [])

    def _parse(self, file: str) -> Node:
        source = self._files[file]
        if len(source) > _MAX_BYTES or (root := syntax.parse(source)).has_error:
            raise TooIntricate
        return root

    def enter(self, function: Closure, args: list[Value], answers: bool = False) -> list[Value]:
        key = (function, self.memory.hook, answers, self.origin, self.memory.argument_writes, tuple(args))
        if key in self._results:
            return self._results[key]
        if function.node in self._active or len(self._active) >= _MAX_DEPTH:
            return [UNKNOWN]
        self._entered.add((function.file, function.node))
        fixed = [name for name in function.parameters if name != "..."]
        given = dict(zip(fixed, [*args, *[UNKNOWN] * len(fixed)], strict=False))
        self._active.append(function.node)
        body = function.node.child_by_field_name("body")
        self._results[key] = self._follow(function, body, given, args[len(fixed) :], answers)
        self._active.pop()
        return self._results[key]

    def _follow(
        self,
        function: Closure,
        body: Node | None,
        given: dict[str, Value],
        more: list[Value],
        answers: bool,
    ) -> list[Value]:
        outer = self.memory.file, self.scope, self.varargs, self.returned, self.answers
        self.memory.file, self.scope, self.varargs = function.file, function.scope, more
        self.returned, self.answers = [], answers
        if not self.block(body, given) and answers and len(self._active) == 1:
            self.script.endless.add(self.memory.hook)
        results = [any_of(filter(None, column)) for column in zip_longest(*self.returned)]
        self.memory.file, self.scope, self.varargs, self.returned, self.answers = outer
        return results

    def load(self, loader: str, name: Value) -> Value:
        wanted = name.text or ""
        path = f"{wanted.replace('.', '/')}.lua" if loader == "require" else wanted
        fits = (f for f in self._files if f"/{path}".endswith(f"/{f}") or f.endswith(f"/{path}"))
        file = next(fits, None)
        if file is None:
            is_known = loader == "require" and wanted.partition(".")[0] in _KNOWN_MODULES
            self.script.open_ended |= not is_known
            self.script.tested.add(wanted.partition(".")[0])
            return Value(library=wanted if is_known else "")
        if file not in self._sources:
            self._sources[file] = self._files[file]
            root = self._parse(file)
            # A module is loaded once for each Lua state, wherever the call stands.
            outer = self.memory.hook, self.memory.at_top
            self.memory.hook, self.memory.at_top = "", True
            self._modules[file] = [*self._follow(Closure(file, root, {}), root, {}, [], False), UNKNOWN][0]
            self.memory.hook, self.memory.at_top = outer
        return self._modules.get(file, UNKNOWN)
