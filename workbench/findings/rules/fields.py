"""Rules for fields of hook arguments that do not exist, cannot be set, or cannot be iterated over."""

from collections import defaultdict
from collections.abc import Iterator

from workbench.findings.rule import join_sentences
from workbench.findings.rules.hooks import parameter_mismatch
from workbench.findings.source import syntax
from workbench.findings.source.facts import ScriptFacts, SourceSite, TableAccess
from workbench.findings.source.values import AbstractValue, member_value
from workbench.slurm.releases import availability
from workbench.util.problems import Problem, RuleId
from workbench.util.text import closest_match, join_truncated

_OTHER_RELEASE_FIX = "Do not rely on this field, or select the release that your site runs."


def _is_environment(base: AbstractValue) -> bool:
    return base.path in ("env", "environment") or base.path.endswith(".environment")


def is_unknown_field(base: AbstractValue, key: object) -> bool:
    field = base.field
    if field is None or not isinstance(key, str) or field.shape not in ("record", "list"):
        return False
    return field.shape == "list" or all(child.name != key for child in field.fields)


def _availability(base: AbstractValue, name: str) -> str:
    """Return a sentence about the releases that have a field of this record, or "" if none has it."""
    return availability(base.record, name)


def unknown_field(base: AbstractValue, name: str) -> Problem:
    assert base.field
    names = [child.name for child in base.field.fields]
    message = f"`{base.path}` has no field `{name}`, so its value is nil."
    if releases := _availability(base, name):
        message, fix = f"{message} {releases}", _OTHER_RELEASE_FIX
    elif base.field.shape == "list":
        fix = f"`{base.path}` is a list, so iterate over it with `ipairs({base.path})`."
    else:
        suggestion = closest_match(name, names) or next(
            (known for known in names if name in known.split("_")), None
        )
        fix = f"Did you mean `{suggestion}`?" if suggestion else f"Its fields are {join_truncated(names)}."
        hints = (
            child.unset_hint for child in base.field.fields if child.name == suggestion and not child.unset
        )
        fix = join_sentences(fix, *hints)
    return Problem(RuleId.UNKNOWN_NAME, message, fix=fix, subject=f"{base.path}.{name}")


def _has_fallback(access: TableAccess) -> bool:
    """Return whether the read has an alternative for another release: `job.user_name or job.username`."""
    parent, field = access.site.node.parent, access.base.field
    if not (parent and field and parent.type == "binary_expression"):
        return False
    if _availability(access.base, str(access.key)) and syntax.child_field(parent, "operator").type == "or":
        return True
    suggestion = closest_match(str(access.key), (child.name for child in field.fields))
    return bool(
        suggestion
        and syntax.child_field(parent, "operator").type == "or"
        and syntax.mentions(parent, suggestion)
    )


def _reads_by_site(script: ScriptFacts) -> dict[tuple[SourceSite, object], list[TableAccess]]:
    reads: dict[tuple[SourceSite, object], list[TableAccess]] = defaultdict(list)
    for access in script.accesses:
        if access.written is None and not access.base.library:
            reads[access.site, access.key].append(access)
    return reads


def _is_set_by_script(script: ScriptFacts, read: TableAccess) -> bool:
    return any(
        access.written and (access.key, access.base.path) == (read.key, read.base.path)
        for access in script.accesses
    )


def unknown_fields(script: ScriptFacts) -> Iterator[Problem]:
    for reads in _reads_by_site(script).values():
        # A helper may receive several kinds of table, and only some of them may have the field.
        if all(is_unknown_field(read.base, read.key) for read in reads):
            read = reads[0]
            if not (
                parameter_mismatch(script, read.hook)
                or _is_set_by_script(script, read)
                or _has_fallback(read)
            ):
                yield read.site.locate(unknown_field(read.base, str(read.key)))


def dropped_write(base: AbstractValue, name: str) -> Problem | None:
    """Return the finding for setting this field, or None if Slurm accepts the change."""
    field = base.field
    if field is None or field.shape == "value":
        return None
    target = member_value(base, name if field.shape != "list" else None).field
    if target and (target.writable or (field.shape == "list" and any(f.writable for f in target.fields))):
        return None
    subject = f"{base.path}.{name}"
    target_text = f"`{subject}`" if name else f"an entry of `{base.path}`"
    if _is_environment(base):
        message = f"Setting {target_text} has no effect on the task's environment."
        fix = "Set the variable in a `TaskProlog` script, or write the value to a file."
        return Problem(RuleId.ENV_MISUSE, message, fix=fix, subject=subject)
    writable = [child.name for child in field.fields if child.writable]
    suggestion = None if target else closest_match(name, writable)
    if suggestion:
        fix = f"Did you mean `{suggestion}`?"
    elif writable:
        fix = f"The writable fields of `{base.path}` are {join_truncated(writable)}."
    else:
        fix = f"Store the value elsewhere. `{base.path}` is read-only here, and each call gets a new copy."
    message = f"Slurm ignores changes to {target_text}, so this assignment is lost."
    if not target and (releases := _availability(base, name)):
        message, fix = f"{message} {releases}", _OTHER_RELEASE_FIX
    return Problem(RuleId.WRITE_DROPPED, message, fix=fix, subject=subject)


def _is_used_later(script: ScriptFacts, position: int) -> bool:
    """Return whether the call reads the written value again. A plain table keeps it until the call ends."""
    write = script.accesses[position]
    assert write.base.field
    if write.base.field.proxy:
        return False
    later = (
        access for access in script.accesses[position:] if access.hook == write.hook and not access.written
    )
    calls = (call for call in script.calls if call.hook == write.hook and call.accesses_before > position)
    return any(
        access.base.path == write.base.path and (None in (access.key, write.key) or access.key == write.key)
        for access in later
    ) or any(arg.path and write.base.path.startswith(arg.path) for call in calls for arg in call.args)


def dropped_writes(script: ScriptFacts) -> Iterator[Problem]:
    problems_by_site: dict[SourceSite, list[Problem | None]] = defaultdict(list)
    for position, access in enumerate(script.accesses):
        if access.written and not access.base.library:
            field = access.base.field
            is_unknown_key = access.key is None and field and any(child.writable for child in field.fields)
            found = None if is_unknown_key else dropped_write(access.base, str(access.key or ""))
            is_intended = found and (
                parameter_mismatch(script, access.hook) or _is_used_later(script, position)
            )
            problems_by_site[access.site].append(None if is_intended else found)
    for site, findings in problems_by_site.items():
        # An assignment in a helper is not a mistake if it works for at least one hook.
        if findings[0] and all(findings):
            yield site.locate(findings[0])


def proxy_iteration(base: AbstractValue) -> Problem:
    message = (
        f"Iterating over `{base.path}` gives no fields, "
        "because it is an empty proxy table that fetches each field by name."
    )
    rule = RuleId.ENV_MISUSE if _is_environment(base) else RuleId.PROXY_LISTED
    fix = f"Read each field that you need by name, for example `{base.path}.NAME`."
    return Problem(rule, message, fix=fix, subject=base.path)


def proxy_iterations(script: ScriptFacts) -> Iterator[Problem]:
    tables_by_site: dict[SourceSite, list[AbstractValue]] = defaultdict(list)
    for call in script.calls:
        if call.name in ("pairs", "ipairs", "next", "slurm.to_json", "slurm.to_yaml") and call.args:
            tables_by_site[call.site].append(call.args[0])
    for site, tables in tables_by_site.items():
        proxies = [table for table in tables if table.field and table.field.proxy]
        # A general-purpose helper that also receives ordinary tables is not a mistake.
        if len(proxies) == len(tables):
            yield site.locate(proxy_iteration(proxies[0]))
