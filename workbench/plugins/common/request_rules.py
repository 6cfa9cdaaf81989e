"""Mistakes in reading a job's fields, which job_submit, cli_filter and jobcomp scripts share."""

import re
from collections.abc import Iterator
from itertools import product

from tree_sitter import Node

from workbench.findings.source.facts import ScriptFacts, SourceSite
from workbench.findings.source.values import AbstractValue
from workbench.util.problems import Problem, RuleId

_GRES_FIELD = re.compile(r"\.(gres|tres_per_(job|node|socket|task)|cpus_per_tres|mem_per_tres)$")
_KNOWS_PREFIX = re.compile(rb"gres(/|\)?\[|\.[?*\"'g]|%[pW])|\[\^[^\]]*/|\.[*+-]/|/gpu")
_SEARCHES = ("string.match", "string.find", "string.gmatch", "string.gsub")
# A pattern that wants a name at the very start, or the prefix of Slurm 23.02.
_WANTS_BARE_NAME = re.compile(r"\^\(?(?!gres|cpu|none)[a-z]{2}|.*gres:")
_SPLITS = re.compile(r"\^?\(?\[\^[^\]]*[:,]|[:,]$")
_NEEDS_A_VALUE = ("..", "#", "+", "-", "*", "/", "//", "%", "^", "<", ">", "<=", ">=")


def _gres_source(value: AbstractValue) -> str:
    return next((taint.path for taint in sorted(value.taints) if _GRES_FIELD.search(taint.path)), "")


def _bare_gres_uses(script: ScriptFacts, code: bytes) -> Iterator[tuple[SourceSite, str]]:
    searches = [it for it in script.calls if it.args[1:] and (it.name in _SEARCHES or "split" in it.name)]
    # It takes the text apart and knows the parts by "gpu", but never searches for that inside one.
    compares_parts = re.search(rb"""["']gpu["']""", code) and not any(
        re.match(r"\(?gpu", it.args[1].text or "") for it in searches
    )
    for call in searches:
        if path := _gres_source(call.args[0]):
            pattern = call.args[1].text or ""
            if _WANTS_BARE_NAME.match(pattern) or (compares_parts and _SPLITS.match(pattern)):
                yield call.site, path
    for use in script.operations:
        is_name = use.operator in ("==", "~=") and _WANTS_BARE_NAME.match(f"^{use.other.text or ''}")
        if is_name and (path := _gres_source(use.operand)):
            yield use.site, path


def missing_gres_prefix(script: ScriptFacts) -> Iterator[Problem]:
    code = re.sub(rb"--[^\n]*", b"", b"\n".join(script.sources.values()))
    if _KNOWS_PREFIX.search(code):
        return
    for site, path in dict(_bare_gres_uses(script, code)).items():
        message = (
            f'Since Slurm 23.11 each item of `{path}` starts with "gres/": `--gres=gpu:1` arrives as '
            '"gres/gpu:1". This expects it without.'
        )
        yield site.problem(
            RuleId.WRONG_PARAMETERS, message, 'Take the prefix off first: `text:gsub("gres/", "")`.'
        )


def _needed(script: ScriptFacts) -> Iterator[tuple[SourceSite, AbstractValue]]:
    """Values that raise an error where they are used, should they be nil."""
    yield from ((use.site, use.operand) for use in script.operations if use.operator in _NEEDS_A_VALUE)
    for call in script.calls:
        if call.args and call.name.startswith("slurm.log_"):
            yield call.site, call.args[-1]  # A trailing nil is lost on the way to `string.format`.
        elif call.args and call.name.startswith("string."):
            yield call.site, call.args[0]


def unchecked_nil(script: ScriptFacts) -> Iterator[Problem]:
    known = {use.operand.path for use in script.operations if use.operator in ("if", "==", "~=")}
    known |= {f"{access.base.path}.{access.key}" for access in script.accesses if access.written}
    known |= {arg.path for call in script.calls if call.name in ("type", "assert") for arg in call.args}
    for site, value in _needed(script):
        is_optional = value.field and value.field.type.endswith("?") and not value.path.endswith("[i]")
        if is_optional and value.path not in known:
            known.add(value.path)
            message = f"`{value.path}` can be nil, and this line then raises an error."
            yield site.problem(
                RuleId.LUA_ERROR, message, "Test it first, or give a default with `or`.", "warning"
            )


def ancestors(node: Node) -> Iterator[Node]:
    """The nodes around one, up to its function."""
    while (parent := node.parent) and not node.type.startswith("function_de"):
        yield (node := parent)


def _may_skip(write: SourceSite, read: SourceSite) -> bool:
    """Whether an `if` of the same function can pass the write by on the way to the read."""
    around_write, around_read = list(ancestors(write.node)), list(ancestors(read.node))
    return around_write[-1:] == around_read[-1:] and any(
        node.type == "if_statement"
        and node not in around_read
        and all(child.type != "else_statement" for child in node.children)
        for node in around_write
    )


def _leak(name: str, kept_at: SourceSite, uses: list[tuple[SourceSite, bool]]) -> Iterator[Problem]:
    """`uses` are those of one hook, in order, each with whether it writes."""
    for position, (site, writes) in enumerate(uses if any(writes for _, writes in uses) else ()):
        if not writes and all(_may_skip(earlier, site) for earlier, wrote in uses[:position] if wrote):
            message = (
                f"This can read `{name}` as an earlier job left it on line {kept_at.line}: "
                "the Lua state lasts from job to job."
            )
            yield site.problem(RuleId.GLOBAL_LEAK, message, f"Make `{name}` local to the call.")
            return


def leaking_globals(script: ScriptFacts) -> Iterator[Problem]:
    for (name, site), hook in product(script.job_globals.items(), script.hooks):
        uses = (it for it in script.accesses if (it.hook, it.base.library, it.key) == (hook, "_G", name))
        yield from _leak(name, site, [(it.site, it.written is not None) for it in uses])


def leaking_locals(script: ScriptFacts) -> Iterator[Problem]:
    """A run cannot watch a local of the top level, as it does a global."""
    code = b"\n".join(script.sources.values())
    for (name, site), hook in product(script.job_locals.items(), script.hooks):
        uses = (it for it in script.variable_uses if it.hook == hook and it.site.text == name)
        is_cleared = re.search(rb"\s%s\s*=\s*nil" % name.encode(), code.replace(b"local ", b"local_"))
        if not is_cleared:
            yield from _leak(name, site, [(it.site, it.writes) for it in uses])
