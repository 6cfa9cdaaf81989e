"""Models how the functions of Lua's standard library transform abstract values."""

import re

from msgspec.structs import replace
from tree_sitter import Node

from workbench.findings.source import patterns, syntax
from workbench.findings.source.environment import GLOBALS, StaticEnvironment
from workbench.findings.source.values import (
    UNKNOWN,
    AbstractTable,
    AbstractValue,
    computed_from,
    concatenation,
    float_ids_in,
    literal,
    member_value,
    text_containing,
    without_start,
)

STRING_METHODS = frozenset(
    ("byte", "find", "format", "gmatch", "gsub", "len", "lower", "match", "rep", "reverse", "sub", "upper")
)
_NON_VALIDATING = frozenset(
    ("slurm", "os", "io", "print", "error", "string", "table", "math", "pairs", "ipairs")
) | {"cjson", "json", "lyaml", "socket", "lfs"}
# A function with such a name is assumed to raise an error for a text that it does not accept.
_VALIDATOR_NAME = re.compile(r"check(?!point)|valid|verif|assert|ensure|safe|allow", re.IGNORECASE)


def call_results(
    environment: StaticEnvironment, name: str, args: list[AbstractValue], node: Node
) -> list[AbstractValue]:
    first, second, third = [*args, UNKNOWN, UNKNOWN, UNKNOWN][:3]
    match name:
        case "tostring":
            text = replace(text_containing([first], "string"), float_ids=float_ids_in([first]))
            return [first if first.text is not None else text]
        case "tonumber" if first.field and first.field.type.startswith("number"):
            return [first]
        case "math.floor" | "math.tointeger" if first.field and first.field.unset and not float_ids_in(args):
            return [first]
        case "string.byte":
            environment.mark_sanitized(first)  # The script examines each character.
        case "cjson.encode" | "cjson.safe.encode" | "json.encode" if first.table:
            # JSON does not escape the characters that are special to a shell.
            text = concatenation(environment.contents(first.table, node))
            return [replace(text, float_ids=frozenset())]
        case "tonumber":
            environment.mark_sanitized(first)
            return [replace(computed_from(args), float_ids=float_ids_in([first]))]  # A float stays a float.
        case "assert" | "setmetatable":
            if name == "assert":
                environment.record_decision(first, node)
            environment.script.may_define_unknown_globals |= first is GLOBALS
            return args
        case "type":
            if first.library:
                environment.record_truth_test(first, node)
            return [computed_from(args, "string")]
        case "rawget":
            found = environment.index(first, second, node)
            environment.record_truth_test(found, node)
            return [found]
        case "rawset":
            if not first.field:
                environment.assign(first, second, third, node)
            return [first]
        case "load" | "loadstring" | "loadfile" | "setfenv" | "module" | "dofile" | "require":
            environment.script.may_define_unknown_globals = True
        case "select":
            return args[1:] if first.text is None else [UNKNOWN]
        case "unpack" | "table.unpack":
            return environment.contents(first.table, node) if first.table else [UNKNOWN]
        case "table.pack":
            return [list_table(args)]
        case "table.insert" if first.table:
            environment.append(first.table, args[-1], node)
        case "table.concat":
            return [concatenation(_items(environment, first, node))]
        case "string.format":
            return [_format_result(first, args[1:])]
        case "string.gsub":
            escaped = second.text is None or patterns.is_escaping_pattern(second.text)
            text = computed_from(args, "string") if escaped else text_containing([first, third], "string")
            text = without_start(text) if "/" in (second.text or "") else text
            keeps_fraction = second.text is not None and not patterns.may_match_fraction(second.text)
            return [replace(text, float_ids=float_ids_in([first, third] if keeps_fraction else [third]))]
        case "string.match" | "string.gmatch" | "string.find":
            return _match_results(environment, name, first, second)
        case "io.lines" | "io.file.lines" | "io.file.read" if second.text not in ("n", "*n", "*number"):
            return [replace(computed_from(args), is_from_file=True)]
        case "os.execute":
            status = f"os.execute() {environment.file} {node.start_byte}"
            return [AbstractValue(library=status), UNKNOWN, AbstractValue(library=f"code of {status}")]
        case "string.lower" | "string.upper" | "string.rep":
            return [replace(text_containing([first], "string"), float_ids=float_ids_in([first]))]
        case "math.abs":
            return [replace(computed_from(args), float_ids=float_ids_in([first]))]
        case "string.sub" | "string.reverse":
            text = text_containing([first], "string")
            return [text if second.constant == 1 else without_start(text)]
        case _ if name.partition(".")[0] not in _NON_VALIDATING:
            return [_unknown_function_result(environment, args, node)] * 2  # As in `ok, error`.
    return [computed_from(args)]


def _unknown_function_result(
    environment: StaticEnvironment, args: list[AbstractValue], node: Node
) -> AbstractValue:
    """An unknown function validates a text if its name says so, or if the script later tests its result.

    It cannot validate a text that it receives as part of a longer string, such as a message or a URL.
    """
    for arg in args:
        environment.mark_maybe_tested(arg)
    examined = frozenset(taint for arg in args for taint in arg.taints if not taint.embedded)
    callee = syntax.child_field(node, "name")
    written = syntax.named_children(syntax.child_field(node, "arguments"))
    if written and syntax.text(callee) in ("pcall", "xpcall"):
        callee = written[0]
    if _VALIDATOR_NAME.search(syntax.text(callee)):
        environment.mark_sanitized(text_containing(args))
    return replace(computed_from(args), examined=examined)


def list_table(values: list[AbstractValue], persistent: bool = False) -> AbstractValue:
    table = AbstractTable(persistent)
    table.constructor_items = values
    for position, value in enumerate(values, 1):
        table.entry(float(position)).value = value
    return AbstractValue("table", table=table)


def _items(environment: StaticEnvironment, listed: AbstractValue, node: Node) -> list[AbstractValue]:
    if listed.table:
        return environment.contents(listed.table, node)
    return [member_value(listed, None)] if listed.field and listed.field.shape == "list" else []


def _format_result(template: AbstractValue, args: list[AbstractValue]) -> AbstractValue:
    if template.text is None:
        return text_containing([template, computed_from(args)], "string")
    letters = patterns.format_conversions(template.text)
    if set(letters) == {"s"} and template.text.count("%") == template.text.count("%s") == len(args):
        texts = tuple(arg.text for arg in args)
        if None not in texts:
            return literal(template.text % texts)
    # %q produces a Lua string in double quotes, inside which a shell still expands $(...).
    as_text = [arg for letter, arg in zip(letters, args, strict=False) if letter in "sq"]
    return concatenation([template, *as_text, computed_from(args)])


def _match_results(
    environment: StaticEnvironment, name: str, subject: AbstractValue, pattern: AbstractValue
) -> list[AbstractValue]:
    if name != "string.gmatch" and (pattern.text is None or patterns.checks_characters(pattern.text)):
        environment.mark_sanitized(subject)
    if name == "string.find" or pattern.text is None:
        return [computed_from([subject])]
    unrestricted = patterns.unrestricted_captures(pattern.text)
    text = text_containing([subject])
    text = without_start(text) if patterns.may_skip_start(pattern.text) else text
    return [text if is_unrestricted else computed_from([subject]) for is_unrestricted in unrestricted]
