"""Rules for fields that were not given: unset values such as NO_VAL, and a nil in a list."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from workbench.findings.rule import join_sentences
from workbench.findings.source import syntax
from workbench.findings.source.facts import LibraryCall, Operation, ScriptFacts
from workbench.findings.source.values import UNSET_VALUES, AbstractValue, canonical_path, number_of
from workbench.slurm.constants import NO_VAL8, NO_VAL16
from workbench.util.problems import Problem, RuleId

_ORDERING = ("<", ">", "<=", ">=")
_ARITHMETIC = ("+", "-", "*", "/", "//", "^")


def _detection_threshold(unset_value: float) -> float:
    """Return the number above which a comparison is assumed to be a test for the unset value."""
    return min(0.9 * unset_value, 10_000_000)


def _is_beyond_unset(unset_value: float, use: Operation) -> bool:
    """Return whether a threshold is so high that the unset value is on the same side as the real values."""
    number = number_of(use.other)
    # As a float, NO_VAL64 cannot be told from the numbers next to it.
    if use.operator not in _ORDERING or number is None or unset_value in (0, UNSET_VALUES["NO_VAL64"]):
        return False
    return number > unset_value or (number == unset_value and use.operator in (">", "<="))


def _tests_for_unset(unset_value: float, use: Operation) -> bool:
    number = number_of(use.other)
    if use.operator in ("==", "~="):
        return number == unset_value or not (use.other.type or use.other.library)
    is_threshold = use.other.library == "slurm.MEM_PER_CPU" or (
        number is not None and (number == NO_VAL16 or number >= _detection_threshold(unset_value))
    )
    return use.operator in _ORDERING and (unset_value == 0 or is_threshold)


def threshold_branches(use: Operation) -> syntax.Branches | None:
    """Return the branches of a comparison with a threshold. The one for large values comes first."""
    return large_values_first(use, syntax.branches(use.site.node)) if use.operator in _ORDERING else None


def large_values_first(use: Operation, branches: syntax.Branches | None) -> syntax.Branches | None:
    """Order the branches of a comparison with a threshold, so that the one for large values comes first."""
    if branches and use.operator in ("<", "<="):
        return syntax.Branches(branches.if_false, branches.if_true)
    return branches


def assigned_paths(script: ScriptFacts, file: str, branch: Node | None) -> set[str]:
    """Return the fields of Slurm's records that a branch assigns to."""
    return {
        canonical_path(f"{access.base.path}.{access.key}")
        for access in script.accesses
        if access.written and access.site.is_inside(file, branch)
    }


def _is_replaced_after_return(script: ScriptFacts, use: Operation, small: Node | None) -> bool:
    """Return whether small values lead to a `return`, and a later statement replaces all the others."""
    if not any(node.type == "return_statement" for node in syntax.named_children(small)):
        return False
    statement, path = syntax.enclosing_statement(use.site.node), canonical_path(use.operand.path)
    uses = [other.site for other in script.operations if canonical_path(other.operand.path) == path]
    for later in syntax.named_children(statement.parent):
        if later.start_byte < statement.end_byte:
            continue
        returns = (syntax.code(node) for node in syntax.descendants(later) if node.type == "return_statement")
        may_accept = any(not re.match(r"return slurm \. [EF]", code) for code in returns)
        if may_accept or any(site.is_inside(use.site.file, later) for site in uses):
            break
        if later.type == "assignment_statement" and path in assigned_paths(script, use.site.file, later):
            return True
    return False


def _replaces_large_values(script: ScriptFacts, use: Operation) -> bool:
    """Return whether a comparison replaces the values above a threshold, and so the unset value too.

    Examples are `if job.time_limit > MAX then job.time_limit = MAX end`, `if disk > MAX then disk = 0 end`
    and `disk < MAX and disk or 0`.
    """
    if use.operator not in _ORDERING:
        return False
    comparison = use.site.node
    left, right = (syntax.code(syntax.child_field(comparison, side)) for side in ("left", "right"))
    is_mirrored = syntax.child_field(comparison, "operator").type != use.operator
    variable = re.escape(right if is_mirrored else left) + r"(?![\w]| [.\[(])"
    branches = threshold_branches(use)
    if branches is None:
        choice = rf"and {variable} or " if use.operator in ("<", "<=") else rf"and .+ or {variable}"
        return bool(re.search(choice, syntax.code(syntax.enclosing_statement(comparison))))
    large, small = branches
    if canonical_path(use.operand.path) in assigned_paths(script, use.site.file, large):
        return True
    if re.search(rf"(?<![\w.])(?<!\. ){variable} = ", syntax.code(large)):
        return True
    if large is None and _is_replaced_after_return(script, use, small):
        return True
    if any(fact.site.is_inside(use.site.file, large) for fact in script.returns):
        return False
    # The other forms pass the value on only if it is small.
    if small is None and syntax.code(large).startswith("return"):
        small = syntax.enclosing_statement(comparison).next_named_sibling
    passed_on = re.compile(rf"( =|\breturn) {variable}")
    return bool(passed_on.search(syntax.code(small))) and not passed_on.search(syntax.code(large))


def groups_large_values_with_nil(use: Operation, operations: list[Operation]) -> bool:
    """Return whether a comparison gives the unset value the same outcome that the script intends for nil.

    Examples are `if n == nil or n > 10000` and `if n and n < 10000`.
    """
    if use.operator not in _ORDERING:
        return False
    connective, nil_operator = ("or", "==") if use.operator in (">", ">=") else ("and", "~=")
    chain = _whole_chain(use.site.node, connective)
    for other in operations:
        node = other.site.node
        if other.operator == "if":
            is_negated = syntax.operator(node.parent) == "not"
            if is_negated != (connective == "or"):
                continue
            node = node.parent if is_negated and node.parent else node
        elif other.operator != nil_operator or other.other.type != "nil":
            continue
        if other.site.file == use.site.file and _whole_chain(node, connective) == chain:
            return True
    return False


def _whole_chain(node: Node, connective: str) -> Node:
    """Return the whole `a or b or c`, or `a and b and c`, of which an expression is an operand."""
    while node.parent and (
        node.parent.type == "parenthesized_expression" or syntax.operator(node.parent) == connective
    ):
        node = node.parent
    return node


def _message_covers_unset(script: ScriptFacts, path: str) -> bool:
    """Return whether one message is for both cases, as in "too much time or no time limit"."""
    name = path.rpartition(".")[2].replace("_", ".?")
    words = (
        rf"\bor\b[\w ]* (no|without|not \w+|missing)( an?| the)? {name}"
        rf"|{name}[\w ]* (missing or|or (missing|not (set|given|specified)))"
    )
    code = re.sub(rb"--[^\n]*", b"", b"\n".join(script.sources.values())).decode(errors="replace")
    return any(re.search(words, text, re.IGNORECASE) for _, text in re.findall(r"""(["'])(.*?)\1""", code))


def _is_compared_as_text(script: ScriptFacts, unset_value: float) -> bool:
    pattern = rb"""["']\^?%d\b""" % unset_value
    return unset_value > 0 and any(re.search(pattern, source) for source in script.sources.values())


def _skips_large_values(use: Operation) -> bool:
    """Return whether an `if` acts only on small values, as in `if n <= 60 then job.qos = "short" end`."""
    branches = threshold_branches(use)
    if branches is None or branches.if_true or re.search(r"\breturn\b", syntax.code(branches.if_false)):
        return False
    return _whole_chain(use.site.node, "and").parent == syntax.enclosing_statement(use.site.node)


def _harmful_uses(script: ScriptFacts, unset_value: float, operations: list[Operation]) -> list[Operation]:
    """Leave out the uses of one field for which the unset value makes no difference."""
    skipped = [
        (use.site.file, syntax.enclosing_statement(use.site.node))
        for use in operations
        if _skips_large_values(use) and not _is_beyond_unset(unset_value, use)
    ]
    # A general-purpose helper needs its test for nil if it also receives other fields.
    needed_tests = {
        use.site for use in script.operations if use.operand.field and not use.operand.field.unset
    }
    # In `n and n == 1`, the test for nil is only unnecessary.
    equalities = {
        _whole_chain(use.site.node, "and")
        for use in operations
        if use.operator == "==" and 0 < (number_of(use.other) or 0) < NO_VAL8
    }

    def is_harmless(use: Operation) -> bool:
        if any(use.site.is_inside(file, statement) for file, statement in skipped):
            return True
        if use.operator == "if" or use.other.type == "nil":
            is_unnecessary = _whole_chain(use.site.node, "and") in equalities
            return is_unnecessary or use.site in needed_tests or syntax.only_affects_log(use.site.node)
        # A threshold just above the unset value is a test for `slurm.INFINITE`.
        return _is_beyond_unset(unset_value, use) and (number_of(use.other) or 0) <= unset_value + 1

    return [use for use in operations if not is_harmless(use)]


def unchecked_unset_values(script: ScriptFacts) -> Iterator[Problem]:
    uses: dict[tuple[str, str], list[Operation]] = defaultdict(list)
    for use in script.operations:
        field = use.operand.field
        if field and field.unset in UNSET_VALUES:
            uses[canonical_path(use.operand.path), field.unset].append(use)
    for (canonical, unset), operations in uses.items():
        path, unset_value = operations[0].operand.path, UNSET_VALUES[unset]
        if canonical in script.maybe_tested or _is_compared_as_text(script, unset_value):
            continue
        if any(
            _tests_for_unset(unset_value, use)
            or _replaces_large_values(script, use)
            or groups_large_values_with_nil(use, operations)
            for use in operations
            if not _is_beyond_unset(unset_value, use)
        ):
            continue
        operations = _harmful_uses(script, unset_value, operations)
        if _message_covers_unset(script, path):
            operations = [use for use in operations if use.operator not in _ORDERING]
        name = "0" if unset == "0" else f"slurm.{unset}"
        value = name if unset == "0" else f"{name} ({unset_value:.0f})"
        reported = set()
        for use in sorted(operations, key=lambda use: use.operator not in _ORDERING + _ARITHMETIC):
            if (mistake := _describe_mistake(use, unset)) and use.site.line not in reported:
                reported.add(use.site.line)
                message = f"If it was not specified, `{path}` is {value}. {mistake}"
                here = [other for other in operations if other.site == use.site]
                message = join_sentences(message, _unset_hint(script, here))
                yield use.site.problem(RuleId.UNSET_MARKER, message, f"Test `{path} == {name}` first.")


def _unset_hint(script: ScriptFacts, uses: list[Operation]) -> str:
    """Point to another argument that has the intended value, or else return the field's own hint."""
    field, (root, _, name) = uses[0].operand.field, uses[0].operand.path.partition(".")
    for hook in (script.hook(use.hook) for use in uses if use.hook):
        for param in hook.params[1:] if hook.params[0].name == root else ():
            if param.shape == "record" and any(other.name == name for other in param.fields):
                return (
                    f"In {hook.name}, `{root}` contains only the requested changes. "
                    f"The job's current value is `{param.name}.{name}`."
                )
    return field.unset_hint if field else ""


def _describe_mistake(use: Operation, unset: str) -> str:
    is_equality = use.operator in ("==", "~=")
    if use.operator == "if" or (is_equality and use.other.type == "nil"):
        return "It is never nil, so this test does not detect that case."
    if is_equality and number_of(use.other) and number_of(use.other) in UNSET_VALUES.values():
        return "This line compares it with a different unset value, which it never equals."
    if unset != "0" and use.operator in _ORDERING + _ARITHMETIC:
        return "This line treats that number as a real quantity."
    return ""


def _may_be_nil(script: ScriptFacts, call: LibraryCall, value: AbstractValue) -> bool:
    """Return whether a value is an optional field that the hook has neither tested nor set before a call."""
    if not (value.field and value.field.type.endswith("?")) or value.has_default or "[i]" in value.path:
        return False
    tests, accesses = script.presence_tests[: call.tests_before], script.accesses[: call.accesses_before]
    paths = [test.value.path for test in tests if test.hook == call.hook]
    paths += [f"{fact.base.path}.{fact.key}" for fact in accesses if fact.written and fact.hook == call.hook]
    paths += [
        use.operand.path for use in script.operations if use.operator in ("==", "~=") and use.other.text
    ]
    paths += [arg.path for other in script.calls if other.name == "type" for arg in other.args]
    return canonical_path(value.path) not in {*map(canonical_path, paths), *script.maybe_tested}


def nil_in_list(script: ScriptFacts) -> Iterator[Problem]:
    """Find `ipairs` over a list of fields in which a nil would hide the later items."""
    reported = set()
    for call in script.calls:
        table = call.args[0].table if call.name == "ipairs" and call.args else None
        if table is None:
            continue
        unchanged = (
            item
            for position, item in enumerate(table.constructor_items[:-1], 1)
            if table.entry(float(position)).value is item
        )
        optional = next((item for item in unchanged if _may_be_nil(script, call, item)), None)
        if optional and call.site not in reported:
            reported.add(call.site)
            message = (
                f"`{optional.path}` is nil if it was not specified. `ipairs` stops at the first nil, so this "
                "loop then skips the rest of the list."
            )
            fix = f'Iterate with `pairs`, or give each item a default, as in `{optional.path} or ""`.'
            yield call.site.problem(RuleId.UNSET_MARKER, message, fix)
