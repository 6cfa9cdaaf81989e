"""Static analysis: the findings that can be detected without running the script."""

import re
from collections.abc import Mapping

from workbench.findings.context import lua_sources
from workbench.findings.lua_versions import syntax_error, syntax_fix
from workbench.findings.rule import NO_RULES, RuleSet, check_source
from workbench.findings.rules.common import COMMON_RULES
from workbench.findings.source.reader import analyse_script
from workbench.slurm.declarations import PluginDeclaration
from workbench.trace.model import LuaVersion
from workbench.util.problems import Problem, RuleId


def lint(
    file: str,
    source: bytes,
    declaration: PluginDeclaration,
    lua: LuaVersion = "5.4",
    files: Mapping[str, bytes] | None = None,
    rules: RuleSet = NO_RULES,
) -> list[Problem]:
    """Check one script. `files` has the modules that it may load, and `rules` its plugin kind's own rules."""
    if error := syntax_error(source, lua):
        return [_syntax_problem(file, source, declaration, lua, error)]
    script = analyse_script(file, dict(lua_sources(file, {**(files or {}), file: source})), declaration, lua)
    return check_source(
        script, (*COMMON_RULES.source, *COMMON_RULES.lint_only, *rules.source, *rules.lint_only)
    )


def _syntax_problem(
    file: str, source: bytes, declaration: PluginDeclaration, lua: LuaVersion, error: str
) -> Problem:
    place = re.match(r"script:(\d+): ", error)
    message = f"{declaration.title} would not load this script, because Lua {lua} cannot compile it: "
    message += f"{error[place.end() if place else 0 :]}."
    return Problem(RuleId.LUA_ERROR, message, file, int(place[1]) if place else 1, syntax_fix(source, lua))
