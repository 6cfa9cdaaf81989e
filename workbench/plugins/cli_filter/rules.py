"""Finding rules for cli_filter/lua, where options are strings and each has its own unset value."""

from collections import defaultdict
from collections.abc import Iterator

from workbench.commands.parsing import value_types
from workbench.findings.rule import RuleSet
from workbench.findings.source import syntax
from workbench.findings.source.facts import Operation, ScriptFacts
from workbench.findings.source.values import canonical_path
from workbench.plugins.cli_filter.hooks import BY_NAME
from workbench.plugins.common.gpu_request_rule import tres_per_task_taken_for_gpus
from workbench.plugins.common.request_rules import missing_gres_prefix, unchecked_nil
from workbench.util.problems import Problem, RuleId

_WHOLE_NUMBERS = (
    value_types.COUNT,
    value_types.NUMBER,
    value_types.MEGABYTES,
    value_types.MINUTES,
    value_types.NODE_RANGE,
)


def _uses_by_option(script: ScriptFacts) -> dict[str, list[Operation]]:
    uses = defaultdict(list)
    for use in script.operations:
        root, _, name = use.operand.path.partition(".")
        if root == "options" and name in BY_NAME:
            uses[name].append(use)
    return uses


def _is_nil_test(use: Operation) -> bool:
    return use.operator == "if" or (use.operator in ("==", "~=") and use.other.type == "nil")


def _useless_nil_tests(script: ScriptFacts) -> Iterator[Problem]:
    parsed = script.maybe_tested | {
        canonical_path(call.args[0].path)
        for call in script.calls
        if call.args and call.name in ("tonumber", "string.match", "string.find")
    }
    for name, uses in _uses_by_option(script).items():
        field = uses[0].operand.field
        unset = field.unset.strip('"') if field else ""
        compared = any(use.operator in ("==", "~=", "+", "*") and not _is_nil_test(use) for use in uses)
        if not unset or compared or canonical_path(f"options.{name}") in parsed:
            continue
        for use in filter(_is_nil_test, uses):
            if syntax.only_affects_log(use.site.node):
                continue
            message = (
                f'This test cannot detect a missing `--{name}`, because the option is then "{unset}", not '
                "nil."
            )
            yield use.site.problem(RuleId.UNSET_MARKER, message, f'Compare it with "{unset}" instead.')


def _compared_with_numbers(script: ScriptFacts) -> Iterator[Problem]:
    for name, uses in _uses_by_option(script).items():
        for use in uses:
            is_equality = use.operator in ("==", "~=")
            if is_equality and any(other.other.text and other.site.line == use.site.line for other in uses):
                continue  # The line accepts both forms, as in `n == 0 or n == "0"`.
            if use.other.type == "number" and (is_equality or use.operator in ("<", ">", "<=", ">=")):
                message = f"`--{name}` is a string, so comparing it with a number "
                message += "never finds them equal." if is_equality else "raises an error."
                yield use.site.problem(RuleId.WRONG_PARAMETERS, message, "Convert it with `tonumber` first.")


def _floats_written(script: ScriptFacts) -> Iterator[Problem]:
    for access in script.accesses if script.lua != "5.1" else ():
        option = BY_NAME.get(str(access.key)) if access.written and access.base.path == "options" else None
        statement = access.site.node.parent and access.site.node.parent.parent
        if not (option and option.kind in _WHOLE_NUMBERS and statement):
            continue
        pending = syntax.named_children(syntax.named_children(statement)[-1])
        for node in pending:  # The loop appends child nodes to this list.
            if node.type == "binary_expression" and syntax.child_field(node, "operator").type in ("/", "^"):
                message = (
                    f'In Lua {script.lua} this calculation gives a float such as "500.0", which Slurm '
                    f"cannot parse as a value of `--{option.name}`."
                )
                fix = 'Use `string.format("%d", math.floor(number))`.'
                yield access.site.problem(RuleId.VALUE_REFUSED, message, fix)
            elif syntax.operator(node) in ("<", ">", "<=", ">=", "==", "~=", "&", "|", "<<", ">>"):
                continue  # The result is not a float.
            elif node.type in ("binary_expression", "parenthesized_expression"):
                pending += syntax.named_children(node)
            elif node.type == "function_call" and syntax.text(syntax.child_field(node, "name")) == "tostring":
                pending += syntax.named_children(syntax.child_field(node, "arguments"))


RULES = RuleSet(
    source=(
        missing_gres_prefix,
        tres_per_task_taken_for_gpus,
        _useless_nil_tests,
        _compared_with_numbers,
        _floats_written,
    ),
    lint_only=(unchecked_nil,),
)
