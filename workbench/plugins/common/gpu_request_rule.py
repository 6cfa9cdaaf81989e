"""The rule for scripts that assume that every job with `tres_per_task` requests a GPU."""

import re
from collections.abc import Iterator

from workbench.findings.source import syntax
from workbench.findings.source.facts import PresenceTest, ScriptFacts
from workbench.findings.source.values import AbstractValue
from workbench.slurm.releases import Behaviour
from workbench.util.problems import Problem, RuleId

_CHANGE = Behaviour.CPUS_PER_TASK_FILLS_TRES_PER_TASK
_OTHER_GPU_FIELD = re.compile(r"\.(gres|gpus[-\w]*|tres_per_(job|node|socket))$")
# These functions do not look at the content of a text.
_ONLY_COPIES_TEXT = re.compile(r"slurm\.\w+|string\.format|tostring|type|print|table\.\w+|io\.file\.write")


def _tres_per_task_in(value: AbstractValue) -> str:
    return next((taint.path for taint in sorted(value.taints) if taint.key in _CHANGE.value.names), "")


def _is_about_gpus(script: ScriptFacts, test: PresenceTest) -> bool:
    """Return whether the statement also tests another GPU field, or it or its function's name says "gpu"."""
    statement = syntax.enclosing_statement(test.site.node)
    branches = syntax.branches(test.site.node)
    condition = syntax.code(statement.child_by_field_name("condition") or statement)
    body = syntax.code(branches.if_true) if branches else ""
    is_passed_on = branches and any(
        call.site.is_inside(test.site.file, branches.if_true) and any(map(_tres_per_task_in, call.args))
        for call in script.calls
    )
    if is_passed_on or re.search("cpus.per.task", condition) or re.search("tres.per.task", body):
        return False  # The script allows for CPUs, or the test only protects a use of the value.
    paths = (
        taint.path
        for other in script.presence_tests
        if syntax.enclosing_statement(other.site.node) == statement
        for taint in other.value.taints
    )
    function_name = [statement, *syntax.ancestors(statement)][-1].child_by_field_name("name")
    words = f"{syntax.code(function_name)} {condition} {body}"
    return any(map(_OTHER_GPU_FIELD.search, paths)) or "gpu" in words.lower()


def tres_per_task_taken_for_gpus(script: ScriptFacts) -> Iterator[Problem]:
    reads_content = any(
        _tres_per_task_in(arg)
        for call in script.calls
        if not _ONLY_COPIES_TEXT.fullmatch(call.name)
        for arg in call.args
    ) or any(
        _tres_per_task_in(use.operand) and use.other.text
        for use in script.operations
        if use.operator in ("==", "~=")
    )
    if reads_content or not script.declaration.release.has(_CHANGE):
        return
    reported = set()
    for test in script.presence_tests:
        path, place = _tres_per_task_in(test.value), (test.site.file, test.site.line)
        if path and place not in reported and _is_about_gpus(script, test):
            reported.add(place)
            message = (
                f"This line treats a job that has `{path}` as one that requests a GPU. Since Slurm "
                f"{_CHANGE.value.release}, `--cpus-per-task` also sets that field, with a `cpu` item."
            )
            yield test.site.problem(RuleId.WRONG_PARAMETERS, message, _CHANGE.value.fix)
