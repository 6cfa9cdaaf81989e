"""Renames a Lua variable, field or label. If that might change what any name refers to, it refuses."""

import re
from collections.abc import Collection, Hashable

from workbench.findings.source.scopes import NameUse, TableLiteral
from workbench.findings.source.symbols import ProjectSymbols
from workbench.util.lua_text import KEYWORD
from workbench.util.problems import BadInput

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def uses_to_rename(symbols: ProjectSymbols, use: NameUse, reserved: Collection[str]) -> list[NameUse]:
    """Return every place to change, or raise BadInput. `reserved` has the globals of Slurm and Lua."""
    uses = symbols.references(use)
    for file, names in symbols.files.items():
        may_use_name = file == use.file or (not use.declaration and use.text in symbols.texts[file])
        if may_use_name and not names.is_complete:
            message = f"`{use.text}` cannot be renamed, because this file has a syntax error or is too large."
            raise BadInput(message, file)
    if use.text == "_ENV" or (use.declaration and use.declaration.is_implicit):
        raise BadInput(f"`{use.text}` cannot be renamed, because Lua gives it this name.")
    if use.kind == "global" and use.text in reserved:
        raise BadInput(f"`{use.text}` cannot be renamed, because Slurm or Lua uses this name.")
    if not any(other.is_definition for other in uses):
        raise BadInput(f"`{use.text}` cannot be renamed, because no definition of it was found.")
    if use.kind == "global":
        _check_global(symbols, use, uses)
    elif use.kind == "field":
        _check_field(symbols, use, uses)
    return uses


def renamed_texts(
    symbols: ProjectSymbols, use: NameUse, new_name: str, reserved: Collection[str]
) -> dict[str, str]:
    """Return the new text of each file that changes, or raise BadInput."""
    uses = uses_to_rename(symbols, use, reserved)
    if not _NAME.fullmatch(new_name) or KEYWORD.fullmatch(new_name):
        fix = "Use letters, digits and underscores. Do not begin with a digit, and do not use a keyword."
        raise BadInput(f"`{new_name}` is not a valid name in Lua.", fix=fix)
    if new_name == "_ENV" or (use.kind == "global" and new_name in reserved):
        raise BadInput(f"Slurm or Lua already uses the name `{new_name}`.", fix="Choose another name.")
    lines = {file: symbols.texts[file].split("\n") for file in {other.file for other in uses}}
    for other in reversed(uses):
        old = lines[other.file][other.line - 1]
        new = old[: other.column] + new_name + old[other.column + len(other.text) :]
        lines[other.file][other.line - 1] = new
    texts = {file: "\n".join(lines[file]) for file in sorted(lines)}
    _check_same_meaning(symbols, ProjectSymbols({**symbols.texts, **texts}), use.text, new_name)
    return texts


def _check_global(symbols: ProjectSymbols, use: NameUse, uses: list[NameUse]) -> None:
    files = {other.file for other in uses}
    is_used_elsewhere = any(
        other.kind == "global" and other.file not in files for other in symbols.uses_by_text[use.text]
    )
    for file, names in symbols.files.items():
        if names.environment_line and (file in files or use.text in symbols.texts[file]):
            message = f"`{use.text}` cannot be renamed safely, because this line can reach any global."
            raise BadInput(message, file, names.environment_line)
        for load in names.loads:
            if is_used_elsewhere and (load.name is None or len(symbols.candidates(load)) > 1):
                message = (
                    f"`{use.text}` cannot be renamed safely. Another file has a global with this name, "
                    "and it is not known which file this line loads."
                )
                raise BadInput(message, file, load.line)


def _check_field(symbols: ProjectSymbols, use: NameUse, uses: list[NameUse]) -> None:
    table = symbols.table_of(use.table)
    refusal = f"`{use.text}` cannot be renamed safely, because"
    if not isinstance(table, TableLiteral) or use.text.startswith("__"):
        raise BadInput(f"{refusal} code outside the project may use this field.")
    fields = [other for other in symbols.uses_by_text[use.text] if other.kind == "field"]
    defining_tables = {symbols.table_of(other.table) for other in fields if other.is_definition}
    # `self` can be any table that inherits the method, so it does not tell two tables apart.
    has_self = any(isinstance(other.table, NameUse) and other.table.text == "self" for other in fields)
    for other in set(fields).difference(uses):
        owner = symbols.table_of(other.table)
        is_another_table = isinstance(owner, TableLiteral) and owner in defining_tables and not has_self
        if not is_another_table and not isinstance(owner, str):
            message = f"{refusal} the `{use.text}` on this line may be the same field."
            raise BadInput(message, other.file, other.line)
    for file, names in symbols.files.items():
        for indexed, line in names.computed_keys:
            if symbols.table_of(indexed) is table:
                raise BadInput(f"{refusal} this line uses its table with a computed key.", file, line)


def _check_same_meaning(before: ProjectSymbols, after: ProjectSymbols, old_name: str, new_name: str) -> None:
    """Check that names refer to the same thing after the change exactly if they did before it."""
    old_to_new: dict[Hashable, Hashable] = {}
    new_to_old: dict[Hashable, Hashable] = {}
    for file, names in before.files.items():
        for old, new in zip(names.uses, after.files[file].uses, strict=True):
            if old.text in (old_name, new_name):
                was, becomes = before.symbol_of(old), after.symbol_of(new)
                is_same = old_to_new.setdefault(was, becomes) == becomes and old.kind == new.kind
                if not is_same or new_to_old.setdefault(becomes, was) != was:
                    message = f"The new name would be confused with another `{new_name}` on this line."
                    raise BadInput(message, file, old.line, "Choose another name.")
