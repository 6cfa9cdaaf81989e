"""Names of Slurm's and of Lua's that do not exist, or not in this plugin kind or Lua version."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from workbench.findings.lua_versions import BUILD_DEPENDENT_NAMES, LIBRARIES, LUA_VERSIONS, library_names
from workbench.findings.rule import join_sentences
from workbench.findings.rules.failures import USER_MESSAGE_FIX
from workbench.findings.slurm_names import slurm_fields
from workbench.findings.source.facts import Operation, ScriptFacts, TableAccess
from workbench.util.problems import Problem, RuleId
from workbench.util.text import STRICT_CUTOFF, closest_match

_SLURMS_GLOBALS = ("slurm", "slurm_backtrace_on_error")
_REPLACEMENTS = {
    "unpack": "`(table.unpack or unpack)`",
    "table.unpack": "`(table.unpack or unpack)`",
    "loadstring": "`(loadstring or load)`",
    "table.getn": "the `#` operator",
    "table.pack": '`{n = select("#", ...), ...}`',
    "string.gfind": "`string.gmatch`",
    "math.mod": "`math.fmod`",
    "math.tointeger": "`math.floor`",
}


def _foreign_reads(script: ScriptFacts, owners: tuple[str, ...]) -> Iterator[tuple[str, TableAccess]]:
    """Reads from these tables of names that the script never sets there, each with its whole name."""
    own = {(access.base.library, access.key) for access in script.accesses if access.written}
    for access in script.accesses:
        owner = access.base.library
        if owner in owners and (owner, access.key) not in own:
            yield f"{owner}.{access.key}".removeprefix("_G."), access


def unknown_slurm_name(script: ScriptFacts, name: str) -> Problem | None:
    """The problem, unless the name exists or the script asks whether it does."""
    known = slurm_fields(script.declaration)
    if name in known or (f"slurm.{name}" in script.tested_names and not _is_slip(name, list(known))):
        return None
    message = f"{script.declaration.title} has no `slurm.{name}`, so it reads as nil."
    returns = [
        fact for fact in script.returns if fact.values[:1] and fact.values[0].library == f"slurm.{name}"
    ]
    if returns:
        hook = script.hook(returns[0].hook)
        message = join_sentences(
            message, f"{hook.name} returns it, and nil is not a number.", hook.on_non_numeric
        )
    meant = closest_match(name, known)
    fix = f"Did you mean `slurm.{meant}`?" if meant else "Use a name that this plugin has."
    return Problem(RuleId.UNKNOWN_NAME, message, fix=fix, subject=f"slurm.{name}")


def _is_slip(name: str, known: list[str]) -> bool:
    """Codes come and go with releases, so a tested one is only a slip if it is nearly another."""
    return closest_match(name, known, 0.92) is not None


def unknown_slurm_names(script: ScriptFacts) -> Iterator[Problem]:
    known = slurm_fields(script.declaration)
    for _, access in _foreign_reads(script, ("slurm",)):
        if access.key not in known and (found := unknown_slurm_name(script, str(access.key))):
            yield access.site.locate(found)


def unknown_globals(script: ScriptFacts) -> Iterator[Problem]:
    here = library_names(script.lua)
    reads = [
        (name, access) for name, access in _foreign_reads(script, ("_G", *LIBRARIES)) if name not in here
    ]
    for name, access in reads:
        if name in script.tested_names or name in BUILD_DEPENDENT_NAMES or name in _SLURMS_GLOBALS:
            continue
        if having := [lua for lua in LUA_VERSIONS if name in library_names(lua)]:
            yield from _of_another_lua(script, name, access, having)
        elif not script.may_define_unknown_globals and not name.startswith("_"):
            meant = _meant(script, name)
            fix = f"Did you mean `{meant}`?" if meant else "Define it first, as a `local` above this line."
            yield access.site.problem(
                RuleId.UNKNOWN_NAME, f"Nothing defines `{name}`, so it reads as nil.", fix
            )


def _meant(script: ScriptFacts, name: str) -> str | None:
    if name in slurm_fields(script.declaration):
        return f"slurm.{name}"
    others = {*library_names(script.lua), *script.globals, *script.top_locals, "slurm"} - {name}
    return closest_match(name, others, STRICT_CUTOFF)


def _of_another_lua(
    script: ScriptFacts, name: str, access: TableAccess, having: Sequence[str]
) -> Iterator[Problem]:
    varying = frozenset.union(*map(library_names, LUA_VERSIONS)) - frozenset.intersection(
        *map(library_names, LUA_VERSIONS)
    )
    # A script that asks which Lua it has is taken to know what it does.
    if not script.tested_names & varying and not script.mentions("_VERSION"):
        message = (
            f"Lua {script.lua} has no `{name}`, so it reads as nil. It belongs to Lua {' and '.join(having)}."
        )
        instead = f"Use {_REPLACEMENTS[name]}" if name in _REPLACEMENTS else "Do without it"
        yield access.site.problem(
            RuleId.UNKNOWN_NAME, message, f"{instead}, or choose the Lua that your Slurm links."
        )


def unsupported_log_user(script: ScriptFacts) -> Iterator[Problem]:
    if "user_msg" in slurm_fields(script.declaration) or script.mentions("user_msg"):
        return
    for call in script.calls:
        if call.name == "slurm.log_user" and not call.site.text.startswith(("pcall", "xpcall")):
            message = (
                f"`slurm.log_user` raises an error in {script.declaration.title}, "
                "which has no `slurm.user_msg`."
            )
            yield call.site.problem(RuleId.LUA_ERROR, message, USER_MESSAGE_FIX)


def execute_status_tests(script: ScriptFacts) -> Iterator[Problem]:
    """The first result of `os.execute` is a number in Lua 5.1, and true or nil since."""
    uses: dict[str, list[Operation]] = defaultdict(list)
    for operation in script.operations:
        if operation.operand.library.startswith("os.execute()"):
            uses[operation.operand.library].append(operation)
    fix = "Accept both forms: `status == true or status == 0`."
    for operations in uses.values():
        as_number = [use for use in operations if use.other.type == "number"]
        if script.lua != "5.1" and len(as_number) == len(operations):
            message = (
                f"In Lua {script.lua} `os.execute` gives true or nil, never a number, "
                "so this test is constant."
            )
        elif script.lua == "5.1" and not as_number:
            message = "In Lua 5.1 `os.execute` gives a number, which is true even if the command failed."
        else:
            continue
        if not script.mentions("_VERSION"):
            yield operations[0].site.problem(RuleId.LUA_VERSION, message, fix)
