"""Finds patterns and strings that fit only one release's spelling of GRES values, such as `gres:gpu:2`."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from workbench.findings.source import syntax
from workbench.findings.source.facts import SourceSite
from workbench.findings.source.values import AbstractValue
from workbench.lua.compilation.compiler import lupa_module
from workbench.slurm.releases import Behaviour, Release
from workbench.slurm.tres import gres_prefix
from workbench.upgrade.source.dependency import Certainty, ScriptPair, VersionDependency, enclosing_calls

SPELLINGS = (Behaviour.GRES_PREFIX_HAS_SLASH, Behaviour.TRES_PER_TASK_USES_EQUALS)
_PREFIX, _EQUALS = SPELLINGS
_PER_TASK = _EQUALS.value.names
_SEARCHES = ("string.match", "string.gmatch", "string.find")
_MAX_PATTERN = 80  # A longer pattern could backtrack for a long time.
_MAX_REPEATS = 8
_SEARCH = b"""
return function(text, pattern, is_find)
    local results = {pcall(is_find and string.find or string.match, text, pattern)}
    if not results[1] or not results[2] then return nil end
    return table.concat(results, " ", is_find and 4 or 2)
end
"""


@lru_cache(maxsize=4096)  # Most values are the same in every run.
def same_spelling(text: str) -> str:
    """Return a text with its GRES values in one spelling, so that releases can be compared."""
    return re.sub(r"\b((?:gpu|cpu|gres/\w+)(?::[\w.-]+)?)=(?=\d)", r"\1:", text.replace("gres:", "gres/"))


def dependencies(script: ScriptPair) -> Iterator[VersionDependency]:
    if script.step_of(_PREFIX) or script.step_of(_EQUALS):
        yield from _searches(script)
        yield from _strings(script)


def _samples(field: str, release: Release) -> list[str]:
    """Return typical values of a field in a release. The lists of two releases correspond item by item."""
    prefix = gres_prefix(release)
    separator = "=" if field in _PER_TASK and release.has(_EQUALS) else ":"
    return [f"{prefix}gpu{separator}2", f"{prefix}gpu:a100{separator}2"] + (
        [f"cpu{separator}2"] if field in _PER_TASK else []
    )


@cache
def _lua_search() -> Any:
    return lupa_module("5.4").LuaRuntime(encoding=None).execute(_SEARCH)


def _results(pattern: str, function: str, field: str, release: Release) -> list[str | None]:
    if len(pattern) > _MAX_PATTERN or len(re.findall(r"[*+?-]", pattern)) > _MAX_REPEATS:
        return [None] * len(_samples(field, release))
    found = (
        _lua_search()(sample.encode(), pattern.encode(), function == "string.find")
        for sample in _samples(field, release)
    )
    return [None if result is None else same_spelling(result.decode(errors="replace")) for result in found]


def _fields_in(value: AbstractValue) -> list[str]:
    paths = (value.path, *sorted(taint.path for taint in value.taints))
    names = (path.rpartition(".")[2] for path in paths)
    return [name for name in dict.fromkeys(names) if name in (*_PREFIX.value.names, *_PER_TASK)]


def _rewrites_values(script: ScriptPair) -> bool:
    return any(
        call.name == "string.gsub" and call.args and _fields_in(call.args[0]) for call in script.old.calls
    )


def _searches(script: ScriptPair) -> Iterator[VersionDependency]:
    """Apply each pattern to the values of both releases. Another pattern may cover the new spelling."""
    searches = [
        (call, field, pattern)
        for call in script.old.calls
        if call.name in _SEARCHES and call.args[1:] and (pattern := call.args[1].text)
        for field in _fields_in(call.args[0])
    ]
    old, new = (side.release for side in script.upgrade)
    rewrites = _rewrites_values(script)

    def is_covered(field: str, sample: int, wanted: str | None, release: Release) -> bool:
        """Return whether a pattern that is meant for the new spelling gives the old result in a release."""
        return any(
            _results(other, call.name, field, release)[sample] == wanted
            and _results(other, call.name, field, old)[sample] != wanted
            for call, other_field, other in searches
            if other_field == field
        )

    for call, field, pattern in searches:
        before, after = (_results(pattern, call.name, field, release) for release in (old, new))
        changed = [n for n, result in enumerate(before) if result != after[n]]
        if not changed:
            continue
        sample = min(changed, key=lambda n: before[n] is None)
        wanted = before[sample]
        if wanted is not None and is_covered(field, sample, wanted, new):
            continue
        step = next(
            step
            for step in script.upgrade.steps
            if _results(pattern, call.name, field, step.new.release)[sample] != wanted
            and (wanted is None or not is_covered(field, sample, wanted, step.new.release))
        )
        # A value that the script has rewritten may no longer look like the samples.
        is_certain = after[sample] is None and (bool(call.args[0].path) or not rewrites)
        effect = "gives another result for" if wanted is not None else "starts to match"
        effect = "does not match" if after[sample] is None else effect
        example = _samples(field, new)[sample]
        lead = f'The pattern "{pattern}" {effect} the new value of `{field}`, such as `{example}`.'
        for behaviour in filter(step.crosses, SPELLINGS):
            certainty: Certainty = "breaks" if is_certain else "likely"
            yield from script.on_behaviour(behaviour, call.site, certainty, lead, field, call.hook)


def _strings(script: ScriptPair) -> Iterator[VersionDependency]:
    """Find the old prefix in any string, unless the script also has a string with the new one."""
    if not any(access.key in _PREFIX.value.names for access in script.old.accesses):
        return
    strings = [
        (site, re.sub(r"%([:/])", r"\1", syntax.string_value(site.node)))
        for site in script.sites
        if site.node.type == "string" and not _is_message(site)
    ]
    old, new = (gres_prefix(side.release) for side in script.upgrade)
    has_both = any(new in text for _, text in strings)
    for site, text in strings:
        if old in text and " " not in text and "--gres" not in text:
            if any(
                result is not None
                for result in _results(text, "string.find", "gres", script.upgrade.new.release)
            ):
                continue  # The string is a pattern that fits both prefixes.
            is_rewritten = _rewrites_values(script) or any(
                name.endswith("gsub") for name in enclosing_calls(site.node)[:1]
            )
            certainty: Certainty = "handled" if has_both else "likely" if is_rewritten else "breaks"
            yield from script.on_behaviour(
                _PREFIX, site, certainty, f"The string {site.text} has the prefix `{old}`."
            )


def _is_message(site: SourceSite) -> bool:
    return any("log" in name for name in enclosing_calls(site.node)[:1])
