"""Finds the lines that depend on the Lua version."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from workbench.findings.lua_versions import BUILD_DEPENDENT_NAMES, LIBRARIES, library_names, syntax_error
from workbench.findings.rules.names import LUA_REPLACEMENTS, execute_status_tests
from workbench.findings.source import patterns, syntax
from workbench.findings.source.facts import LibraryCall, SourceSite
from workbench.findings.source.values import AbstractValue
from workbench.trace.events import Place
from workbench.upgrade.source.dependency import (
    Certainty,
    ScriptPair,
    VersionDependency,
    enclosing,
    enclosing_calls,
    place_of,
)
from workbench.upgrade.versions import VersionStep

_FORMATTERS = ("string.format", "slurm.log_")
_TEXT_FIX = 'Format the number with `string.format("%.0f", number)`.'
_WHOLE_NUMBER_FIX = "Round the number with `math.floor`, or format it with `%.0f`."


def dependencies(script: ScriptPair) -> Iterator[VersionDependency]:
    if not (step := script.upgrade.lua_step):
        return
    yield from _syntax(script, step)
    yield from _library(script, step)
    if "5.1" in (step.old.lua, step.new.lua):
        yield from _execute_results(script, step)
        yield from _numbers_as_text(script, step)
        yield from _formats(script, step)


def _syntax(script: ScriptPair, step: VersionStep) -> Iterator[VersionDependency]:
    for file, source in (script.old.sources or {script.file: script.files[script.file]}).items():
        error = re.match(r"script:(\d+): (.*)", syntax_error(source, step.new.lua))
        if error and not syntax_error(source, step.old.lua):
            message = f"Lua {step.new.lua} cannot compile this line, so the script does not load: {error[2]}."
            fix = "Rewrite the line with syntax that both versions have."
            yield VersionDependency(Place(file, int(error[1])), step, "breaks", message, fix)


def _library(script: ScriptPair, step: VersionStep) -> Iterator[VersionDependency]:
    facts = script.old
    old, new = (library_names(side.lua) for side in step)
    assigned = {(access.base.library, access.key) for access in facts.accesses if access.written}
    is_version_tested = facts.mentions("_VERSION") or bool(facts.tested_names & (old ^ new))
    for access in facts.accesses:
        owner = access.base.library
        name = f"{owner}.{access.key}".removeprefix("_G.")
        if owner in ("_G", *LIBRARIES) and (owner, access.key) not in assigned and name in old - new:
            certainty: Certainty = "possible" if is_version_tested else "breaks"
            certainty = "handled" if name in facts.tested_names else certainty
            message = f"`{name}` does not exist in Lua {step.new.lua}, so using it raises a Lua error."
            if name in BUILD_DEPENDENT_NAMES and step.new.lua != "5.1":
                message += " Only a Lua that was built with compatibility options still has it."
            fix = f"Use {LUA_REPLACEMENTS[name]}." if name in LUA_REPLACEMENTS else f"Do not use `{name}`."
            yield VersionDependency(place_of(access.site), step, certainty, message, fix, hook=access.hook)


def _execute_results(script: ScriptPair, step: VersionStep) -> Iterator[VersionDependency]:
    known = {(problem.file, problem.line) for problem in execute_status_tests(script.old)}
    for problem in execute_status_tests(script.new):
        if problem.file and problem.line and (problem.file, problem.line) not in known:
            yield VersionDependency(
                Place(problem.file, problem.line), step, "breaks", problem.message, problem.fix
            )


def _is_float(value: AbstractValue) -> bool:
    """Return whether Slurm passes the value as a float. Only the numbers in `job_info` are integers."""
    return bool(
        value.field and value.field.type.startswith(("number", "integer")) and "job_info" not in value.path
    )


def _number_as_text(step: VersionStep, site: SourceSite, what: str, hook: str) -> VersionDependency:
    old, new = ("1000" if side.lua == "5.1" else "1000.0" for side in step)
    message = f"This line turns {what} into text, which changes from a form like `{old}` to `{new}`."
    certainty: Certainty = "possible"
    if any(re.match(r"slurm\.log_(?!user)", name) for name in enclosing_calls(site.node)):
        certainty = "handled"
    elif step.old.lua == "5.1" and _leaves_script(site.node):
        certainty = "breaks"
    return VersionDependency(place_of(site), step, certainty, message, _TEXT_FIX, hook=hook)


def _leaves_script(node: Node) -> bool:
    """Return whether a text goes unchanged into a command or a file name."""
    calls = [name for name in enclosing_calls(node) if name not in ("tostring", "string.format")]
    return calls[:1] in (["os.execute"], ["io.popen"], ["io.open"])


def _numbers_as_text(script: ScriptPair, step: VersionStep) -> Iterator[VersionDependency]:
    for use in script.old.operations:
        if use.operator == ".." and _is_float(use.operand):
            yield _number_as_text(step, use.site, f"the number `{use.operand.path}`", use.hook)
    for call in script.old.calls:
        as_text = [value for letter, value, _ in _conversions(call) if letter == "s"]
        for value in call.args if call.name == "tostring" else as_text:
            if _is_float(value):
                yield _number_as_text(step, call.site, f"the number `{value.path}`", call.hook)


def _conversions(call: LibraryCall) -> list[tuple[str, AbstractValue, Node]]:
    """Return the letter, value and expression of each placeholder in a call that formats a string."""
    if not (call.name.startswith(_FORMATTERS) and call.args[1:] and (template := call.args[0].text)):
        return []
    nodes = syntax.named_children(call.site.node.child_by_field_name("arguments"))
    letters = patterns.format_conversions(template)
    return list(zip(letters, call.args[1:], nodes[1 - len(call.args) :], strict=False))


def _formats(script: ScriptPair, step: VersionStep) -> Iterator[VersionDependency]:
    for call in script.old.calls:
        is_protected = any("pcall" in name for name in enclosing_calls(call.site.node))
        for letter, value, node in _conversions(call):
            place = place_of(call.site)
            if letter in "dixX" and step.old.lua == "5.1":
                message = (
                    f"Lua 5.1 drops the fraction of a number that is formatted with `%{letter}`. "
                    f"Lua {step.new.lua} raises an error instead."
                )
                is_certain = not is_protected and _is_quotient(script, node)
                if is_certain or not _is_float(value):
                    certainty: Certainty = "breaks" if is_certain else "handled"
                    yield VersionDependency(
                        place, step, certainty, message, _WHOLE_NUMBER_FIX, hook=call.hook
                    )
            elif letter == "s" and step.new.lua == "5.1" and value.type not in ("string", "number"):
                message = "Lua 5.1 raises an error if `%s` receives nil, a boolean or a table."
                certainty = "breaks" if value.type and not is_protected else "handled"
                yield VersionDependency(
                    place, step, certainty, message, "Pass the value through `tostring`.", hook=call.hook
                )


def _is_quotient(script: ScriptPair, node: Node) -> bool:
    """Return whether an expression is a division, or a variable whose only assignment is one."""
    if node.type == "identifier":
        assignments = [
            [*enclosing(site.node)][:2][-1]
            for site in script.sites
            if site.node.type == "identifier"
            and site.node.text == node.text
            and site.node.parent
            and site.node.parent.type == "variable_list"
        ]
        if len(assignments) != 1 or assignments[0].type != "assignment_statement":
            return False
        node = syntax.named_children(syntax.named_children(assignments[0])[-1])[-1]
    while node.type == "parenthesized_expression":
        node = syntax.named_children(node)[0]
    is_division = node.type == "binary_expression" and syntax.child_field(node, "operator").type == "/"
    return is_division and "%" not in syntax.text(node)  # `(n - n % 60) / 60` is a whole number.
