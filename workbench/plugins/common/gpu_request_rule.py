"""The rule for scripts that assume that every job with `tres_per_task` requests a GPU."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from workbench.findings.source import syntax
from workbench.findings.source.facts import LibraryCall, PresenceTest, ScriptFacts
from workbench.findings.source.values import AbstractValue
from workbench.slurm.releases import Behaviour
from workbench.util.problems import Problem, RuleId

_CHANGE = Behaviour.CPUS_PER_TASK_FILLS_TRES_PER_TASK
_CPUS_PER_TASK = re.compile("cpus.per.task")
_OTHER_GPU_FIELD = re.compile(r"\.(gres|gpus[-\w]*|tres_per_(job|node|socket))$")
# These functions do not look at the content of a text.
_ONLY_COPIES_TEXT = re.compile(r"slurm\.\w+|string\.format|tostring|type|print|table\.\w+|io\.file\.write")
# Matches a pattern that takes the count of any item, whether it is for CPUs or for GPUs.
_ONLY_DIGITS = re.compile(r"\(?%d[+*]\)?\$?")
# Matches a test of where a job runs, such as `partition == "gpu"` or `is_gpu_partition(job)`.
_GPU_PLACEMENT = re.compile(
    r"""["'][^"' ]*gpu[^"' ]*["']|gpu\w*(part|qos|node)|(part|qos)\w*gpu""", re.IGNORECASE
)


def _tres_per_task_in(value: AbstractValue) -> str:
    return next((taint.path for taint in sorted(value.taints) if taint.key in _CHANGE.value.names), "")


def _tests_placement(test: PresenceTest, branch: Node | None) -> bool:
    """Return whether a test around, beside or under this one explains why the code there mentions GPUs."""
    statement = syntax.enclosing_statement(test.site.node)
    nearby = [*syntax.ancestors(test.site.node), *syntax.descendants(branch)]
    tests = [node.child_by_field_name("condition") for node in nearby]
    if not statement.child_by_field_name("condition"):
        tests += [node for node in syntax.descendants(statement) if syntax.operator(node) in ("==", "~=")]
    return any(_GPU_PLACEMENT.search(syntax.code(node)) for node in tests)


def _reads_names(call: LibraryCall) -> bool:
    """Return whether a function could tell the items for CPUs from those for GPUs."""
    takes_count = call.name in ("string.match", "string.gmatch") and any(
        _ONLY_DIGITS.fullmatch(pattern.text or "") for pattern in call.args[1:2]
    )
    return not (takes_count or _ONLY_COPIES_TEXT.fullmatch(call.name))


def _follows_return_for_cpus(statement: Node) -> bool:
    """Return whether an earlier `if` of the same block tests `cpus_per_task` and always returns."""
    for earlier in syntax.named_children(statement.parent):
        condition, body = (earlier.child_by_field_name(name) for name in ("condition", "consequence"))
        returns = any(node.type == "return_statement" for node in syntax.named_children(body))
        if (
            earlier.end_byte <= statement.start_byte
            and returns
            and _CPUS_PER_TASK.search(syntax.code(condition))
        ):
            return True
    return False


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
    allows_for_cpus = _CPUS_PER_TASK.search(condition) or _follows_return_for_cpus(statement)
    if is_passed_on or allows_for_cpus or re.search("tres.per.task", body):
        return False  # The script allows for CPUs, or the test only protects a use of the value.
    paths = (
        taint.path
        for other in script.presence_tests
        if syntax.enclosing_statement(other.site.node) == statement
        for taint in other.value.taints
    )
    function_name = syntax.enclosing_function(statement).child_by_field_name("name")
    words = f"{syntax.code(function_name)} {condition} {body}"
    if any(map(_OTHER_GPU_FIELD.search, paths)):
        # A script may log any TRES request, or forbid an update to change it.
        is_about_any_tres = syntax.only_affects_log(test.site.node) or test.hook.endswith("_modify")
        return "gpu" in words.lower() or not is_about_any_tres
    return "gpu" in words.lower() and not _tests_placement(test, branches.if_true if branches else None)


def tres_per_task_taken_for_gpus(script: ScriptFacts) -> Iterator[Problem]:
    reads_content = any(
        _tres_per_task_in(arg) for call in script.calls if _reads_names(call) for arg in call.args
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
