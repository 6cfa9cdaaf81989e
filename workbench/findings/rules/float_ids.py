"""The rule for ids that Slurm passes as floats, and that a script uses as text."""

import re
from collections.abc import Iterator
from itertools import chain

from workbench.findings.source import syntax
from workbench.findings.source.facts import Operation, ScriptFacts, SourceSite
from workbench.findings.source.values import AbstractValue
from workbench.util.problems import Problem, RuleId

_PATH_FUNCTION = re.compile(
    r"io\.(open|lines|input|output)|os\.(remove|rename)|dofile|loadfile|lfs\.\w+"
    r"|posix\.(\w+\.)*(access|chmod|chown|dir|files|glob|link|l?stat|mkdir|open|rmdir|unlink)"
)
_PATH_FIELDS = ("work_dir", "std_in", "std_out", "std_err", "chdir", "input", "output", "error")
_VERSION_TEST = re.compile(r"_VERSION|math \. (type|tointeger)")


def _depends_on_lua_version(site: SourceSite) -> bool:
    """Return whether a line is in an `if` that may reserve it for Lua 5.1 or for an integer."""
    conditions = (node.child_by_field_name("condition") for node in syntax.ancestors(site.node))
    return any(_VERSION_TEST.search(syntax.code(condition)) for condition in conditions)


def _commands_and_paths(script: ScriptFacts) -> Iterator[tuple[SourceSite, AbstractValue, str]]:
    for call in script.calls:
        if call.name in ("os.execute", "io.popen"):
            yield from ((call.origin, arg, "this command") for arg in call.args[:1])
        elif _PATH_FUNCTION.fullmatch(call.name):
            yield from ((call.origin, arg, "this path") for arg in call.args if arg.type == "string")
    for access in script.accesses:
        if access.written and access.base.field and access.key in _PATH_FIELDS:
            yield access.site, access.written, "this path"


def _other_texts(use: Operation) -> list[str]:
    """Return the constant texts that an operation compares its operand with."""
    if use.operator == "[]" and use.other.table:
        keys = [key for key, _ in use.other.table.known_entries()]
        return [str(key) for key in keys] if all(isinstance(key, str) for key in keys) else []
    return [use.other.text] if use.operator in ("==", "~=") and use.other.text else []


def _comparisons(script: ScriptFacts) -> Iterator[tuple[SourceSite, AbstractValue, str]]:
    """Yield each comparison of an id's text with a whole number's text, or with a line of a file."""
    uses = [use for use in script.operations if use.operand.float_ids and use.operand.type == "string"]
    if any(".0" in text for use in uses for text in _other_texts(use)):
        return
    # A file that the script writes itself may have the ids in the same form.
    may_write_ids = any(call.name.endswith("write") for call in script.calls)
    as_number = {
        use.site.line for use in script.operations if use.operand.field and use.other.type == "number"
    }
    for use in uses:
        if use.site.line in as_number:
            continue  # The line accepts both forms, as in `uid == 0 or tostring(uid) == "0"`.
        is_line = use.operator in ("==", "~=") and use.other.is_from_file and not may_write_ids
        if is_line or any(map(str.isdecimal, _other_texts(use))):
            yield use.site, use.operand, "the text that this line compares"


def float_ids_as_text(script: ScriptFacts) -> Iterator[Problem]:
    if script.lua == "5.1":  # It writes a whole number without a fraction.
        return
    reported = set()
    for site, value, usage in chain(_commands_and_paths(script), _comparisons(script)):
        if value.float_ids and site not in reported and not _depends_on_lua_version(site):
            reported.add(site)
            path = min(value.float_ids)
            message = (
                f"Slurm passes `{path}` as a float, so in Lua {script.lua} {usage} contains it with a "
                'fraction, such as "1000.0" instead of "1000".'
            )
            yield site.problem(RuleId.WRONG_PARAMETERS, message, f'Use `string.format("%d", {path})`.')
