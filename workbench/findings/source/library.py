"""What the functions of Lua's library do to the values that pass through them."""

from tree_sitter import Node

from workbench.findings.source import patterns
from workbench.findings.source.memory import GLOBALS, Memory
from workbench.findings.source.values import (
    UNKNOWN,
    Table,
    Value,
    computed_from,
    joined,
    literal,
    made_from,
    member,
)

STRING_METHODS = frozenset(
    ("byte", "find", "format", "gmatch", "gsub", "len", "lower", "match", "rep", "reverse", "sub", "upper")
)
_KEEP_TEXT = frozenset(("string.lower", "string.upper", "string.sub", "string.rep", "string.reverse"))
_CHECK_NOTHING = frozenset(
    ("slurm", "os", "io", "print", "error", "string", "table", "math", "pairs", "ipairs")
)


def results(memory: Memory, name: str, args: list[Value], node: Node) -> list[Value]:
    first, second, third = [*args, UNKNOWN, UNKNOWN, UNKNOWN][:3]
    match name:
        case "tostring":
            return [first if first.text is not None else made_from([first], "string")]
        case "assert" | "setmetatable":
            memory.script.open_ended |= first is GLOBALS
            return args
        case "type":
            if first.library:
                memory.test(first, node)
            return [computed_from(args, "string")]
        case "rawget":
            found = memory.index(first, second, node)
            memory.test(found, node)
            return [found]
        case "rawset":
            if not first.field:
                memory.assign(first, second, third, node)
            return [first]
        case "load" | "loadstring" | "loadfile" | "setfenv" | "module":
            memory.script.open_ended = True
        case "select":
            return args[1:] if first.text is None else [UNKNOWN]
        case "unpack" | "table.unpack":
            return memory.contents(first.table, node) if first.table else [UNKNOWN]
        case "table.pack":
            return [packed(args)]
        case "table.insert" if first.table:
            memory.append(first.table, args[-1], node)
        case "table.concat":
            return [joined(_items(memory, first, node))]
        case "string.format":
            return [_formatted(first, args[1:])]
        case "string.gsub":
            escaped = second.text is None or patterns.escapes(second.text)
            return [computed_from(args, "string") if escaped else made_from([first, third], "string")]
        case "string.match" | "string.gmatch" | "string.find":
            return _matches(memory, name, first, second)
        case "os.execute":
            return [Value(library=f"os.execute() {memory.file} {node.start_byte}")]
        case _ if name in _KEEP_TEXT:
            return [made_from([first], "string")]
        case _ if name.partition(".")[0] not in _CHECK_NOTHING:
            for arg in args:
                memory.vet(arg)  # By `tonumber`, or by a function that is not in sight.
    return [computed_from(args)]


def packed(values: list[Value], lasting: bool = False) -> Value:
    table = Table(lasting)
    for position, value in enumerate(values, 1):
        table.entry(float(position)).value = value
    return Value("table", table=table)


def _items(memory: Memory, listed: Value, node: Node) -> list[Value]:
    if listed.table:
        return memory.contents(listed.table, node)
    return [member(listed, None)] if listed.field and listed.field.shape == "list" else []


def _formatted(template: Value, args: list[Value]) -> Value:
    if template.text is None:
        return made_from([template, computed_from(args)], "string")
    letters = patterns.conversions(template.text)
    if set(letters) == {"s"} and template.text.count("%") == template.text.count("%s") == len(args):
        texts = tuple(arg.text for arg in args)
        if None not in texts:
            return literal(template.text % texts)
    # %q makes a Lua string, in whose double quotes a shell still expands $(...).
    as_text = [arg for letter, arg in zip(letters, args, strict=False) if letter in "sq"]
    return joined([*as_text, computed_from(args)])


def _matches(memory: Memory, name: str, subject: Value, pattern: Value) -> list[Value]:
    if name != "string.gmatch" and (pattern.text is None or patterns.checks_characters(pattern.text)):
        memory.vet(subject)
    if name == "string.find" or pattern.text is None:
        return [computed_from([subject])]
    wide = patterns.wide_captures(pattern.text)
    return [made_from([subject]) if is_wide else computed_from([subject]) for is_wide in wide]
