"""Rules for hooks that are missing or misspelt, or that have the wrong parameters."""

import re
from collections.abc import Iterator

from msgspec.structs import replace
from tree_sitter import Node

from workbench.findings.rule import join_sentences
from workbench.findings.rules.failures import missing_hooks_fix
from workbench.findings.source import syntax
from workbench.findings.source.facts import ScriptFacts, SourceSite
from workbench.findings.source.values import Closure
from workbench.slurm.declarations import Hook
from workbench.slurm.releases import availability
from workbench.util.problems import Problem, RuleId
from workbench.util.text import STRICT_CUTOFF, closest_match, join_truncated

# One file can have the hooks of several plugins.
_HOOK_PREFIXES = ("slurm_bb_", "slurm_cli_", "slurm_job_", "slurm_jobcomp_", "slurm_switch_")


def _undefined_hooks(script: ScriptFacts) -> list[Hook]:
    return [hook for hook in script.declaration.hooks if hook.name not in script.globals]


def _misspellings(script: ScriptFacts) -> Iterator[tuple[str, Closure, str]]:
    """Yield each unused global function whose name resembles a hook, with the most similar hook."""
    hooks = [hook.name for hook in script.declaration.hooks]
    of_other_releases = script.declaration.release.missing_names("hook")
    prefix = tuple({hook.partition("_")[0] + "_" for hook in hooks})
    of_other_plugins = tuple(other for other in _HOOK_PREFIXES if not hooks[0].startswith(other))
    undefined = [hook.name for hook in _undefined_hooks(script)]
    called = {access.key for access in script.accesses if access.written is None}
    for name, value in script.globals.items():
        # A name such as `slurm_job_submit_old`, beside the hook itself, is a copy that is not in use.
        is_copy = any(name.startswith(f"{hook}_") for hook in script.hooks)
        if is_copy or name.startswith(of_other_plugins):
            continue
        if value.function and name not in (*hooks, *of_other_releases, *called):
            suggestion = closest_match(name, undefined, STRICT_CUTOFF) or (
                name.startswith(prefix) and closest_match(name, hooks, 0.7)
            )
            if suggestion:
                yield name, value.function, suggestion


def misspelt_hooks(script: ScriptFacts) -> Iterator[Problem]:
    for name, function, suggestion in _misspellings(script):
        message = f"{script.declaration.title} has no hook `{name}`, so Slurm never calls this function."
        yield SourceSite(function.file, function.node).problem(
            RuleId.UNKNOWN_NAME, message, f"Did you mean `{suggestion}`?"
        )
    for hook in _undefined_hooks(script):
        local = script.top_locals.get(hook.name)
        if local and local.function and not script.may_define_unknown_globals:
            site = SourceSite(local.function.file, local.function.node)
            message = f"Slurm does not find {hook.name}, because it is local and hooks must be global."
            yield site.problem(RuleId.UNKNOWN_NAME, message, "Remove `local`.")


def missing_hooks(script: ScriptFacts) -> Iterator[Problem]:
    missing = [hook for hook in _undefined_hooks(script) if hook.required]
    if missing and not script.may_define_unknown_globals:
        names = join_truncated((hook.name for hook in missing), len(missing))
        message = (
            f"{script.declaration.title} would not load this script, because it does not define {names}."
        )
        yield Problem(RuleId.LUA_ERROR, message, script.file, 1, missing_hooks_fix(missing))


def parameter_mismatch(script: ScriptFacts, name: str, only_used: bool = False) -> str:
    """Describe what is wrong with a hook's parameters, or return "". Any names are fine, and so are fewer."""
    function = script.hooks.get(name)
    if function is None:
        return ""
    hook, declared = script.hook(name), function.parameters
    passed = [param.name for param in hook.params]
    body = function.node.child_by_field_name("body")
    used = [parameter for parameter in declared if body and syntax.mentions(body, parameter)]
    if declared == ["..."] and "..." in passed and _skips_named_arguments(script, name, body, passed):
        return ""
    for change in hook.changes:
        before = list(change.params_before or ())
        if before and declared == before and passed[: len(before)] != before and (used or not only_used):
            return join_sentences(
                f"The hook had these parameters before Slurm {change.release}.", change.note
            )
    is_shared = sum(other.node == function.node for other in script.hooks.values()) > 1
    for position, parameter in enumerate(declared):
        is_used = parameter in used and parameter != "..."
        if parameter not in used and (only_used or parameter == "..."):
            continue
        if is_shared and not is_used:
            continue
        received = f"`{passed[position]}`" if position < len(passed) else "nil"
        if parameter in passed and passed.index(parameter) != position:
            return f"As a result, `{parameter}` receives {received}."
        releases = availability(name, parameter)
        if releases and is_used and parameter not in passed and "..." in passed:
            return f"As a result, `{parameter}` receives one of the other arguments. {releases}"
        is_extra = position >= len(passed) and "..." not in passed
        if is_extra and is_used and not is_shared and not _may_be_absent(script, name, parameter):
            return join_sentences(f"As a result, `{parameter}` is always nil.", releases)
    return ""


def _skips_named_arguments(script: ScriptFacts, hook: str, body: Node | None, passed: list[str]) -> bool:
    """Return whether a hook that takes only `...` allows for the arguments that Slurm passes before those."""
    names, first = "|".join(passed[:-1]), len(passed)
    skips = rf"\b({names})\b|select \( [^,]*\b{first}\b|\[ {first} \]|= {first} ,|table \. remove \(|_ , _ ,"
    return bool(re.search(skips, syntax.code(body))) or _depends_on_release(script, hook)


def _depends_on_release(script: ScriptFacts, hook: str) -> bool:
    """Return whether a test for a name that only some releases have can change what a hook does.

    The test may be in the hook or its helpers, around its definition, or in top-level code that sets a
    variable that the hook reads.
    """
    tests = [
        use
        for use in script.operations
        if (use.operator == "if" or use.other.type == "nil")
        and use.operand.library.startswith("slurm.")
        and availability("slurm", use.operand.library.removeprefix("slurm."))
    ]
    function = script.hooks[hook]
    definition = SourceSite(function.file, function.node)
    read = {use.site.text.rpartition(".")[2] for use in script.variable_uses if use.hook == hook}
    for test in tests:
        if test.hook == hook:
            return True
        if test.hook:
            continue
        is_around_hook = definition.is_inside(test.site.file, syntax.enclosing_statement(test.site.node))
        if is_around_hook or read & _variables_set_from(test.site.node):
            return True
    return False


def _variables_set_from(test: Node) -> set[str]:
    """Return the names that the top-level code sets from the result of a test, directly or indirectly."""
    first = test
    while first.parent and first.parent.type != "chunk":
        first = first.parent
    names: set[str] = set()
    statement: Node | None = first
    while statement:
        is_function = statement.type == "function_declaration"
        if statement == first and is_function:
            names.add(syntax.text(syntax.child_field(statement, "name")))
        elif statement == first or (
            not is_function and any(syntax.mentions(statement, name) for name in names)
        ):
            keys = (
                node.child_by_field_name("name")
                for node in syntax.descendants(statement)
                if node.type == "field"
            )
            names |= {name.rpartition(" ")[2] for name in syntax.assigned_names(statement)}
            names |= {syntax.text(key) for key in keys if key}
        statement = statement.next_named_sibling
    return names


def _may_be_absent(script: ScriptFacts, hook: str, parameter: str) -> bool:
    """Return whether the hook tests the parameter for nil, or the script may call the hook itself."""
    tests = rf"\b{parameter}\s+(and|or|then)\b|\bnot\s+{parameter}\b|\b{parameter}\s*[~=]=\s*nil"
    return script.mentions(hook, times=2) or bool(re.search(tests, syntax.text(script.hooks[hook].node)))


def wrong_parameters(script: ScriptFacts) -> Iterator[Problem]:
    for name in script.hooks:
        if consequence := parameter_mismatch(script, name, only_used=True):
            yield parameter_problem(script, name, consequence)
        elif consequence := parameter_mismatch(script, name):
            harmless = f"{consequence} This has no effect yet, because the hook does not use those values."
            yield replace(parameter_problem(script, name, harmless), severity="note")


def parameter_problem(script: ScriptFacts, name: str, consequence: str) -> Problem:
    function, passed = script.hooks[name], ", ".join(param.name for param in script.hook(name).params)
    message = f"{name} is declared with ({', '.join(function.parameters)}), but Slurm passes ({passed})."
    return SourceSite(function.file, function.node).problem(
        RuleId.WRONG_PARAMETERS, f"{message} {consequence}", f"Write `function {name}({passed})`."
    )
