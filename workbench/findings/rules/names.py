"""Rules for Slurm and Lua names that do not exist, or do not exist in this plugin kind or Lua version."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from workbench.findings.lua_versions import BUILD_DEPENDENT_NAMES, LIBRARIES, LUA_VERSIONS, library_names
from workbench.findings.rule import join_sentences
from workbench.findings.rules.failures import USER_MESSAGE_FIX
from workbench.findings.slurm_names import slurm_fields
from workbench.findings.source import syntax
from workbench.findings.source.facts import Operation, ScriptFacts, TableAccess
from workbench.slurm.releases import availability, slurm_table_of
from workbench.util.problems import Problem, RuleId
from workbench.util.text import STRICT_CUTOFF, closest_match

_WORDS_FOR_NIL = ("nil", "null", "none", "undefined")
_SLURM_GLOBALS = ("slurm", "slurm_backtrace_on_error")
LUA_REPLACEMENTS = {
    "unpack": "`(table.unpack or unpack)`",
    "table.unpack": "`(table.unpack or unpack)`",
    "loadstring": "`(loadstring or load)`",
    "table.getn": "the `#` operator",
    "table.pack": '`{n = select("#", ...), ...}`',
    "string.gfind": "`string.gmatch`",
    "math.mod": "`math.fmod`",
    "math.tointeger": "`math.floor`",
}


def _library_reads(script: ScriptFacts, owners: tuple[str, ...]) -> Iterator[tuple[str, TableAccess]]:
    """Yield the full name and the access for each read from these tables of a name the script never sets."""
    assigned = {(access.base.library, access.key) for access in script.accesses if access.written}
    for access in script.accesses:
        owner = access.base.library
        if owner in owners and (owner, access.key) not in assigned:
            yield f"{owner}.{access.key}".removeprefix("_G."), access


def unknown_slurm_name(script: ScriptFacts, name: str) -> Problem | None:
    """Return the finding for `slurm.NAME`, or None if the name exists or the script tests for it."""
    known = slurm_fields(script.declaration)
    declaration = script.declaration
    releases = availability(slurm_table_of(declaration.kind, name), name)
    is_tested = f"slurm.{name}" in script.tested_names
    if name in known or (is_tested and (releases or not _is_typo(name, list(known)))):
        return None
    # Some plugin kinds have their own `slurm` table, which lacks the name in every release.
    releases = releases if name in declaration.release.missing_slurm_names(declaration.kind) else ""
    owner = f"Slurm {declaration.release}" if releases else declaration.title
    message = join_sentences(f"`slurm.{name}` does not exist in {owner}, so its value is nil.", releases)
    returns = [
        fact for fact in script.returns if fact.values[:1] and fact.values[0].library == f"slurm.{name}"
    ]
    if returns:
        hook = script.hook(returns[0].hook)
        message = join_sentences(
            message, f"{hook.name} returns it, and nil is not a number.", hook.on_non_numeric
        )
    suggestion = closest_match(name, known)
    fix = (
        f"Did you mean `slurm.{suggestion}`?"
        if suggestion
        else "Use a constant or function that exists in this plugin's `slurm` table."
    )
    if releases:
        fallback = f"Add a fallback, as in `slurm.{name} or slurm.ERROR`" if returns else "Test for it first"
        fix = f"{fallback}, or select the release that your site runs."
        fix = USER_MESSAGE_FIX if name == "log_user" else fix
    return Problem(RuleId.UNKNOWN_NAME, message, fix=fix, subject=f"slurm.{name}")


def _is_typo(name: str, known: list[str]) -> bool:
    """Error codes differ between releases, so a tested name is a typo only if it is very close to another."""
    return closest_match(name, known, 0.92) is not None


def unknown_slurm_names(script: ScriptFacts) -> Iterator[Problem]:
    known = slurm_fields(script.declaration)
    for _, access in _library_reads(script, ("slurm",)):
        if access.key not in known and (found := unknown_slurm_name(script, str(access.key))):
            yield access.site.locate(found)


def unknown_globals(script: ScriptFacts) -> Iterator[Problem]:
    available = library_names(script.lua)
    reads = [
        (name, access) for name, access in _library_reads(script, ("_G", *LIBRARIES)) if name not in available
    ]
    for name, access in reads:
        if name in script.tested_names or name in BUILD_DEPENDENT_NAMES or name in _SLURM_GLOBALS:
            continue
        if versions := [lua for lua in LUA_VERSIONS if name in library_names(lua)]:
            yield from _wrong_version_problems(script, name, access, versions)
        elif script.may_define_unknown_globals or name.startswith("_"):
            continue
        elif name.lower() in _WORDS_FOR_NIL:
            message = f"`{name}` is not defined. This has no effect, because it is nil, as intended."
            yield access.site.problem(RuleId.UNKNOWN_NAME, message, "Write `nil`.", "note")
        else:
            suggestion = _suggest_global(script, name)
            fix = f"Did you mean `{suggestion}`?" if suggestion else "Define it as a `local` above this line."
            yield access.site.problem(
                RuleId.UNKNOWN_NAME, f"`{name}` is not defined, so its value is nil.", fix
            )


def _suggest_global(script: ScriptFacts, name: str) -> str | None:
    if name in slurm_fields(script.declaration):
        return f"slurm.{name}"
    others = {*library_names(script.lua), *script.globals, *script.top_locals, "slurm"} - {name}
    return closest_match(name, others, STRICT_CUTOFF)


def _wrong_version_problems(
    script: ScriptFacts, name: str, access: TableAccess, versions: Sequence[str]
) -> Iterator[Problem]:
    names_by_version = [library_names(lua) for lua in LUA_VERSIONS]
    varying = frozenset.union(*names_by_version) - frozenset.intersection(*names_by_version)
    # A script that detects its Lua version is assumed to handle the differences.
    if not script.tested_names & varying and not script.mentions("_VERSION"):
        message = (
            f"`{name}` does not exist in Lua {script.lua}, so its value is nil. "
            f"It exists in Lua {' and '.join(versions)}."
        )
        replacement = f"Use {LUA_REPLACEMENTS[name]}" if name in LUA_REPLACEMENTS else "Avoid it"
        yield access.site.problem(
            RuleId.UNKNOWN_NAME, message, f"{replacement}, or select the Lua version that your Slurm uses."
        )


def unsupported_log_user(script: ScriptFacts) -> Iterator[Problem]:
    known = slurm_fields(script.declaration)
    lacks_log_user = "log_user" in script.declaration.release.missing_slurm_names(script.declaration.kind)
    if "user_msg" in known or lacks_log_user or script.mentions("user_msg"):
        return
    for call in script.calls:
        if call.name == "slurm.log_user" and not call.site.text.startswith(("pcall", "xpcall")):
            message = (
                f"`slurm.log_user` raises an error in {script.declaration.title}, "
                "because this plugin cannot send messages to the user (it has no `slurm.user_msg`)."
            )
            yield call.site.problem(RuleId.LUA_ERROR, message, USER_MESSAGE_FIX)


def execute_status_tests(script: ScriptFacts) -> Iterator[Problem]:
    """Check tests of the result of `os.execute`, which is a number in Lua 5.1 and true or nil after it."""
    uses: dict[str, list[Operation]] = defaultdict(list)
    for operation in script.operations:
        is_logged = operation.operator == "if" and syntax.operator(operation.site.node) == "or"
        is_logged = is_logged and syntax.only_affects_log(operation.site.node)
        if operation.operand.library.startswith("os.execute()") and not is_logged:
            uses[operation.operand.library].append(operation)
    fix = "Accept both forms: `status == true or status == 0`."
    tested = {operation.operand.library for operation in script.operations if operation.operator == "=="}
    for status, operations in uses.items():
        if script.lua != "5.1" and f"code of {status}" in tested:
            continue  # The script also accepts the third result, which is the exit status.
        as_number = [use for use in operations if use.other.type == "number"]
        if script.lua != "5.1" and len(as_number) == len(operations):
            message = (
                f"In Lua {script.lua}, `os.execute` returns true or nil and never a number, "
                "so this test does not show whether the command succeeded."
            )
        elif script.lua == "5.1" and not as_number:
            message = (
                "In Lua 5.1, `os.execute` returns a number, which counts as true even if the command failed."
            )
        else:
            continue
        if not script.mentions("_VERSION"):
            yield operations[0].site.problem(RuleId.LUA_VERSION, message, fix)
