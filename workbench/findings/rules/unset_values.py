"""The rule for unset values, such as NO_VAL, that a script uses as a quantity or expects to be nil."""

from collections import defaultdict
from collections.abc import Iterator

from workbench.findings.rule import join_sentences
from workbench.findings.source.facts import Operation, ScriptFacts
from workbench.findings.source.values import UNSET_VALUES, number_of
from workbench.util.problems import Problem, RuleId

_ORDERING = ("<", ">", "<=", ">=")
_ARITHMETIC = ("+", "-", "*", "/", "//", "^")


def _detection_threshold(unset_value: float) -> float:
    """Return the number above which a comparison is assumed to be a test for the unset value."""
    return min(0.9 * unset_value, 10_000_000)


def _tests_for_unset(unset_value: float, use: Operation) -> bool:
    number = number_of(use.other)
    if use.operator in ("==", "~="):
        return number == unset_value or not (use.other.type or use.other.library)
    is_threshold = use.other.library == "slurm.MEM_PER_CPU" or (
        number is not None and number >= _detection_threshold(unset_value)
    )
    return use.operator in _ORDERING and (unset_value == 0 or is_threshold)


def _clamps(script: ScriptFacts, use: Operation) -> bool:
    """Return whether the script caps the field, which replaces an unset value too.

    An example is `if job.time_limit > MAX then job.time_limit = MAX end`.
    """
    test = use.site.node.parent
    while test and test.type.endswith("_expression"):
        test = test.parent
    body = test.child_by_field_name("consequence") if test and use.operator in _ORDERING else None
    return body is not None and any(
        access.written
        and f"{access.base.path}.{access.key}" == use.operand.path
        and access.site.file == use.site.file
        and body.start_byte <= access.site.node.start_byte < body.end_byte
        for access in script.accesses
    )


def unchecked_unset_values(script: ScriptFacts) -> Iterator[Problem]:
    uses: dict[tuple[str, str], list[Operation]] = defaultdict(list)
    for use in script.operations:
        field = use.operand.field
        if field and field.unset in UNSET_VALUES:
            uses[use.operand.path, field.unset].append(use)
    for (path, unset), operations in uses.items():
        if any(_tests_for_unset(UNSET_VALUES[unset], use) or _clamps(script, use) for use in operations):
            continue
        name = "0" if unset == "0" else f"slurm.{unset}"
        value = name if unset == "0" else f"{name} ({UNSET_VALUES[unset]:.0f})"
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
