"""Generates type definitions for lua-language-server from the declaration of a plugin kind."""

import re
from collections.abc import Iterable, Iterator

from workbench.findings.editor_support import hook_help
from workbench.findings.slurm_names import slurm_fields
from workbench.reports.describe import field_description
from workbench.slurm.declarations import Field, Hook, PluginDeclaration


def lua_definitions(declaration: PluginDeclaration) -> str:
    classes: dict[str, list[str]] = {}
    slurm = _field_annotations(slurm_fields(declaration).values(), "slurm", classes)
    hooks = ["\n".join(_hook_definition(hook, declaration.kind, classes)) for hook in declaration.hooks]
    blocks = [
        f"---@meta\n-- {declaration.title}, as Slurm calls it. Written by `slurm-workbench new`.",
        *("\n".join([f"---@class {name}", *fields]) for name, fields in classes.items()),
        "\n".join(["---@class slurm", *slurm, "slurm = {}"]),
        *hooks,
    ]
    return "\n\n".join(blocks) + "\n"


def with_hook_types(script: str, declaration: PluginDeclaration) -> str:
    """Add a `---@type` comment to each hook that takes a table. Without it, the parameters have no types."""
    for hook in declaration.hooks:
        if any(param.fields for param in hook.params):
            script = re.sub(rf"(?m)^(?=function {hook.name}\()", f"---@type hook.{hook.name}\n", script)
    return script


def _type_name(field: Field, owner: str, classes: dict[str, list[str]]) -> str:
    """Return the field's type. The class of a table with known fields is added to `classes`."""
    if not field.fields:
        return field.type
    fields = _field_annotations(field.fields, f"{owner}.{field.name}", classes)
    # Two hooks may pass different tables under one name.
    names = (f"{owner}.{field.name}{number or ''}" for number in range(len(classes) + 1))
    name = next(name for name in names if classes.setdefault(name, fields) == fields)
    type_name = {"list": f"{name}[]", "map": f"table<string|integer, {name}>"}.get(field.shape, name)
    return f"{type_name}?" if field.type.endswith("?") else type_name


def _doc_comment(field: Field) -> str:
    description = field_description(field)
    return description and f" # {description}"


def _field_annotations(fields: Iterable[Field], owner: str, classes: dict[str, list[str]]) -> list[str]:
    def key(name: str) -> str:
        return name if re.fullmatch(r"[A-Za-z_]\w*", name) else f'["{name}"]'

    return [
        f"---@field {key(field.name)} {_type_name(field, owner, classes)}{_doc_comment(field)}"
        for field in fields
    ]


def _hook_definition(hook: Hook, kind: str, classes: dict[str, list[str]]) -> Iterator[str]:
    # Parentheses keep a type that contains commas or a return type from running into the next parameter.
    params = ", ".join(f"{param.name}: ({_type_name(param, kind, classes)})" for param in hook.params)
    yield f"---@alias hook.{hook.name} fun({params}): ...: any\n"
    yield from (f"---{sentence}" for sentence in hook_help(hook))
    for param in hook.params:
        yield f"---@param {param.name} {_type_name(param, kind, classes)}{_doc_comment(param)}"
    yield from (f"---@return any {result}" for result in hook.results)
    yield f"function {hook.name}({', '.join(param.name for param in hook.params)}) end"
