"""Recognises a Lua error that may occur only because the generated cluster lacks the site's own names."""

import re
from collections.abc import Iterator

from workbench.trace import events as ev
from workbench.trace.model import Setup
from workbench.util.problems import Problem, RuleId

_NAMES = re.compile(r"\bPartitionName=(\S+)|\b(?:accounts|qos): \[(.*?)\]|^  (\w+): \{uid:", re.MULTILINE)
_KEY = re.compile(r"\[\s*([A-Za-z_][\w.]*)\s*\]")
_MIN_PREFIX_LENGTH = 3  # Some sites encode a property in the first letters of a name.
_FIX = "Put your slurm.conf beside the script, and add a scenario with your own users, accounts and QOS."


def generated_names(setup: Setup) -> set[str]:
    """Return the partitions, users, accounts and QOS that the workbench made up for a run."""
    texts = (setup.files.get(file, b"").decode(errors="replace") for file in setup.generated_files)
    lists = ("".join(groups) for text in texts for groups in _NAMES.findall(text))
    return {name for names in lists for name in re.findall(r"[\w-]+", names)}


def lookup_of_generated_name(failure: ev.LuaFailure, code: str, names: set[str]) -> Problem | None:
    """Return a finding if `code`, which gave the nil behind an error, uses such a name as a table's key."""
    if failure.place is None:
        return None
    for key in _string_keys(failure, code):
        for name in sorted(names):
            if name == key or (len(key) >= _MIN_PREFIX_LENGTH and name.startswith(key)):
                message = f"It looked up `{key}` in a table, but the workbench made up the name `{name}`."
                return Problem(RuleId.NOT_MODELLED, message, failure.place.file, failure.place.line, _FIX)
    return None


def _string_keys(failure: ev.LuaFailure, code: str) -> Iterator[str]:
    """Yield the strings that keys such as `[name]` or `[job.partition]` had at the time of the error."""
    variables = next((frame.locals for frame in failure.frames if frame.place == failure.place), ())
    for expression in _KEY.findall(code):
        value: ev.Value | None = ev.Value("table", "", fields=variables)
        for part in expression.split("."):
            value = value and next((item for item in reversed(value.fields) if item.name == part), None)
        if value and value.type == "string":
            yield value.text.strip('"')
