"""Lists and describes the keys and values of slurm.conf."""

import re
from functools import cache

from workbench.authoring.config_help.suggestion import Suggestion, value_suggestions
from workbench.project.conf import conf_keys
from workbench.slurm.declarations import Field
from workbench.slurm.tables import slurm_table

_LINE_KEYS = ("NodeName", "PartitionName", "NodeSet", "DownNodes")


def conf_suggestions(before: str) -> list[Suggestion]:
    """Return what may follow the text `before`, which ends where the word at the cursor begins."""
    line = _last_line(before)
    line_type = _line_type(line)
    if "#" in line:
        return []
    if assignment := re.search(r"(\w+)=\S*$", line):
        return value_suggestions(*_entry(line_type, assignment[1])[0].split())
    if line_type:
        used = re.findall(r"(\w+)=", line.lower())
        keys = [key for name, key in _keys(line_type).items() if name not in used]
    else:
        keys = [] if line.strip() else [*dict.fromkeys([*_LINE_KEYS, *_keys("").values()])]
    fields = [_field(line_type, key) for key in keys]
    return [Suggestion(field, "=") for field in sorted(fields, key=lambda field: bool(field.type))]


def describe_conf_key(before: str, word: str) -> Field | None:
    line = _last_line(before)
    if "#" in line or re.search(r"=\S*$", line):
        return None
    line_type = _line_type(line) or _line_type(f"{line}{word}=")
    key = _keys(line_type).get(word.lower())
    return _field(line_type, key) if key else None


def _last_line(text: str) -> str:
    return re.sub(r"\\\n", " ", text).rpartition("\n")[2]


def _line_type(line: str) -> str:
    """Return "nodename" or "partitionname" for such a line, and "" for any other."""
    first, separator, _ = line.partition("=")
    key = first.strip().lower()
    return key if separator and key in conf_keys.KEYS_BY_LINE_TYPE else ""


def _keys(line_type: str) -> dict[str, str]:
    if line_type:
        return conf_keys.KEYS_BY_LINE_TYPE[line_type][0]
    return {key.lower(): key for key in _LINE_KEYS} | conf_keys.known_keys()


def _field(line_type: str, key: str) -> Field:
    """Describe a key. The field's type is empty unless the key has no effect in the workbench."""
    name, doc = key.lower(), _entry(line_type, key)[1]
    unmodelled = conf_keys.KEYS_BY_LINE_TYPE[line_type][1] if line_type else conf_keys.UNMODELLED
    if name in unmodelled:
        return Field(key, "not simulated", f"{doc} In the workbench, {unmodelled[name]}.".strip())
    if line_type or key in _LINE_KEYS or name in conf_keys.MODELLED | conf_keys.PATH_KEYS:
        return Field(key, "", doc)
    return Field(key, "ignored", f"{doc} The workbench does not use this key.".strip())


def _entry(line_type: str, key: str) -> tuple[str, str]:
    """Return a key's usual values, separated by spaces, and its description."""
    name = key.lower()
    return _entries().get(f"{line_type}.{name}") or _entries().get(name, ("", ""))


@cache
def _entries() -> dict[str, tuple[str, str]]:
    return {row[0].lower(): (row[1].strip("-"), row[2]) for row in slurm_table("conf-key-help")}
