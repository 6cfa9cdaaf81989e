"""Finds uses of hooks, parameters, fields and names in `slurm` that only one of the releases has."""

from collections.abc import Iterator

from workbench.findings.rules.failures import USER_MESSAGE_FIX
from workbench.findings.rules.hooks import parameter_mismatch
from workbench.findings.rules.names import unsupported_log_user
from workbench.findings.source import syntax
from workbench.findings.source.facts import ScriptFacts, SourceSite, TableAccess
from workbench.slurm.releases import Behaviour, slurm_table_of
from workbench.trace.events import Place
from workbench.upgrade.source.dependency import (
    Certainty,
    ScriptPair,
    VersionDependency,
    is_tested,
    place_of,
)

_REPLACEMENTS = {
    "shared": "Read `job_info.shared` if it is not nil, and otherwise `oversubscribe` and `exclusive`.",
    "container_type": "Read `job_info.runtime or job_info.container_type`.",
    "runtime": "Read `job_info.runtime or job_info.container_type`.",
    "job_info_to_string": "Log the fields of `job_info` that you need one by one.",
    "log_user": USER_MESSAGE_FIX,
}


def dependencies(script: ScriptPair) -> Iterator[VersionDependency]:
    yield from _required_hooks(script)
    yield from _parameters(script)
    for access in script.old.accesses:
        if access.hook and not script.new.declaration.hook_named(access.hook):
            continue  # The new release never calls this hook.
        if access.base.library == "slurm" and access.written is None:
            yield from _slurm_name(script, access)
        elif access.base.field:
            yield from _field(script, access)


def _required_hooks(script: ScriptPair) -> Iterator[VersionDependency]:
    new = script.new
    steps = {
        hook.name: step
        for hook in new.declaration.hooks
        if hook.required
        and hook.name not in new.globals
        and (step := script.upgrade.step_of_name("hook", hook.name))
    }
    if steps and new.analysed:
        yield VersionDependency(
            Place(script.file, 1),
            next(iter(steps.values())),
            "possible" if new.may_define_unknown_globals else "breaks",
            f"The script does not define {' and '.join(steps)}, which Slurm {script.upgrade.new.slurm} "
            "requires. The script does not load, and slurmctld does not start.",
            Behaviour.BURST_BUFFER_POLLS_STAGING.value.fix,
        )


def _parameters(script: ScriptPair) -> Iterator[VersionDependency]:
    for name, function in script.new.hooks.items():
        if name not in script.old.hooks:
            continue
        old, new = ([param.name for param in side.hook(name).params] for side in (script.old, script.new))
        steps = (script.upgrade.step_of_name(name, param) for param in (*old, *new))
        if not (step := next(filter(None, steps), None)):
            continue
        shorter, longer = sorted((old, new), key=len)
        are_moved = longer[: len(shorter)] != shorter
        mismatch = parameter_mismatch(script.new, name) and not parameter_mismatch(script.old, name)
        # A hook that is declared with `...` can handle both forms, so only a run can tell.
        certainty: Certainty = "breaks" if mismatch and function.parameters != ["..."] else "possible"
        if not are_moved and not mismatch:
            if len(function.parameters) <= len(shorter) and "..." not in function.parameters:
                continue
            certainty = "handled"
        elif not function.parameters:
            continue
        elif are_moved and len(new) > len(old) and _uses_first_parameter_as_word(script.old, name):
            certainty = "breaks"
        behaviour = (
            Behaviour.BURST_BUFFER_STATUS_GETS_CALLER
            if are_moved
            else Behaviour.BURST_BUFFER_HOOKS_GET_JOB_INFO
        )
        message = (
            f"{name} is declared with ({', '.join(function.parameters)}). Slurm passes ({', '.join(new)}) "
            f"instead of ({', '.join(old)})."
        )
        place = place_of(SourceSite(function.file, function.node))
        yield VersionDependency(place, step, certainty, message, behaviour.value.fix, hook=name)


def _uses_first_parameter_as_word(script: ScriptFacts, hook: str) -> bool:
    """Return whether a hook names its first argument, and does not check what kind of value that is."""
    function = script.hooks[hook]
    first, body = function.parameters[0], function.node.child_by_field_name("body")
    if body is None or first in ("...", "uid") or not syntax.mentions(body, first):
        return False
    tests_release = any(name.startswith("slurm.") for name in script.tested_names)
    return not tests_release and not any(syntax.mentions(body, check) for check in ("type", "tonumber"))


def _slurm_name(script: ScriptPair, access: TableAccess) -> Iterator[VersionDependency]:
    name, new = str(access.key), script.upgrade.new
    table = slurm_table_of(script.kind.declaration.kind, name)
    step = script.upgrade.step_of_name(table, name)
    if not step or any(other.written and other.key == name for other in script.old.accesses):
        return
    path, place = f"slurm.{name}", place_of(access.site)
    is_handled = path in script.old.tested_names
    if is_handled and name.startswith("ESLURM"):  # Only the code with which a request is rejected changes.
        return
    is_returned = any(value.library == path for fact in script.old.returns for value in fact.values[:1])
    is_called = any(call.name == path for call in script.old.calls)
    on_nil = script.old.hook(access.hook).on_non_numeric if access.hook and is_returned else ""
    fix = f"Test that `{path}` is not nil before you use it."
    if is_returned:
        fix = f"Add a fallback, as in `{path} or slurm.ERROR`."
    fix = _REPLACEMENTS.get(name, fix)
    certainty: Certainty = "handled" if is_handled else "breaks"
    if not new.release.has_name(table, name):
        message = f"`{path}` does not exist in Slurm {new.slurm}, so its value is nil."
        if is_called and not is_handled:
            message += " Calling it raises a Lua error."
        elif on_nil and not is_handled:
            message += f" The hook returns it. {on_nil}"
    elif name == "log_user":
        if not any(problem.line == place.line for problem in unsupported_log_user(script.new)):
            return
        certainty = "breaks" if is_handled else "possible"
        message = f"`{path}` exists in Slurm {new.slurm}, but calling it in this plugin raises a Lua error."
    else:
        message = f"`{path}` was nil in Slurm {script.upgrade.old.slurm}, and exists in Slurm {new.slurm}."
        if on_nil and not is_handled:
            message += " The hook returned nil here, and now returns this code, so the line takes effect."
        else:
            certainty = "optional" if is_handled else "possible"
    yield VersionDependency(place, step, certainty, message, fix, hook=access.hook)


def _field(script: ScriptPair, access: TableAccess) -> Iterator[VersionDependency]:
    record, name, new = access.base.record, str(access.key), script.upgrade.new
    if not (step := script.upgrade.step_of_name(record, name)):
        return
    path = f"{access.base.path}.{name}"
    same = (other for other in script.old.accesses if other.key == name and other.written is None)
    is_handled = any(is_tested(other.site.node) for other in same) or any(
        use.operand.path == path and (use.operator == "if" or use.other.type == "nil")
        for use in (*script.old.operations, *script.new.operations)
    )
    certainty: Certainty
    if new.release.has_name(record, name):
        certainty = "optional" if is_handled else "possible"
        message = (
            f"`{path}` did not exist in Slurm {script.upgrade.old.slurm}, and exists in Slurm {new.slurm}."
        )
    else:
        certainty = "handled" if is_handled else "breaks"
        effect = "this assignment is lost" if access.written else "its value is nil"
        message = f"`{path}` does not exist in Slurm {new.slurm}, so {effect}."
    fix = _REPLACEMENTS.get(name, f"Use `{path}` only if it is not nil.")
    yield VersionDependency(place_of(access.site), step, certainty, message, fix, name, hook=access.hook)
