"""Rules for job_submit scripts that wrongly conclude that the user did not give a value."""

import re
from collections.abc import Iterator
from itertools import takewhile

from tree_sitter import Node

from workbench.findings.rules.unset_values import (
    assigned_paths,
    groups_large_values_with_nil,
    large_values_first,
)
from workbench.findings.source import syntax
from workbench.findings.source.facts import Operation, PresenceTest, ScriptFacts, SourceSite
from workbench.findings.source.values import UNSET_VALUES, number_of
from workbench.plugins.job_submit.hooks import MODIFY, SUBMIT
from workbench.slurm.constants import MEM_PER_CPU
from workbench.util.problems import Problem, RuleId

# `scontrol update` has no key for any of these fields.
_NIL_IN_UPDATE = re.compile(
    r"job_desc\.(script|argv|acctg_freq|batch_features|container|network|req_context|selinux_context"
    r"|spank_job_env|environment\..+)"
)
_DOES_NOTHING = re.compile(r'(return( (nil|false|0|""|\{ \}|slurm \. SUCCESS))?( ;)?)?')
_MEMORY = "job_desc.pn_min_memory"
_LARGEST_REAL_MEMORY_MIB = 10_000_000
_MEMORY_FIX = "Test both `min_mem_per_node` and `min_mem_per_cpu`. They are both nil if no memory was given."


def _distinguishes_updates(test: PresenceTest) -> bool:
    """Return whether the function tests one of its parameters first, which may tell it about an update."""
    function = [test.site.node, *syntax.ancestors(test.site.node)][-1]
    names = map(syntax.text, syntax.named_children(function.child_by_field_name("parameters")))
    end = syntax.enclosing_statement(test.site.node).child_by_field_name("condition") or test.site.node
    earlier = (function.text or b"")[: end.end_byte - function.start_byte].decode(errors="replace")
    return any(
        re.search(rf"\b(if|elseif|not|and|or)[\s(]+{re.escape(name)}\b(?!\s*[.\[:])", earlier)
        for name in list(names)[1:]
        if "uid" not in name
    )


def _is_comparison(node: Node) -> bool:
    return node.type == "binary_expression" and node.children[1].type in ("==", "~=")


def _branch_for_nil(test: PresenceTest, branches: syntax.Branches) -> Node | None:
    return branches.if_true if _is_comparison(test.site.node) and test.true_if_nil else branches.if_false


def _acts_on_nil(test: PresenceTest) -> bool:
    """Return whether the script does something if the value is nil, other than to skip some code."""
    node = test.site.node
    branches = syntax.branches(node)
    if branches is None:
        return test.true_if_nil or (
            _is_comparison(node) and syntax.enclosing_statement(node).type != "function_call"
        )
    branch = _branch_for_nil(test, branches)
    if branch and branch.type == "elseif_statement":
        return False  # It goes on to another test.
    return not _DOES_NOTHING.fullmatch(syntax.code(branch).removeprefix("else").strip())


def fields_missing_in_update(script: ScriptFacts) -> Iterator[Problem]:
    tests = [test for test in script.presence_tests if _NIL_IN_UPDATE.fullmatch(test.value.path)]
    in_submission = {test.site for test in tests if test.hook == SUBMIT.name}
    reported = set()
    for test in tests:
        place = (test.site.file, test.site.line)
        if test.hook != MODIFY.name or test.value.has_default or test.is_under_flag or place in reported:
            continue
        # A function that both hooks use may correctly skip its checks in an update.
        if test.site in in_submission and (not _acts_on_nil(test) or _distinguishes_updates(test)):
            continue
        reported.add(place)
        name = test.value.path.removeprefix("job_desc.")
        message = (
            f"In {MODIFY.name}, `job_desc.{name}` is always nil, because `scontrol` sends only the fields "
            "that it changes. This test therefore gives the same result for every job."
        )
        in_record = any(field.name == name for field in script.hook(MODIFY.name).params[1].fields)
        alternative = f", or read `job_rec.{name}` in an update" if in_record else ""
        fix = f"Make this test only in {SUBMIT.name}{alternative}."
        yield test.site.problem(RuleId.UNSET_MARKER, message, fix)


def _threshold(use: Operation) -> float | None:
    return MEM_PER_CPU if use.other.library == "slurm.MEM_PER_CPU" else number_of(use.other)


def _later_code(node: Node) -> Iterator[Node]:
    """Yield the syntax nodes that follow an expression in its function."""
    function = [node, *syntax.ancestors(node)][-1]
    return (other for other in syntax.descendants(function) if other.start_byte >= node.end_byte)


def _selected_code(test: Node) -> syntax.Branches | None:
    """Return what a test chooses between: in an `if`, in `test and a or b`, or later through a variable."""
    if found := syntax.branches(test) or syntax.choices(test):
        return found
    around = takewhile(lambda node: node.type != "expression_list", syntax.ancestors(test))
    operators = [syntax.operator(node) for node in around if node.type != "parenthesized_expression"]
    names = syntax.assigned_names(syntax.enclosing_statement(test))
    if len(names) != 1 or not set(operators) <= {"and", "or", "not"}:
        return None
    use = next((node for node in _later_code(test) if syntax.text(node) in names and not node.children), None)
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
    if any("_mem" in path for path in assigned_paths(script, file, changed)):
        return True
    variables = syntax.assigned_names(changed)
    return any(
        node.type == "assignment_statement"
        and syntax.code(syntax.named_children(node)[-1]) in variables
        and any("_mem" in path for path in assigned_paths(script, file, node))
        for node in _later_code(changed)
    )


def _rejects(script: ScriptFacts, file: str, branch: Node | None) -> bool:
    # In `return test and slurm.ERROR or slurm.SUCCESS`, the branch is only the error code.
    if branch and re.fullmatch(r"slurm \. [EF]\w+", syntax.code(branch)):
        return any(
            fact.site == SourceSite(file, syntax.enclosing_statement(branch)) for fact in script.returns
        )
    return any(
        fact.site.is_inside(file, branch)
        and fact.values
        and fact.values[0].library.startswith(("slurm.E", "slurm.F"))
        for fact in script.returns
    )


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
    for use, threshold in comparisons:
        if tests_flag and any(_excludes_unset(other, use) for other in uses):
            continue  # The comparison is a deliberate test for `--mem-per-cpu`.
        branches = large_values_first(use, _selected_code(use.site.node))
        if (
            not (branches and threshold)
            or threshold > MEM_PER_CPU
            or (tests_flag and threshold < MEM_PER_CPU)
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
        if _overwrites_memory(script, use, large):
            outcome = "The script overwrites the memory that the user requested."
        elif stands_for_unset and _rejects(script, use.site.file, large):
            outcome = "The script rejects such a job, although it specifies its memory."
        else:
            continue
        message = (
            f"With `--mem-per-cpu`, `{_MEMORY}` is the size plus `slurm.MEM_PER_CPU` (2^63), so this test "
            f"cannot tell it from a job that gives no memory. {outcome}"
        )
        yield use.site.problem(RuleId.UNSET_MARKER, message, _MEMORY_FIX)


def default_memory_replaces_memory_per_cpu(script: ScriptFacts) -> Iterator[Problem]:
    """Find a default for `min_mem_per_node` in a script that never looks at the memory per CPU."""
    reads = {access.key for access in script.accesses if not access.written}
    if reads & {"min_mem_per_cpu", "pn_min_memory", None}:  # None is a key that is not a constant.
        return
    tests = {test.site: test for test in script.presence_tests if test.hook == SUBMIT.name}
    for site, test in tests.items():
        branches = syntax.branches(site.node) if test.value.path == "job_desc.min_mem_per_node" else None
        if branches and any(
            "_mem" in path for path in assigned_paths(script, site.file, _branch_for_nil(test, branches))
        ):
            message = (
                "With `--mem-per-cpu`, `job_desc.min_mem_per_node` is nil too, so this test cannot tell it "
                "from a job that gives no memory. The script overwrites the memory that the user requested."
            )
            yield site.problem(RuleId.UNSET_MARKER, message, _MEMORY_FIX)
