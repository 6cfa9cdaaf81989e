"""Rules for job_submit scripts that confuse the memory per node with the memory per CPU."""

import re
from collections.abc import Iterator
from itertools import takewhile

from tree_sitter import Node

from workbench.findings.rules.unset_values import (
    assigned_paths,
    groups_large_values_with_nil,
    large_values_first,
    threshold_branches,
)
from workbench.findings.source import syntax
from workbench.findings.source.facts import Operation, ScriptFacts, SourceSite
from workbench.findings.source.values import UNSET_VALUES, number_of
from workbench.plugins.job_submit.hooks import SUBMIT
from workbench.slurm.constants import MEM_PER_CPU
from workbench.util.problems import Problem, RuleId

_MEMORY = "job_desc.pn_min_memory"
_MEMORY_FIELDS = {_MEMORY, "job_desc.min_mem_per_node", "job_desc.min_mem_per_cpu"}
_LARGEST_REAL_MEMORY_MIB = 10_000_000
_MEMORY_FIX = "Test both `min_mem_per_node` and `min_mem_per_cpu`. They are both nil if no memory was given."


def _threshold(use: Operation) -> float | None:
    return MEM_PER_CPU if use.other.library == "slurm.MEM_PER_CPU" else number_of(use.other)


def _assigns_memory(script: ScriptFacts, file: str, code: Node) -> bool:
    return not _MEMORY_FIELDS.isdisjoint(assigned_paths(script, file, code))


def _later_code(node: Node) -> Iterator[Node]:
    """Yield the syntax nodes that follow an expression in its function."""
    for outer in (node, *syntax.ancestors(node))[:-1]:
        for later in syntax.named_children(outer.parent):
            if later.start_byte >= outer.end_byte:
                yield from syntax.descendants(later)


def _call_with_memory(function: Node) -> Node | None:
    """Return the first call of a helper function that passes it `pn_min_memory`."""
    name, root = syntax.code(function.child_by_field_name("name")), function
    while root.parent:
        root = root.parent
    calls = (node for node in syntax.descendants(root) if node.type == "function_call")
    wanted = re.compile(rf"{re.escape(name)} \( \w+ \. pn_min_memory \)")
    return next((call for call in calls if wanted.fullmatch(syntax.code(call))), None)


def _selected_code(test: Node) -> syntax.Branches | None:
    """Return what a test chooses between: in an `if` or `test and a or b`, directly or through a name."""
    if found := syntax.branches(test) or syntax.choices(test):
        return found
    around = takewhile(lambda node: node.type != "expression_list", syntax.ancestors(test))
    operators = [syntax.operator(node) for node in around if node.type != "parenthesized_expression"]
    if not set(operators) <= {"and", "or", "not"}:
        return None
    statement, use = syntax.enclosing_statement(test), None
    if statement.type == "return_statement":
        use = _call_with_memory(syntax.enclosing_function(test))
    elif len(names := syntax.assigned_names(statement)) == 1:
        use = next(
            (node for node in _later_code(test) if syntax.text(node) in names and not node.children), None
        )
    if use is None or syntax.operator(use.parent) in ("==", "~="):
        return None
    found = syntax.branches(use) or syntax.choices(use)
    return syntax.Branches(*reversed(found)) if found and operators.count("not") % 2 else found


def _overwrites_memory(script: ScriptFacts, use: Operation, large: Node | None) -> bool:
    """Return whether the code for large values sets the job's memory, directly or through a variable."""
    if large is None:
        return False
    file, is_statement = use.site.file, large.type in ("block", "else_statement", "elseif_statement")
    is_mirrored = syntax.operator(use.site.node) != use.operator
    memory = syntax.code(syntax.child_field(use.site.node, "right" if is_mirrored else "left"))
    if not is_statement and syntax.code(large) in (memory, "nil", "false"):
        return False  # A large value stays as it is, or is not used.
    changed = large if is_statement else syntax.enclosing_statement(large)
    if _assigns_memory(script, file, changed):
        return True
    variables = syntax.assigned_names(changed)
    return bool(variables) and any(
        node.type == "assignment_statement"
        and syntax.code(syntax.named_children(node)[-1]) in variables
        and _assigns_memory(script, file, node)
        for node in _later_code(changed)
    )


def _rejects(script: ScriptFacts, file: str, branch: Node | None) -> bool:
    # In `return test and slurm.ERROR or slurm.SUCCESS`, the branch is only the error code.
    if branch and re.fullmatch(r"slurm \. [EF]\w+", syntax.code(branch)):
        return any(
            fact.site == SourceSite(file, syntax.enclosing_statement(branch)) for fact in script.returns
        )
    return any(fact.site.is_inside(file, branch) and fact.is_rejection for fact in script.returns)


def _excludes_unset(test: Operation, comparison: Operation) -> bool:
    """Return whether a test for the unset value keeps that value away from a later comparison."""
    if number_of(test.other) != UNSET_VALUES["NO_VAL64"] or test.operator not in ("==", "~="):
        return False
    statements = {syntax.enclosing_statement(use.site.node) for use in (test, comparison)}
    is_earlier = test.site.node.start_byte < comparison.site.node.start_byte
    return test.operator == "~=" if len(statements) == 1 else is_earlier


def memory_per_cpu_taken_for_unset(script: ScriptFacts) -> Iterator[Problem]:
    """Find a threshold for `pn_min_memory` above which the script replaces the memory or rejects the job."""
    uses = [use for use in script.operations if use.operand.path == _MEMORY]
    reads = {access.key for access in script.accesses if not access.written}
    removes_flag = any(use.operator in ("-", "%", "&", "~") for use in uses) or any(
        call.name.startswith(("bit", "math.fmod")) and any(arg.path == _MEMORY for arg in call.args)
        for call in script.calls
    )
    if removes_flag or reads & {"min_mem_per_cpu", "min_mem_per_node"}:
        return
    comparisons = [(use, _threshold(use)) for use in uses if use.operator in ("<", ">", "<=", ">=")]
    tests_flag = any(threshold == MEM_PER_CPU for _, threshold in comparisons)
    # A threshold above every real size keeps the flag away from the lower ones.
    highest = max(
        (threshold for _, threshold in comparisons if threshold and threshold <= MEM_PER_CPU), default=0
    )
    for use, threshold in comparisons:
        if tests_flag and any(_excludes_unset(other, use) for other in uses):
            continue  # The comparison is a deliberate test for `--mem-per-cpu`.
        branches = large_values_first(use, _selected_code(use.site.node))
        if (
            not (branches and threshold)
            or threshold > MEM_PER_CPU
            or (highest >= _LARGEST_REAL_MEMORY_MIB and threshold < highest)
        ):
            continue
        large = branches.if_true
        if re.search("per.cpu", syntax.code(large), re.IGNORECASE) and tests_flag:
            continue  # The branch is meant for these jobs.
        if any(
            other.site.is_inside(use.site.file, large) for other in uses if other.operator in ("==", "~=")
        ):
            continue  # The branch goes on to tell the unset value from the flag.
        stands_for_unset = threshold >= _LARGEST_REAL_MEMORY_MIB or groups_large_values_with_nil(use, uses)
        excludes_unset = any(_excludes_unset(other, use) for other in uses)
        if _overwrites_memory(script, use, large):
            outcome = "The script overwrites the memory that the user requested."
        elif (stands_for_unset or excludes_unset) and _rejects(script, use.site.file, large):
            outcome = "The script rejects such a job, although it specifies its memory."
        else:
            continue
        confused_with = "a job that requests too much" if excludes_unset else "a job that gives no memory"
        message = (
            f"With `--mem-per-cpu`, `{_MEMORY}` is the size plus `slurm.MEM_PER_CPU` (2^63), so this test "
            f"cannot tell it from {confused_with}. {outcome}"
        )
        yield use.site.problem(RuleId.UNSET_MARKER, message, _MEMORY_FIX)


def _sets_memory(script: ScriptFacts, file: str, code: Node | None) -> bool:
    if code is None or code.type == "elseif_statement":  # An `elseif` goes on to another test.
        return False
    return _assigns_memory(script, file, code)


def _defaults_that_set_memory(script: ScriptFacts, path: str) -> Iterator[SourceSite]:
    """Yield each test of a memory field after which the script sets the memory if that field is nil."""
    tests = [test for test in script.presence_tests if (test.hook, test.value.path) == (SUBMIT.name, path)]
    for test in tests:
        if not test.value.has_default and _sets_memory(script, test.site.file, test.branch_for_nil):
            yield test.site
    if tests:
        return  # They may keep nil away from a default such as `or 0`.
    uses = [use for use in script.operations if (use.hook, use.operand.path) == (SUBMIT.name, path)]
    comparisons = [use for use in uses if use.operator in ("<", ">", "<=", ">=", "==", "~=")]
    for use in uses:
        default = re.fullmatch(r".* or (\w[\w .]*)", syntax.code(use.site.node))
        statement = syntax.enclosing_statement(use.site.node)
        if use.operator != "if" or syntax.operator(use.site.node) != "or" or not default:
            continue
        if statement.type == "assignment_statement" and _sets_memory(script, use.site.file, statement):
            yield use.site
        elif default[1] == "0" and len(comparisons) == 1 and comparisons[0].operand.has_default:
            branches = threshold_branches(comparisons[0])
            if branches and _sets_memory(script, comparisons[0].site.file, branches.if_false):
                yield use.site


def default_memory_replaces_request(script: ScriptFacts) -> Iterator[Problem]:
    """Find a default for one of the two memory fields in a script that has not read the other."""
    accesses = [access for access in script.accesses if access.hook == SUBMIT.name]
    writes = (
        position
        for position, access in enumerate(accesses)
        if access.written and f"{access.base.path}.{access.key}" in _MEMORY_FIELDS
    )
    reads = {access.key for access in accesses[: max(writes, default=0)] if not access.written}
    for field, other_field, other_option in (
        ("min_mem_per_node", "min_mem_per_cpu", "--mem-per-cpu"),
        ("min_mem_per_cpu", "min_mem_per_node", "--mem"),
    ):
        if reads & {other_field, "pn_min_memory", None}:  # None is a key that is not a constant.
            continue
        message = (
            f"With `{other_option}`, `job_desc.{field}` is nil too, so this test cannot tell it from a job "
            "that gives no memory. The script overwrites the memory that the user requested."
        )
        for site in _defaults_that_set_memory(script, f"job_desc.{field}"):
            yield site.problem(RuleId.UNSET_MARKER, message, _MEMORY_FIX)
