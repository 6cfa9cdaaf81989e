"""Fields of the hooks' arguments: those that do not exist, cannot be set, or cannot be listed."""

from collections import defaultdict
from collections.abc import Iterator

from workbench.findings.rules.hooks import parameter_mismatch
from workbench.findings.source import syntax
from workbench.findings.source.facts import ScriptFacts, SourceSite, TableAccess
from workbench.findings.source.values import AbstractValue, member_value
from workbench.util.problems import Problem, RuleId
from workbench.util.text import closest_match, join_truncated


def _is_environment(base: AbstractValue) -> bool:
    return base.path in ("env", "environment") or base.path.endswith(".environment")


def lacks_field(base: AbstractValue, key: object) -> bool:
    field = base.field
    if field is None or not isinstance(key, str) or field.shape not in ("record", "list"):
        return False
    return field.shape == "list" or all(child.name != key for child in field.fields)


def unknown_field(base: AbstractValue, name: str) -> Problem:
    assert base.field
    names = [child.name for child in base.field.fields]
    message = f"`{base.path}` has no field `{name}`, so it reads as nil."
    if base.field.shape == "list":
        fix = f"It is a list, by position: go through it with `ipairs({base.path})`."
    else:
        meant = closest_match(name, names) or next(
            (known for known in names if name in known.split("_")), None
        )
        fix = f"Did you mean `{meant}`?" if meant else f"Its fields are {join_truncated(names)}."
    return Problem(RuleId.UNKNOWN_NAME, message, fix=fix, subject=f"{base.path}.{name}")


def _has_fallback(access: TableAccess) -> bool:
    """As in `job.user_name or job.username`, for another release of Slurm."""
    parent, field = access.site.node.parent, access.base.field
    if not (parent and field and parent.type == "binary_expression"):
        return False
    meant = closest_match(str(access.key), (child.name for child in field.fields))
    return bool(
        meant and syntax.child_field(parent, "operator").type == "or" and syntax.mentions(parent, meant)
    )


def _reads_by_site(script: ScriptFacts) -> dict[tuple[SourceSite, object], list[TableAccess]]:
    reads: dict[tuple[SourceSite, object], list[TableAccess]] = defaultdict(list)
    for access in script.accesses:
        if access.written is None and not access.base.library:
            reads[access.site, access.key].append(access)
    return reads


def _is_own_field(script: ScriptFacts, read: TableAccess) -> bool:
    return any(
        access.written and (access.key, access.base.path) == (read.key, read.base.path)
        for access in script.accesses
    )


def unknown_fields(script: ScriptFacts) -> Iterator[Problem]:
    for reads in _reads_by_site(script).values():
        # A helper may serve several kinds of table, of which only some have the field.
        if all(lacks_field(read.base, read.key) for read in reads):
            read = reads[0]
            if not (
                parameter_mismatch(script, read.hook) or _is_own_field(script, read) or _has_fallback(read)
            ):
                yield read.site.locate(unknown_field(read.base, str(read.key)))


def dropped_write(base: AbstractValue, name: str) -> Problem | None:
    field = base.field
    if field is None or field.shape == "value":
        return None
    target = member_value(base, name if field.shape != "list" else None).field
    if target and (target.writable or (field.shape == "list" and any(f.writable for f in target.fields))):
        return None
    subject = f"{base.path}.{name}"
    path = subject if name else f"an entry of {base.path}"
    if _is_environment(base):
        message = f"Setting `{path}` does nothing: the task's environment stays as it is."
        fix = "Set the variable in a `TaskProlog` script, or leave the value in a file."
        return Problem(RuleId.ENV_MISUSE, message, fix=fix, subject=subject)
    writable = [child.name for child in field.fields if child.writable]
    meant = None if target else closest_match(name, writable)
    if meant:
        fix = f"Did you mean `{meant}`?"
    elif writable:
        fix = f"Of `{base.path}`, Slurm takes back {join_truncated(writable)}."
    else:
        fix = (
            "Each call gets new arguments, and this hook can change none of this one. "
            "Keep the value elsewhere."
        )
    message = f"Slurm does not take `{path}` back, so this write is lost."
    return Problem(RuleId.WRITE_DROPPED, message, fix=fix, subject=subject)


def _is_used_later(script: ScriptFacts, position: int) -> bool:
    """A plain table keeps a write for the rest of the call, and a script may want no more than that."""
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
    verdicts: dict[SourceSite, list[Problem | None]] = defaultdict(list)
    for position, access in enumerate(script.accesses):
        if access.written and not access.base.library:
            field = access.base.field
            is_unknown_key = access.key is None and field and any(child.writable for child in field.fields)
            found = None if is_unknown_key else dropped_write(access.base, str(access.key or ""))
            excused = found and (parameter_mismatch(script, access.hook) or _is_used_later(script, position))
            verdicts[access.site].append(None if excused else found)
    for site, findings in verdicts.items():
        # A helper's write is wanted if any hook can make it.
        if findings[0] and all(findings):
            yield site.locate(findings[0])


def proxy_iteration(base: AbstractValue) -> Problem:
    message = (
        f"`{base.path}` is an empty table that looks each name up when asked, so listing it yields nothing."
    )
    rule = RuleId.ENV_MISUSE if _is_environment(base) else RuleId.PROXY_LISTED
    fix = f"Read the names that you need one by one, as in `{base.path}.NAME`."
    return Problem(rule, message, fix=fix, subject=base.path)


def proxy_iterations(script: ScriptFacts) -> Iterator[Problem]:
    listings: dict[SourceSite, list[AbstractValue]] = defaultdict(list)
    for call in script.calls:
        if call.name in ("pairs", "ipairs", "next", "slurm.to_json", "slurm.to_yaml") and call.args:
            listings[call.site].append(call.args[0])
    for site, tables in listings.items():
        proxies = [table for table in tables if table.field and table.field.proxy]
        # A general dump of any table loses nothing by meeting a proxy among others.
        if len(proxies) == len(tables):
            yield site.locate(proxy_iteration(proxies[0]))
