"""Writes changed expectations into the text of a scenario, and leaves its other lines as they are."""

from contextlib import suppress
from textwrap import indent

from msgspec.structs import fields

from workbench.project.scenario.scenario import Scenario, ScenarioStep, read_scenario
from workbench.project.scenario.writer import write_scenario, write_yaml
from workbench.util.problems import BadInput
from workbench.util.text import decode_text_file
from workbench.util.yaml.tree import YamlMapping, YamlNode, YamlSequence, read_yaml


def edit_scenario(name: str, content: bytes, new: Scenario) -> bytes:
    """Return the file for `new`, which may change steps, add steps at the end, and set `slurm` and `lua`."""
    old, wanted = read_scenario(name, content), write_scenario(new)
    if wanted == write_scenario(old):
        return content
    lines = decode_text_file(content).removesuffix("\n").split("\n")
    text = "\n".join(_edited_lines(list(lines), read_yaml(name, content), old, new)) + "\n"
    if not _means(name, text, wanted):  # The file is in flow style, or it uses aliases.
        text = "".join(f"{line}\n" for line in lines if line.startswith("#")) + wanted
    return text.replace("\n", "\r\n" if b"\r\n" in content else "\n").encode()


def _means(name: str, text: str, wanted: str) -> bool:
    with suppress(BadInput):
        return write_scenario(read_scenario(name, text.encode())) == wanted
    return False


def _edited_lines(lines: list[str], root: YamlNode, old: Scenario, new: Scenario) -> list[str]:
    """Edit from the bottom up, so that the line numbers of the rest stay valid."""
    if not (isinstance(root, YamlMapping) and isinstance(items := root.values.get("steps"), YamlSequence)):
        return lines
    if not old.steps:
        return lines
    steps_line = root.key_lines["steps"]
    margin = " " * (len(first := lines[old.steps[0].line - 1]) - len(first.lstrip()))
    end = min((line - 1 for line in root.key_lines.values() if line > steps_line), default=len(lines))
    end = _before_comments(lines, end, margin)
    lines[end:end] = [line for step in new.steps[len(old.steps) :] for line in _step_lines(step, margin)]
    for node, before, after in reversed(list(zip(items.items, old.steps, new.steps, strict=False))):
        start = before.line - 1
        if before != after and isinstance(node, YamlMapping):
            lines[start:end] = _edited_step(lines[start:end], node, before, after, margin)
        end = _before_comments(lines, start, margin)
    for key in ("lua", "slurm"):
        if (value := getattr(new, key)) != getattr(old, key):
            present = [number for number, line in enumerate(lines) if line.startswith(f"{key}:")]
            steps_at = [number for number, line in enumerate(lines) if line.startswith("steps:")]
            for position in (present or steps_at)[:1]:
                lines[position : position + len(present)] = [f'{key}: "{value}"']
    return lines


def _before_comments(lines: list[str], end: int, margin: str) -> int:
    """Return the end of a step or key, without the comments and empty lines that come before the next."""
    while end and (not lines[end - 1].strip() or lines[end - 1][: len(margin) + 3].lstrip().startswith("#")):
        end -= 1
    return end


def _step_lines(step: ScenarioStep, margin: str) -> list[str]:
    first, *rest = write_yaml(step).removesuffix("\n").split("\n")
    return [f"{margin}- {first}", *(indent(line, f"{margin}  ") for line in rest)]


def _edited_step(
    lines: list[str], node: YamlMapping, before: ScenarioStep, after: ScenarioStep, margin: str
) -> list[str]:
    """Rewrite only the keys that have changed, so that comments on the others are kept."""
    written = _step_lines(after, margin)
    changed = {
        field.encode_name
        for field in fields(after)
        if getattr(before, field.name) != getattr(after, field.name)
    }
    if not lines or not lines[0].startswith(f"{margin}- run:") or "run" not in node.key_lines:
        return [*(line for line in lines if line[: len(margin) + 3].lstrip().startswith("#")), *written]
    fresh = read_yaml("step", "\n".join(written).encode())
    assert isinstance(fresh, YamlSequence) and isinstance(fresh.items[0], YamlMapping)
    kept = [
        line
        for key, block in _lines_by_key(lines, node).items()
        for line in (block[_before_comments(block, len(block), margin) :] if key in changed else block)
    ]
    added = _lines_by_key(written, fresh.items[0])
    return [*kept, *(line for key, block in added.items() if key in changed for line in block)]


def _lines_by_key(lines: list[str], node: YamlMapping) -> dict[str, list[str]]:
    starts = [line - node.line for line in node.key_lines.values()]
    bounds = zip(node.key_lines, starts, [*starts[1:], len(lines)], strict=True)
    return {key: lines[start:end] for key, start, end in bounds}
