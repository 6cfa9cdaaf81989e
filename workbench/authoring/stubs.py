"""Add a stub to a scenario's text, leaving every other line, comments included, as it is."""

import re
from io import StringIO

from workbench.host.stub_suggestions import command_stub_pattern
from workbench.project.scenario.scenario import read_scenario
from workbench.util.problems import BadInput
from workbench.util.text import yaml_quoted
from workbench.util.yaml.tree import YamlMapping, YamlNode, YamlScalar, read_yaml

_FILE = "the scenario"
_LINE_END = re.compile(r"\r\n|\r|\n")


def add_command_stub(text: str, program: str) -> str:
    """For the name in a `StubWanted`. The stub succeeds, says nothing and takes no time."""
    pattern = _quoted(command_stub_pattern(program))
    return _add_entry(text, "commands", f'- {{match: {pattern}, stdout: "", exit: 0, takes: 0}}')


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
        "The stub cannot be added to this scenario.", fix=f"Put it under `stubs`, `{section}`: {entry}"
    )


def _insert_lines(text: str, section: str, entry: str) -> str:
    newline = next(iter(_LINE_END.findall(text)), "\n")
    lines = _LINE_END.split(text.removesuffix(newline))
    root = read_yaml(_FILE, text.encode())
    stubs = root.values.get("stubs") if isinstance(root, YamlMapping) else None
    if not isinstance(root, YamlMapping) or stubs is None:
        at, new = len(lines), ["stubs:", f"  {section}:", f"    {entry}"]
        if isinstance(root, YamlMapping) and root.key_lines.get("steps", 1) > 1:
            at = _above_comments(lines, root.key_lines["steps"] - 1)
    elif not isinstance(stubs, YamlMapping) or section not in stubs.values:
        indent = _indent(lines, stubs, "  ")
        at, new = root.key_lines["stubs"], [f"{indent}{section}:", f"{indent}  {entry}"]
    else:
        indent = _indent(lines, stubs, "  ")
        at = stubs.key_lines[section]
        new = [_indent(lines, stubs.values[section], f"{indent}  ") + entry]
    return newline.join([*lines[:at], *new, *lines[at:], ""])


def _above_comments(lines: list[str], at: int) -> int:
    while at > 1 and lines[at - 1].startswith("#"):
        at -= 1
    return at


def _indent(lines: list[str], block: YamlNode, if_empty: str) -> str:
    if isinstance(block, YamlScalar):
        return if_empty
    line = lines[block.line - 1]
    return line[: len(line) - len(line.lstrip(" "))]


def _rewrite_document(text: str, section: str, entry: str) -> str:
    """For stubs in flow style, where no line can be slipped in. Comments stay; the layout may not."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        document, new = yaml.load(text), yaml.load(entry)
    except (YAMLError, ValueError) as error:  # It is stricter than libyaml about tabs, and reads dates.
        raise BadInput(str(error)) from None
    stubs = document["stubs"] = document.get("stubs") or {}
    old = stubs.get(section) or type(new)()
    stubs[section] = [*new, *old] if isinstance(new, list) else {**old, **new}
    out = StringIO()
    yaml.dump(document, out)
    return out.getvalue()
