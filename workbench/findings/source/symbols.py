"""Decides which names in a project's Lua files refer to the same variable, field or label."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

from workbench.findings.source.scopes import ModuleLoad, NameUse, Operand, TableLiteral, read_names


class ProjectSymbols:
    """The names in all Lua files. Two scripts share globals only through a file that they load."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = texts
        self.files = {file: read_names(file, text) for file, text in texts.items()}
        self.uses_by_text: dict[str, list[NameUse]] = defaultdict(list)
        for names in self.files.values():
            for use in names.uses:
                self.uses_by_text[use.text].append(use)
        self._states = [self._files_loaded_by(file) for file in self.files]
        self._global_groups: dict[tuple[str, str], str] = {}
        self._tables: dict[Hashable, Hashable] = {}

    def use_at(self, file: str, line: int, column: int) -> NameUse | None:
        uses = self.files[file].uses if file in self.files else ()
        return next((u for u in uses if u.line == line and 0 <= column - u.column <= len(u.text)), None)

    def module_at(self, file: str, line: int, column: int) -> str | None:
        """Return the project file that a `require` or `dofile` names at this place."""
        loads = self.files[file].loads if file in self.files else ()
        found = (self.candidates(load) for load in loads if load.line == line and column in load.columns)
        return next(iter(next(found, ())), None)

    def references(self, use: NameUse) -> list[NameUse]:
        symbol = self.symbol_of(use)
        return [other for other in self.uses_by_text[use.text] if self.symbol_of(other) == symbol]

    def definitions(self, use: NameUse) -> list[NameUse]:
        """Return a local's declaration, or else each place that assigns the name."""
        if use.declaration:
            return [use.declaration]
        found = [other for other in self.references(use) if other.is_definition]
        # In `return {run = run}`, the function is a more useful place than the field that exports it.
        return [
            place.value.declaration
            if isinstance(place.value, NameUse) and place.value.declaration and place.value.text == use.text
            else place
            for place in found
        ]

    def symbol_of(self, use: NameUse) -> Hashable:
        """Return a value that is equal for exactly the names that are known to mean the same thing."""
        if use.kind == "global":
            return "global", use.text, self._global_group(use)
        if use.kind != "field":
            return use.declaration or use
        owner = self.table_of(use.table)
        if owner is None and isinstance(use.table, NameUse):
            owner = self.symbol_of(use.table)  # For example, each `job.name` with the same `job`.
        return use if owner is None else ("field", use.text, owner)

    def table_of(self, operand: Operand) -> Hashable:
        """Return the `TableLiteral` that an expression always gives, or a library's name, or None."""
        if operand is None or isinstance(operand, TableLiteral):
            return operand
        if isinstance(operand, ModuleLoad):
            key: Hashable = operand
        else:
            key = operand.declaration or operand
        if key not in self._tables:
            self._tables[key] = None  # This ends a cycle, such as `a = b; b = a`.
            self._tables[key] = self._find_table(operand)
        return self._tables[key]

    def candidates(self, load: ModuleLoad) -> list[str]:
        """Return the files that a call may load. The search path is not known, so any folder matches."""
        if load.name is None:
            return []
        stem = load.name.replace(".", "/")
        paths = (f"{stem}.lua", f"{stem}/init.lua") if load.loader == "require" else (load.name,)
        found = [
            file
            for file in self.files
            if any(f"/{file}".endswith(f"/{path}") or path.endswith(f"/{file}") for path in paths)
        ]
        return sorted(found, key=lambda file: (file not in paths, len(file)))

    def _find_table(self, operand: NameUse | ModuleLoad) -> Hashable:
        if isinstance(operand, ModuleLoad):
            files = self.candidates(operand)
            if not files:
                return operand.name
            values = [value for file in files for value in self.files[file].returned]
        elif operand.declaration and operand.declaration.is_implicit:
            values = [operand.declaration.value]
        else:
            assigned = (use for use in self.uses_by_text[operand.text] if use.has_value)
            symbol = self.symbol_of(operand)
            values = [use.value for use in assigned if self.symbol_of(use) == symbol]
            if not values and operand.kind == "global":
                return operand.text
        tables = {self.table_of(value) for value in values}
        return tables.pop() if len(tables) == 1 else None

    def _files_loaded_by(self, script: str) -> set[str]:
        loaded, pending = {script}, [script]
        while pending:
            found = {file for load in self.files[pending.pop()].loads for file in self.candidates(load)}
            pending += found - loaded
            loaded |= found
        return loaded

    def _global_group(self, use: NameUse) -> str:
        """Return the first of the files that share this global with the file of `use`."""
        if (use.file, use.text) not in self._global_groups:
            users = {other.file for other in self.uses_by_text[use.text] if other.kind == "global"}
            group: set[str] = set()
            grown = {use.file}
            while grown != group:
                group = grown
                grown = group.union(*(state & users for state in self._states if state & group))
            self._global_groups |= {(file, use.text): min(group) for file in group}
        return self._global_groups[use.file, use.text]
