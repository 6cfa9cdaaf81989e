"""Finds the lines that can meet an entry of the table of behaviours."""

import re
from collections.abc import Iterator

from workbench.findings.lua_versions import is_in_any_library
from workbench.findings.slurm_names import slurm_fields
from workbench.findings.source import syntax
from workbench.findings.source.facts import ScriptFacts, SourceSite, TableAccess
from workbench.slurm.releases import Behaviour
from workbench.upgrade.source.dependency import (
    Certainty,
    ScriptPair,
    VersionDependency,
    enclosing,
    is_logged,
)
from workbench.upgrade.source.gres import SPELLINGS

_OPTIONAL_FIELDS = ("account", "comment", "features", "licenses", "partition", "qos", "reservation", "wckey")
# A call of one of these functions depends on the behaviour.
_CALLS = {
    Behaviour.MODIFY_MESSAGES_REACH_USER: ("slurm.log_user",),
    Behaviour.BURST_BUFFER_CHILD_IS_NEW_PROGRAM: ("print", "io.write"),
}


def dependencies(script: ScriptPair) -> Iterator[VersionDependency]:
    for behaviour in filter(script.step_of, Behaviour):
        yield from _fields(script, behaviour)
        for call in script.old.calls:
            if call.name in _CALLS.get(behaviour, ()) and behaviour.value.affects_hook(call.hook):
                lead = f"This line calls `{call.name}`."
                yield from script.on_behaviour(behaviour, call.site, "possible", lead, hook=call.hook)
    yield from _kept_variables(script)
    if not (script.new.mentions("pcall") or script.new.mentions("xpcall")):
        yield from _calls_of_nil(script)
        yield from _concatenations_of_nil(script)


def _fields(script: ScriptPair, behaviour: Behaviour) -> Iterator[VersionDependency]:
    change = behaviour.value
    for access in (*script.old.accesses, *script.new.accesses):
        is_shared_record = access.base.library.startswith("slurm.jobs")
        if (
            change.affects_field(access.base.record, access.key)
            and (not access.written or behaviour in SPELLINGS)
            and (access.base.field or is_shared_record)
            and change.affects_hook(access.hook)
        ):
            name = str(access.key)
            lead = f"This line {'sets' if access.written else 'reads'} `{access.site.text}`."
            certainty: Certainty = "breaks" if _always_breaks(script, behaviour, access) else "possible"
            yield from script.on_behaviour(behaviour, access.site, certainty, lead, name, access.hook)


def _always_breaks(script: ScriptPair, behaviour: Behaviour, access: TableAccess) -> bool:
    """Return whether the value is useless or dangerous afterwards, and the script has no alternative."""
    if access.written or not script.upgrade.new.release.has(behaviour):
        return False
    keys = {other.key for other in script.old.accesses}
    match behaviour:
        case Behaviour.ASSOC_QOS_CRASHES_WITHOUT_ASSOCIATION:
            return keys.isdisjoint(("default_qos", "default_account"))
        case Behaviour.ENVIRONMENT_LACKS_JOB_NAME:
            return "name" not in keys and not is_logged(access.site.node)
        case Behaviour.CLI_FILTER_IDS_ARE_NOBODY:
            return not script.old.mentions("99") and not is_logged(access.site.node)
    return False


def _kept_variables(script: ScriptPair) -> Iterator[VersionDependency]:
    """Find the variables that a hook sets for later calls. A cache is refilled, but a counter is not."""
    behaviour, old = Behaviour.RECONFIGURE_RESTARTS_CONTROLLER, script.old
    is_stored = any(call.name in ("io.open", "io.popen", "io.lines") for call in old.calls)
    is_lost = script.upgrade.new.release.has(behaviour) and not is_stored
    for site in script.kept_variables:
        certainty: Certainty = "breaks" if is_lost and _is_limited_counter(script, site) else "possible"
        lead = f"This line keeps `{site.text}` for later calls."
        yield from script.on_behaviour(behaviour, site, certainty, lead)


def _is_limited_counter(script: ScriptPair, site: SourceSite) -> bool:
    """Return whether a line adds to a variable that the script compares with a limit."""
    name = re.split(r"[.\[]", syntax.text(site.node))[0]
    statement = [site.node, *enclosing(site.node)][-1]
    value = syntax.named_children(statement)[-1]
    if (
        statement.type != "assignment_statement"
        or "+" not in syntax.text(value)
        or not syntax.mentions(value, name)
    ):
        return False
    return any(
        other.node.type == "binary_expression"
        and syntax.child_field(other.node, "operator").type in ("<", ">", "<=", ">=")
        and syntax.mentions(other.node, name)
        for other in script.sites
    )


def _calls_of_nil(script: ScriptPair) -> Iterator[VersionDependency]:
    """Find calls of functions that exist in neither release. The error is the same, but not its effect."""
    new = script.new
    for call in new.calls:
        if call.hook and _is_undefined(script.old, call.name) and _is_undefined(new, call.name):
            lead = f"`{call.name}` does not exist, so calling it raises a Lua error."
            behaviour = Behaviour.LUA_ERROR_REJECTS_REQUEST
            yield from script.on_behaviour(behaviour, call.site, "breaks", lead, hook=call.hook)


def _concatenations_of_nil(script: ScriptPair) -> Iterator[VersionDependency]:
    """Find the optional fields that the script joins to a string, and never tests or sets."""
    new = script.new
    checked = {use.operand.path for use in new.operations if use.operator != ".."}
    checked |= {f"{access.base.path}.{access.key}" for access in new.accesses if access.written}
    checked |= {value.path for call in new.calls if call.name in ("type", "tostring") for value in call.args}
    for use in new.operations:
        record, _, name = use.operand.path.partition(".")
        if record == "job_desc" and name in _OPTIONAL_FIELDS and use.operand.path not in checked:
            lead = f"`{use.operand.path}` can be nil, and then this line raises a Lua error."
            yield from script.on_behaviour(
                Behaviour.LUA_ERROR_REJECTS_REQUEST, use.site, "breaks", lead, hook=use.hook
            )


def _is_undefined(script: ScriptFacts, function: str) -> bool:
    owner, _, name = function.rpartition(".")
    if not name or function in script.tested_names or script.may_define_unknown_globals:
        return False
    if any(access.written and access.key == name for access in script.accesses):
        return False
    if owner == "slurm":
        return name not in slurm_fields(script.declaration)
    return not owner and not is_in_any_library(name)
