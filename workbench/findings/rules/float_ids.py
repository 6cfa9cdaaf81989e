"""The rule for ids that Slurm passes as floats, and that a script writes into a command or a path."""

import re
from collections.abc import Iterator

from workbench.findings.source import syntax
from workbench.findings.source.facts import ScriptFacts, SourceSite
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
            yield from ((call.origin, arg, "command") for arg in call.args[:1])
        elif _PATH_FUNCTION.fullmatch(call.name):
            yield from ((call.origin, arg, "path") for arg in call.args if arg.type == "string")
    for access in script.accesses:
        if access.written and access.base.field and access.key in _PATH_FIELDS:
            yield access.site, access.written, "path"


def float_ids_as_text(script: ScriptFacts) -> Iterator[Problem]:
    if script.lua == "5.1":  # It writes a whole number without a fraction.
        return
    reported = set()
    for site, value, usage in _commands_and_paths(script):
        if value.float_ids and site not in reported and not _depends_on_lua_version(site):
            reported.add(site)
            path = min(value.float_ids)
            message = (
                f"Slurm passes `{path}` as a float, so in Lua {script.lua} this {usage} contains it with a "
                'fraction, such as "1000.0" instead of "1000".'
            )
            yield site.problem(RuleId.WRONG_PARAMETERS, message, f'Use `string.format("%d", {path})`.')
