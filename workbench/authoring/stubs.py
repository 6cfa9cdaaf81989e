"""Adds a stub to the text of a scenario, and keeps its other lines and comments unchanged."""

import re
from io import StringIO

from workbench.host.stub_suggestions import command_stub_pattern
from workbench.project.scenario.scenario import read_scenario
from workbench.util.problems import BadInput
from workbench.util.text import yaml_quoted
from workbench.util.yaml.tree import YamlMapping, YamlNode, YamlScalar, read_yaml

_FILE = "the scenario"
_LINE_END = re.compile(r"\r\n|\r|\n")


def add_command_stub(text: str, program: str, lua: str = "") -> str:
    """Add a stub for a program. The project file `lua` answers, or else it succeeds and prints nothing."""
    pattern = _quoted(command_stub_pattern(program))
    reply = f"lua: {_quoted(lua)}" if lua else 'stdout: "", exit: 0, takes: 0'
    return _add_entry(text, "commands", f"- {{match: {pattern}, {reply}}}")


def add_module_stub(text: str, module: str, file: str) -> str:
    """Make `require(module)` load that project file."""
    return _add_entry(text, "modules", f"{_quoted(module)}: {_quoted(file)}")


def _quoted(text: str) -> str:
    if re.fullmatch(r"[A-Za-z_][\w./-]*", text, re.ASCII) and text.lower() != "null":
        return text
    return "'{}'".format(text.replace("'", "''")) if text.isprintable() else yaml_quoted(text)


def _add_entry(text: str, section: str, entry: str) -> str:
    read_scenario(_FILE, text.encode())
    for edit in (_insert_lines, _rewrite_document):
        try:
            edited = edit(text, section, entry)
            read_scenario(_FILE, edited.encode())
        except BadInput:
            continue
        return edited
    raise BadInput(
        "The stub could not be added to this scenario automatically.",
        fix=f"Add this entry under `{section}` in `stubs`: {entry}",
    )


def _insert_lines(text: str, section: str, entry: str) -> str:
    newline = next(iter(_LINE_END.findall(text)), "\n")
    lines = _LINE_END.split(text.removesuffix(newline))
    root = read_yaml(_FILE, text.encode())
    stubs = root.values.get("stubs") if isinstance(root, YamlMapping) else None
    if not isinstance(root, YamlMapping) or stubs is None:
        position, added = len(lines), ["stubs:", f"  {section}:", f"    {entry}"]
        if isinstance(root, YamlMapping) and root.key_lines.get("steps", 1) > 1:
            position = _above_comments(lines, root.key_lines["steps"] - 1)
    elif not isinstance(stubs, YamlMapping) or section not in stubs.values:
        indent = _indent(lines, stubs, "  ")
        position, added = root.key_lines["stubs"], [f"{indent}{section}:", f"{indent}  {entry}"]
    else:
        indent = _indent(lines, stubs, "  ")
        position = stubs.key_lines[section]
        added = [_indent(lines, stubs.values[section], f"{indent}  ") + entry]
    return newline.join([*lines[:position], *added, *lines[position:], ""])


def _above_comments(lines: list[str], position: int) -> int:
    while position > 1 and lines[position - 1].startswith("#"):
        position -= 1
    return position


def _indent(lines: list[str], block: YamlNode, default: str) -> str:
    if isinstance(block, YamlScalar):
        return default
    line = lines[block.line - 1]
    return line[: len(line) - len(line.lstrip(" "))]


def _rewrite_document(text: str, section: str, entry: str) -> str:
    """Rewrite the whole document, for flow-style YAML. Comments are kept, but the layout may change."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        document, added = yaml.load(text), yaml.load(entry)
    except (YAMLError, ValueError) as error:
        # ruamel.yaml is stricter about tabs than libyaml, and it parses dates.
        raise BadInput(str(error)) from None
    stubs = document["stubs"] = document.get("stubs") or {}
    existing = stubs.get(section) or type(added)()
    stubs[section] = [*added, *existing] if isinstance(added, list) else {**existing, **added}
    out = StringIO()
    yaml.dump(document, out)
    return out.getvalue()
