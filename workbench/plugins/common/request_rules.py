"""Static analysis rules about job fields, shared by job_submit, cli_filter and jobcomp scripts."""

import re
from collections.abc import Iterator
from itertools import product

from workbench.findings.source import syntax
from workbench.findings.source.facts import ScriptFacts, SourceSite
from workbench.findings.source.values import AbstractValue, canonical_path
from workbench.slurm.releases import Behaviour
from workbench.util.problems import Problem, RuleId

_GRES_FIELD = re.compile(r"\.(gres|tres_per_(job|node|socket|task)|cpus_per_tres|mem_per_tres)$")
# In this pattern, SEPARATOR stands for the character after "gres" in a prefix.
_HANDLES_PREFIX = r"gres(SEPARATOR|\)?\[|\.[?*\"'g]|%[pW])|SEPARATORgpu"
_SKIPS_TO_SLASH = r"|\[\^[^\]]*/|\.[*+-]/"
_SEARCH_FUNCTIONS = ("string.match", "string.find", "string.gmatch", "string.gsub")
# Matches a Lua pattern that expects a GRES name at the very start.
_EXPECTS_NO_PREFIX = r"\^\(?(?!gres|cpu|none|license)[a-z]{2}"
_SPLIT_PATTERN = re.compile(r"\^?\(?\[\^[^\]]*[:,]|[:,]$")
_GPU_PARTITION = re.compile(rb"""(partitions?|qos|queue|features?)\W*=\W*["']gpu["']""", re.IGNORECASE)
_REMEMBERS_ON_PURPOSE = re.compile(r"(^|_)(last|prev)", re.IGNORECASE)
_OPERATORS_THAT_FAIL_ON_NIL = ("..", "#", "+", "-", "*", "/", "//", "%", "^", "<", ">", "<=", ">=")


def _gres_source(value: AbstractValue) -> str:
    paths = (taint.path for taint in sorted(value.taints) if not taint.start_removed)
    return next(filter(_GRES_FIELD.search, paths), "")


def _uses_without_prefix(
    script: ScriptFacts, code: bytes, wrong_prefix: str
) -> Iterator[tuple[SourceSite, tuple[str, str]]]:
    """Yield each such use, with the path of the field and the text that the script looks for in it."""
    is_wrong = re.compile(f"{_EXPECTS_NO_PREFIX}|.*{wrong_prefix}").match
    searches = [
        call
        for call in script.calls
        if call.args[1:] and (call.name in _SEARCH_FUNCTIONS or "split" in call.name)
    ]
    # The script splits the text and compares the parts with "gpu", but never searches a part for "gpu".
    compares_parts = re.search(rb"""["']gpu["']""", _GPU_PARTITION.sub(b"", code)) and not any(
        re.match(r"\(?gpu", call.args[1].text or "") for call in searches
    )
    # In `text:match("^gpu") or text:match("gpu:")`, the second search finds what the first one misses.
    with_alternative = {
        call.site.node.parent
        for call in searches
        if syntax.operator(call.site.node.parent) == "or" and (call.args[1].text or "").startswith("gpu")
    }
    for call in searches:
        if (path := _gres_source(call.args[0])) and with_alternative.isdisjoint(
            syntax.ancestors(call.site.node)
        ):
            pattern = call.args[1].text or ""
            if is_wrong(pattern) or (compares_parts and _SPLIT_PATTERN.match(pattern)):
                yield call.site, (path, pattern)
    for use in script.operations:
        is_name = use.operator in ("==", "~=") and is_wrong(f"^{use.other.text or ''}")
        if is_name and (path := _gres_source(use.operand)):
            yield use.site, (path, use.other.text or "")


def missing_gres_prefix(script: ScriptFacts) -> Iterator[Problem]:
    code = re.sub(rb"--[^\n]*", b"", b"\n".join(script.sources.values()))
    has_slash = script.declaration.release.has(Behaviour.GRES_PREFIX_HAS_SLASH)
    prefix, wrong_prefix = ("gres/", "gres:") if has_slash else ("gres:", "gres/")
    handles_prefix = _HANDLES_PREFIX.replace("SEPARATOR", prefix[-1]) + _SKIPS_TO_SLASH * has_slash
    if re.search(handles_prefix.encode(), code):
        return
    when = f"{'since' if has_slash else 'before'} Slurm {Behaviour.GRES_PREFIX_HAS_SLASH.value.release}"
    for site, (path, wanted) in dict(_uses_without_prefix(script, code, wrong_prefix)).items():
        if wrong_prefix in wanted:
            mistake = f'the prefix "{wrong_prefix}", but each item has "{prefix}"'
            fix = "Match both prefixes with the pattern `gres[:/]`."
        else:
            mistake = f'no "{prefix}" prefix, but each item has one'
            fix = 'Remove the prefix first: `text:gsub("gres[:/]", "")`.'
        message = (
            f"This line expects `{path}` to have {mistake} {when}. "
            f'For example, `--gres=gpu:1` gives "{prefix}gpu:1".'
        )
        yield site.problem(RuleId.WRONG_PARAMETERS, message, fix)


def _uses_that_fail_on_nil(script: ScriptFacts) -> Iterator[tuple[SourceSite, AbstractValue]]:
    """Yield each use of a value that would raise an error if the value were nil."""
    yield from (
        (use.site, use.operand) for use in script.operations if use.operator in _OPERATORS_THAT_FAIL_ON_NIL
    )
    for call in script.calls:
        if call.args and call.name.startswith("slurm.log_"):
            yield call.site, call.args[-1]  # Slurm does not pass a trailing nil to `string.format`.
        elif call.args and call.name.startswith("string."):
            yield call.site, call.args[0]


def _error_is_expected(site: SourceSite) -> bool:
    """Return whether a `pcall` protects only this statement. One around a whole policy would hide a bug."""
    function = syntax.enclosing_function(site.node)
    statements = syntax.named_children(function.child_by_field_name("body"))
    is_only_statement = statements == [syntax.enclosing_statement(site.node)]
    call = function.parent.parent if is_only_statement and function.parent else None
    return any(syntax.text(node).startswith(("pcall(", "xpcall(")) for node in (site.node, call) if node)


def unchecked_nil(script: ScriptFacts) -> Iterator[Problem]:
    checked = {use.operand.path for use in script.operations if use.operator in ("if", "==", "~=")}
    checked |= {f"{access.base.path}.{access.key}" for access in script.accesses if access.written}
    # Some scripts test `tostring(value) == "nil"`.
    compares_text = any(re.search(rb"""=\s*["']nil["']""", source) for source in script.sources.values())
    testers = ("type", "assert", "tostring") if compares_text else ("type", "assert")
    checked |= {arg.path for call in script.calls if call.name in testers for arg in call.args}
    checked = set(map(canonical_path, checked)) | script.maybe_tested
    # With a key that is not a constant, a loop over required fields may test any of them.
    open_records = {access.base.path for access in script.accesses if access.key is None}
    for site, value in _uses_that_fail_on_nil(script):
        is_optional = value.field and value.field.type.endswith("?") and not value.path.endswith("[i]")
        is_optional = is_optional and value.path.rpartition(".")[0] not in open_records
        if is_optional and canonical_path(value.path) not in checked and not _error_is_expected(site):
            checked.add(canonical_path(value.path))
            message = f"`{value.path}` can be nil, in which case this line raises an error."
            yield site.problem(
                RuleId.LUA_ERROR, message, "Check it for nil first, or supply a default with `or`.", "warning"
            )


def _conditions(site: SourceSite) -> set[str]:
    return {syntax.code(node.child_by_field_name("condition")) for node in syntax.ancestors(site.node)} - {""}


def _are_complementary(writes: list[SourceSite]) -> bool:
    """Return whether one write depends on a condition, and another on the opposite condition."""
    conditions = {condition for write in writes for condition in _conditions(write)}
    opposites = {f"not {condition}" for condition in conditions}
    opposites |= {condition.replace("==", "~=") for condition in conditions if "==" in condition}
    return not conditions.isdisjoint(opposites)


def _may_skip(write: SourceSite, read: SourceSite) -> bool:
    """Return whether the write is in an `if` without an `else` that can be skipped before the read."""
    around_write, around_read = list(syntax.ancestors(write.node)), list(syntax.ancestors(read.node))
    return around_write[-1:] == around_read[-1:] and any(
        node.type == "if_statement"
        and syntax.code(node.child_by_field_name("condition")) not in _conditions(read)
        and all(child.type != "else_statement" for child in node.children)
        for node in around_write
    )


def _find_leak(name: str, stored_at: SourceSite, uses: list[tuple[SourceSite, bool]]) -> Iterator[Problem]:
    """Report the first read that can see an earlier job's value. `uses` are (site, is_write) pairs."""
    if _REMEMBERS_ON_PURPOSE.search(name) or not any(writes for _, writes in uses):
        return
    for position, (site, writes) in enumerate(uses):
        earlier = [other for other, wrote in uses[:position] if wrote]
        if (
            not writes
            and all(_may_skip(write, site) for write in earlier)
            and not _are_complementary(earlier)
        ):
            message = (
                f"This line can read the value that an earlier job stored in `{name}` on line "
                f"{stored_at.line}. Slurm uses the same Lua state for all jobs."
            )
            yield site.problem(
                RuleId.GLOBAL_LEAK, message, f"Declare `{name}` as a local variable inside the hook."
            )
            return


def leaking_globals(script: ScriptFacts) -> Iterator[Problem]:
    for (name, site), hook in product(script.job_globals.items(), script.hooks):
        uses = (
            access
            for access in script.accesses
            if (access.hook, access.base.library, access.key) == (hook, "_G", name)
        )
        yield from _find_leak(name, site, [(access.site, access.written is not None) for access in uses])


def leaking_locals(script: ScriptFacts) -> Iterator[Problem]:
    """Find leaks through top-level locals. Only static analysis can, because a run tracks only globals."""
    code = b"\n".join(script.sources.values())
    for (name, site), hook in product(script.job_locals.items(), script.hooks):
        uses = (use for use in script.variable_uses if use.hook == hook and use.site.text == name)
        is_cleared = re.search(rb"\s%s\s*=\s*nil" % name.encode(), code.replace(b"local ", b"local_"))
        if not is_cleared:
            yield from _find_leak(name, site, [(use.site, use.writes) for use in uses])
