"""Completion, hover text and an outline for the editor. They also work on code with syntax errors."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Node

from workbench.findings.slurm_names import slurm_fields
from workbench.findings.source import syntax
from workbench.findings.source.values import UNKNOWN, AbstractValue, declared_value, member_value
from workbench.slurm.declarations import EVIDENCE_TEXTS, Field, Hook, PluginDeclaration

_NAME = r"[A-Za-z_]\w*"
_PATH = rf"{_NAME}(?:\.{_NAME}|\[[^\[\]\n]*\])*"
_FUNCTION_HEADER = re.compile(
    rf"^[ \t]*(?:function\s+({_NAME})|({_NAME})\s*=\s*function)\s*\(([^)]*)\)"
    r"|^(?:local\s+)?function\s[^(]*\(([^)]*)\)",
    re.MULTILINE,
)
_ALIAS = re.compile(
    rf"\blocal\s+(?P<local>{_NAME})\s*=\s*(?P<value>{_PATH})(?=[ \t]*(?:$|;|--|or\b))"
    rf"|\bfor\s+{_NAME}\s*,\s*(?P<item>{_NAME})\s+in\s+i?pairs\s*\(\s*(?P<list>{_PATH})",
    re.MULTILINE,
)
_LOOK_BACK = 300  # In characters. No path such as `job.layers[1].name` is longer.


class OutlineEntry(Struct, frozen=True):
    """A top-level function and the lines that it spans."""

    name: str
    line: int
    last_line: int


def completions(text: str, offset: int, declaration: PluginDeclaration) -> list[Field]:
    """Return the names that are valid at the offset. The caller filters them by the typed prefix."""
    before = text[max(0, offset - _LOOK_BACK) : offset].rpartition("\n")[2].replace("..", "  ")
    if re.search(r"(?<!local )\bfunction\s+\w*$", before):
        return [_hook_as_field(hook) for hook in declaration.hooks]
    names = _names_in_scope(text[:offset], declaration)
    owner = re.search(rf"(?<![\w.\]])({_PATH})\.\w*$", before)
    if owner is None:
        known = [] if re.search(r"[.:]\w*$", before) else names.items()
        return [replace(value.field, name=name) for name, value in known if value.field]
    field = _resolve_path(owner[1], names).field
    return list(field.fields) if field and field.shape == "record" else []


def hover(text: str, offset: int, declaration: PluginDeclaration) -> Field | None:
    """Return the description of the name at the offset. The field's name is its full path."""
    end = offset + len(re.split(r"\W", text[offset : offset + _LOOK_BACK], maxsplit=1)[0])
    before = text[max(0, end - _LOOK_BACK) : end].replace("..", "  ")
    path = re.search(rf"(?<![\w.:\]]){_PATH}\Z", before)
    if path is None:
        return None
    if hook := next((hook for hook in declaration.hooks if hook.name == path[0]), None):
        return _hook_as_field(hook)
    # The rest of the line is included, so that a parameter is known in the line that declares it.
    line_end = end + len(text[end : end + _LOOK_BACK].partition("\n")[0])
    value = _resolve_path(path[0], _names_in_scope(text[:line_end], declaration))
    return value.field and replace(value.field, name=value.path)


def hook_help(hook: Hook) -> list[str]:
    """Return when Slurm calls the hook, what a failure does, and what those statements are based on."""
    on_failure = hook.on_failure and f"On failure: {hook.on_failure}"
    return list(filter(None, (hook.doc, on_failure, EVIDENCE_TEXTS[hook.evidence].explanation)))


def _hook_as_field(hook: Hook) -> Field:
    doc = " ".join(hook_help(hook))
    return Field(hook.name, f"function({', '.join(param.name for param in hook.params)})", doc)


def _names_in_scope(text: str, declaration: PluginDeclaration) -> dict[str, AbstractValue]:
    slurm = Field(
        "slurm",
        "table",
        "Slurm's constants and functions.",
        tuple(slurm_fields(declaration).values()),
        "record",
    )
    names = {"slurm": declared_value("slurm", slurm)}
    headers = list(_FUNCTION_HEADER.finditer(text))
    if not headers:
        return names
    header = headers[-1]
    param_names = [name.strip() for name in (header[3] or header[4] or "").split(",")]
    hook = next((hook for hook in declaration.hooks if hook.name in header.group(1, 2)), None)
    if hook:
        params = dict(zip(param_names, hook.params, strict=False))
    else:  # A helper's parameter is assumed to be the hook parameter of the same name.
        all_params = {param.name: param for hook in declaration.hooks for param in hook.params}
        params = {name: all_params[name] for name in param_names if name in all_params}
    names |= {
        name: declared_value(param.name, param) for name, param in params.items() if name.isidentifier()
    }
    for alias in _ALIAS.finditer(text, header.end()):
        names[alias["local"] or alias["item"]] = _resolve_path(alias["value"] or f"{alias['list']}[i]", names)
    return names


def _resolve_path(path: str, names: dict[str, AbstractValue]) -> AbstractValue:
    root, *steps = re.findall(r"\[[^\]]*\]|\w+", path)
    value = names.get(root, UNKNOWN)
    for step in steps:
        if value.field is None or value.field.shape == "value":
            return UNKNOWN
        quoted = re.fullmatch(r"""\[\s*["'](.*)["']\s*\]""", step)
        value = member_value(value, quoted[1] if quoted else None if step.startswith("[") else step)
    return value


def outline(text: str) -> list[OutlineEntry]:
    """Return the script's top-level functions."""
    return list(_top_level_functions(syntax.parse(text.encode("utf-8", "replace"))))


def _top_level_functions(root: Node) -> Iterator[OutlineEntry]:
    pending = list(reversed(syntax.named_children(root)))
    while pending:
        node = pending.pop()
        children = syntax.named_children(node)
        if node.type == "function_declaration":
            yield OutlineEntry(syntax.text(children[0]), syntax.line(node), syntax.last_line(node))
        elif node.type == "assignment_statement":
            if [value.type for value in syntax.named_children(children[-1])] == ["function_definition"]:
                yield OutlineEntry(syntax.text(children[0]), syntax.line(node), syntax.last_line(node))
        elif node.type != "function_definition":
            pending += reversed(children)
