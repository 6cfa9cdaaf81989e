"""Rules for `slurm_job_modify`, whose `job_desc` contains only the fields that an update changes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from tree_sitter import Node

from workbench.findings.source import syntax
from workbench.findings.source.facts import HookReturn, Operation, PresenceTest, ScriptFacts, SourceSite
from workbench.findings.source.values import UNSET_VALUES, number_of
from workbench.plugins.job_submit.hooks import MODIFY, SUBMIT
from workbench.util.problems import Problem, RuleId

# `scontrol update` has no key for any of these fields.
_NIL_IN_UPDATE = re.compile(
    r"job_desc\.(script|argv|acctg_freq|batch_features|container|network|req_context|selinux_context"
    r"|spank_job_env|environment\..+)"
)
_CHECK_NAME = re.compile(r"check|valid|verif|allow|(\b|_)ok\b", re.IGNORECASE)
_DOES_NOTHING = re.compile(
    r"(slurm \. log_(debug\d?|verbose) \( .* \) ?)?"
    r'(return( (nil|false|0|"[^"]*"|\{ \}|slurm \. SUCCESS))?( ;)?)?'
)


def _distinguishes_updates(test: PresenceTest) -> bool:
    """Return whether the function tests one of its parameters first, which may tell it about an update."""
    function = syntax.enclosing_function(test.site.node)
    names = map(syntax.text, syntax.named_children(function.child_by_field_name("parameters")))
    end = syntax.enclosing_statement(test.site.node).child_by_field_name("condition") or test.site.node
    earlier = (function.text or b"")[: end.end_byte - function.start_byte].decode(errors="replace")
    return any(
        re.search(rf"\b(if|elseif|not|and|or)[\s(]+{re.escape(name)}\b(?!\s*[.\[:])", earlier)
        for name in list(names)[1:]
        if "uid" not in name
    )


def _is_in_general_helper(test: PresenceTest) -> bool:
    """Return whether a function such as `is_empty(value)` tests its parameter. Its caller may be correct."""
    parameters = syntax.enclosing_function(test.site.node).child_by_field_name("parameters")
    tested = re.sub(r" [=~]= nil$", "", syntax.code(test.site.node))
    return tested in map(syntax.text, syntax.named_children(parameters))


def _acts_on_nil(test: PresenceTest) -> bool:
    """Return whether the script does something if the value is nil, other than to skip some code."""
    node = test.site.node
    if syntax.branches(node) is None:
        return test.true_if_nil or (
            syntax.operator(node) in ("==", "~=") and syntax.enclosing_statement(node).type != "function_call"
        )
    branch = test.branch_for_nil
    if branch and branch.type == "elseif_statement":
        return False  # It goes on to another test.
    function_name = syntax.code(syntax.enclosing_function(node).child_by_field_name("name"))
    if syntax.code(branch) == "return true" and _CHECK_NAME.search(function_name):
        return False  # The request passes the check.
    return not _DOES_NOTHING.fullmatch(syntax.code(branch).removeprefix("else").strip())


def fields_missing_in_update(script: ScriptFacts) -> Iterator[Problem]:
    tests = [test for test in script.presence_tests if _NIL_IN_UPDATE.fullmatch(test.value.path)]
    in_submission = {test.site for test in tests if test.hook == SUBMIT.name}
    reported = set()
    for test in tests:
        place = (test.site.file, test.site.line)
        if test.hook != MODIFY.name or test.value.has_default or test.is_under_flag or place in reported:
            continue
        if _is_in_general_helper(test):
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


def _result_without_fields(use: Operation) -> bool | None:
    """Return the result of one test for an ordinary user who gives no field, or None if it is unknown."""
    field, is_equality = use.operand.field, use.operator in ("==", "~=")
    if use.operand.path.endswith("_uid") and is_equality and use.other.constant == 0:
        return use.operator == "~="
    if field is None or use.operand.record != "job_desc" or use.operand.has_default:
        return None
    if field.type.endswith("?") and use.operator == "if":
        return False
    if field.type.endswith("?") and is_equality and use.other.type:
        return (use.other.type == "nil") == (use.operator == "==")
    if is_equality and field.unset in UNSET_VALUES and number_of(use.other) == UNSET_VALUES[field.unset]:
        return use.operator == "=="
    return None


def _evaluate(node: Node, uses: Mapping[Node | None, list[Operation]]) -> bool | None:
    """Return the result of a condition for a request that gives no field, or None if it is unknown."""
    operator = syntax.operator(node)
    if node.type == "parenthesized_expression" or operator == "not":
        inner = _evaluate(syntax.named_children(node)[0], uses)
        return None if inner is None else inner != (operator == "not")
    if operator in ("and", "or"):
        left, right = (syntax.child_field(node, side) for side in ("left", "right"))
        results = {_evaluate(left, uses), _evaluate(right, uses)}
        decisive = operator == "or"
        return decisive if decisive in results else None if None in results else not decisive
    # The truth test of the left side of `and` and `or` is recorded for the whole expression.
    is_left = syntax.operator(node.parent) in ("and", "or") and node.prev_sibling is None
    place = node.parent if is_left and not operator else node
    here = (use for use in uses.get(place, ()) if use.operand.field)
    results = {_result_without_fields(use) for use in here if bool(operator) != (use.operator == "if")}
    return results.pop() if len(results) == 1 else None


def _conditions(fact: HookReturn) -> Iterator[tuple[SourceSite, bool]]:
    """Yield each condition around a `return`, with the result that leads to it."""
    for clause in fact.clauses:
        statement = clause.node if clause.node.type == "if_statement" else clause.node.parent
        assert statement
        for other in (statement, *statement.children_by_field_name("alternative")):
            if condition := other.child_by_field_name("condition"):
                yield SourceSite(clause.file, condition), other == clause.node
            if other == clause.node:
                break


def _is_reached(fact: HookReturn, evaluate: Callable[[Node], bool | None]) -> bool | None:
    """Return whether the conditions around a `return` hold for a request that gives no field."""
    results = [(evaluate(site.node), needed) for site, needed in _conditions(fact)]
    if any(result is not None and result != needed for result, needed in results):
        return False
    return None if any(result is None for result, _ in results) else True


def _required_fields(fact: HookReturn, uses: list[Operation]) -> list[str]:
    """Return the fields of `job_desc` that the conditions around a `return` test."""
    sites = [site for site, _ in _conditions(fact)]
    tested = (use for use in uses if any(use.site.is_inside(site.file, site.node) for site in sites))
    return list(dict.fromkeys(use.operand.path for use in tested if use.operand.record == "job_desc"))


def _rejections_without_fields(script: ScriptFacts, hook: str) -> Iterator[tuple[HookReturn, list[str]]]:
    """Yield each rejection of a request that gives no field, with the fields that would avoid it."""
    uses = [use for use in script.operations if use.hook == hook]
    by_node: dict[Node | None, list[Operation]] = defaultdict(list)
    for use in uses:
        by_node[use.site.node].append(use)
    # Each `return` in a chain of `elseif` clauses depends on all the conditions before it.
    evaluate = cache(lambda condition: _evaluate(condition, by_node))
    for fact in (fact for fact in script.returns if fact.hook == hook):
        is_reached = _is_reached(fact, evaluate)
        if fact.is_rejection and is_reached:
            yield fact, _required_fields(fact, uses)
        elif hook == MODIFY.name and not fact.is_rejection and is_reached is not False:
            return  # The hook may accept such an update before it gets to any later rejection.


def _may_supply(script: ScriptFacts, rejection: HookReturn, paths: list[str]) -> bool:
    """Return whether the hook reads one of the fields from `job_rec`, or may set it before a rejection."""
    for access in script.accesses:
        if access.hook == MODIFY.name and (access.key is None or f"job_desc.{access.key}" in paths):
            outermost = rejection.clauses[0]
            is_later = (
                access.site.is_inside(outermost.file, outermost.node)
                and access.site.line > rejection.site.line
            )
            if access.base.path == "job_rec" or (access.written and access.base.field and not is_later):
                return True
    return False


def _may_jump_over(rejection: HookReturn) -> bool:
    site = rejection.site.node
    jumps, labels = set(), set()
    for node in syntax.descendants(syntax.enclosing_function(site)):
        if node.type == "goto_statement" and node.start_byte < site.start_byte:
            jumps.add(syntax.text(syntax.named_children(node)[0]))
        elif node.type == "label_statement" and node.start_byte > site.start_byte:
            labels.add(syntax.text(syntax.named_children(node)[0]))
    return not jumps.isdisjoint(labels)


def updates_rejected_without_field(script: ScriptFacts) -> Iterator[Problem]:
    """Find a field that a submission must have, and that the script also requires in every update."""
    required = {path for _, paths in _rejections_without_fields(script, SUBMIT.name) for path in paths}
    for rejection, paths in _rejections_without_fields(script, MODIFY.name):
        if not paths or not required.issuperset(paths) or any(map(_NIL_IN_UPDATE.fullmatch, paths)):
            continue
        if not (_may_supply(script, rejection, paths) or _may_jump_over(rejection)):
            names = " or ".join(f"`{path}`" for path in paths)
            message = (
                f"In {MODIFY.name}, `job_desc` contains only the requested changes, so this test rejects an "
                f"update that does not set {names}, even if the job already has a value."
            )
            fix = "Check a field in an update only if the update sets it."
            yield rejection.clauses[-1].problem(RuleId.UNSET_MARKER, message, fix)
            return
