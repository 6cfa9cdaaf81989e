"""Numbers that stand for "not given", taken for a quantity or expected to be nil."""

from collections import defaultdict
from collections.abc import Iterator

from workbench.findings.rule import join_sentences
from workbench.findings.source.facts import Operation, ScriptFacts
from workbench.findings.source.values import UNSET_MARKERS, number_of
from workbench.util.problems import Problem, RuleId

_ORDER = ("<", ">", "<=", ">=")
_ARITHMETIC = ("+", "-", "*", "/", "//", "^")


def _bound(marker: float) -> float:
    """A script that compares with so large a number is looking for the marker."""
    return min(0.9 * marker, 10_000_000)


def _checks_for(marker: float, use: Operation) -> bool:
    number = number_of(use.other)
    if use.operator in ("==", "~="):
        return number == marker or not (use.other.type or use.other.library)
    is_bound = use.other.library == "slurm.MEM_PER_CPU" or (number is not None and number >= _bound(marker))
    return use.operator in _ORDER and (marker == 0 or is_bound)


def _clamps(script: ScriptFacts, use: Operation) -> bool:
    """`if job.time_limit > MAX then job.time_limit = MAX end` replaces the marker too."""
    test = use.site.node.parent
    while test and test.type.endswith("_expression"):
        test = test.parent
    body = test.child_by_field_name("consequence") if test and use.operator in _ORDER else None
    return body is not None and any(
        access.written
        and f"{access.base.path}.{access.key}" == use.operand.path
        and access.site.file == use.site.file
        and body.start_byte <= access.site.node.start_byte < body.end_byte
        for access in script.accesses
    )


def unset_markers(script: ScriptFacts) -> Iterator[Problem]:
    uses: dict[tuple[str, str], list[Operation]] = defaultdict(list)
    for use in script.operations:
        field = use.operand.field
        if field and field.unset in UNSET_MARKERS:
            uses[use.operand.path, field.unset].append(use)
    for (path, unset), operations in uses.items():
        if any(_checks_for(UNSET_MARKERS[unset], use) or _clamps(script, use) for use in operations):
            continue
        name = "0" if unset == "0" else f"slurm.{unset}"
        value = name if unset == "0" else f"{name} ({UNSET_MARKERS[unset]:.0f})"
        reported = set()
        for use in sorted(operations, key=lambda use: use.operator not in _ORDER + _ARITHMETIC):
            if (mistake := _mistake(use, unset)) and use.site.line not in reported:
                reported.add(use.site.line)
                message = f"When it is not given, `{path}` is {value}. {mistake}"
                here = [other for other in operations if other.site == use.site]
                message = join_sentences(message, _why_not_given(script, here))
                yield use.site.problem(RuleId.UNSET_MARKER, message, f"Test `{path} == {name}` first.")


def _why_not_given(script: ScriptFacts, uses: list[Operation]) -> str:
    """Another argument may hold the value that was meant. Else the field's own remark, if it has one."""
    field, (root, _, name) = uses[0].operand.field, uses[0].operand.path.partition(".")
    for hook in (script.hook(use.hook) for use in uses if use.hook):
        for param in hook.params[1:] if hook.params[0].name == root else ():
            if param.shape == "record" and any(other.name == name for other in param.fields):
                return (
                    f"In {hook.name}, `{root}` holds only what is to change: "
                    f"the job's own value is `{param.name}.{name}`."
                )
    return field.unset_hint if field else ""


def _mistake(use: Operation, unset: str) -> str:
    is_equality = use.operator in ("==", "~=")
    if use.operator == "if" or (is_equality and use.other.type == "nil"):
        return "It is never nil, so this test cannot tell."
    if is_equality and number_of(use.other) and number_of(use.other) in UNSET_MARKERS.values():
        return "This compares it with another marker, which it never equals."
    if unset != "0" and use.operator in _ORDER + _ARITHMETIC:
        return "This takes that for a quantity."
    return ""
