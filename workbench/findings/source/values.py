"""Abstract values: what static analysis knows about a Lua value without running the script."""

import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Node

from workbench.findings.source import syntax
from workbench.slurm.constants import JOB_FIELD_ALIASES, NO_VAL, NO_VAL8, NO_VAL16, NO_VAL64
from workbench.slurm.declarations import Field

# A `Field.unset` of "0" is for fields that Slurm leaves at zero.
UNSET_VALUES = {
    "0": 0.0,
    "NO_VAL8": float(NO_VAL8),
    "NO_VAL16": float(NO_VAL16),
    "NO_VAL": float(NO_VAL),
    "NO_VAL64": float(NO_VAL64),
}
_CONSTANTS = UNSET_VALUES | {
    "INFINITE16": NO_VAL16 + 1.0,
    "INFINITE": NO_VAL + 1.0,
    "INFINITE64": NO_VAL64 + 1.0,
}
_ID_NAME = re.compile(r"(^|_)(u|g|p|job|step)?id$")
# A float does no harm in a message, a delay or a numeric comparison in awk.
_COMMAND_THAT_ACCEPTS_FLOATS = re.compile(r"\s*(\S*/)?((logger|echo|printf|sleep) [^;&|`$>]*|awk .*== *)")


class Taint(Struct, frozen=True, order=True):
    """Marks a value as containing text that the job's owner controls."""

    path: str
    key: str  # The name of the field or entry. A validation elsewhere is matched by this name.
    embedded: bool = False  # The text has been concatenated into a longer string.
    start_removed: bool = False  # The text may be a part that does not begin where the field begins.


class AbstractValue(Struct, frozen=True):
    """What is known about one Lua value. Every field is optional."""

    type: str = ""  # The Lua type, if it is certain.
    constant: str | float | bool | None = None
    path: str = ""  # How it is reached from a hook's parameter, for example "prep.layers[i].name".
    field: Field | None = None  # The declaration of that path, if there is one.
    library: str = ""  # Its name if the script did not define it, for example "os.execute".
    function: "Closure | None" = None
    table: "AbstractTable | None" = None
    taints: frozenset[Taint] = frozenset()
    depends_on_job: bool = False  # It differs from job to job.
    has_default: bool = False  # It is a field with a replacement for nil, as in `job.name or ""`.
    is_from_file: bool = False  # It is a line that was read from a file or a command.
    float_ids: frozenset[str] = frozenset()  # The paths of ids that it contains as text, such as "1000.0".
    source_ids: frozenset[str] = frozenset()  # The paths of ids that it was computed from, in any form.
    # It is the result of an unknown function for these texts, so a test of it may validate them.
    examined: frozenset[Taint] = frozenset()

    def __hash__(self) -> int:
        return hash((self.constant, self.path, self.library, self.function, self.table, self.taints))

    @property
    def record(self) -> str:
        """The name of the hook parameter at which `path` starts, such as "job_desc"."""
        return self.path.partition(".")[0].partition("[")[0]

    @property
    def text(self) -> str | None:
        return self.constant if isinstance(self.constant, str) else None


UNKNOWN = AbstractValue()
NIL = AbstractValue("nil")


class Cell:
    """A variable, or an entry of a table."""

    __slots__ = ("persistent", "value")

    def __init__(self, value: AbstractValue | None, persistent: bool = False) -> None:
        self.value = value  # None until it is assigned.
        self.persistent = persistent  # The top-level code created it, so it lives as long as its Lua state.


class AbstractTable:
    """A table that the script creates."""

    __slots__ = ("constructor_items", "entries", "unknown_keys")

    def __init__(self, persistent: bool = False) -> None:
        self.entries: dict[str | float, Cell] = {}
        self.constructor_items: list[AbstractValue] = []  # The list that the table was created with.
        self.unknown_keys = Cell(None, persistent)  # The merged values of all keys that are not constants.

    def entry(self, key: str | float) -> Cell:
        if key not in self.entries:
            self.entries[key] = Cell(None, self.unknown_keys.persistent)
        return self.entries[key]

    def known_entries(self) -> list[tuple[str | float, AbstractValue]]:
        return [(key, cell.value) for key, cell in self.entries.items() if cell.value]


Scope = dict[str, Cell]


class Closure:
    """A function that the script defines, with the local variables that it can see."""

    __slots__ = ("file", "method", "node", "scope")

    def __init__(self, file: str, node: Node, scope: Scope, method: bool = False) -> None:
        self.file, self.node, self.scope, self.method = file, node, scope, method

    @property
    def parameters(self) -> list[str]:
        written = syntax.named_children(self.node.child_by_field_name("parameters"))
        return ["self"] * self.method + [syntax.text(name) for name in written]


def literal(constant: str | float | bool) -> AbstractValue:
    kind = "string" if isinstance(constant, str) else "boolean" if isinstance(constant, bool) else "number"
    return AbstractValue(kind, constant)


def number_of(value: AbstractValue) -> float | None:
    if isinstance(value.constant, float):
        return value.constant
    return _CONSTANTS.get(value.library.removeprefix("slurm."))


def canonical_path(path: str) -> str:
    """Return a path or a field's name with any alias replaced, such as `gres` by `tres_per_node`."""
    record, dot, name = path.rpartition(".")
    return record + dot + JOB_FIELD_ALIASES.get(name, name)


def float_ids_in(values: Iterable[AbstractValue]) -> frozenset[str]:
    """Return the paths of the ids that would be written as floats if these values were converted to text."""
    paths: set[str] = set()
    for value in values:
        paths |= value.float_ids
        if value.field and value.field.type.startswith("number") and _ID_NAME.search(value.field.name):
            paths.add(value.path)
    return frozenset(paths)


def _source_ids_in(values: list[AbstractValue]) -> frozenset[str]:
    return float_ids_in(values).union(*(value.source_ids for value in values))


def text_containing(values: list[AbstractValue], kind: str = "") -> AbstractValue:
    """Return a value that contains the text of these values, and therefore has their taints."""
    taints: frozenset[Taint] = frozenset()
    depends_on_job = False
    for value in values:
        taints |= value.taints
        depends_on_job |= value.depends_on_job
    return AbstractValue(
        kind, taints=taints, depends_on_job=depends_on_job, source_ids=_source_ids_in(values)
    )


def concatenation(values: list[AbstractValue]) -> AbstractValue:
    text = text_containing(values)
    taints = frozenset(replace(taint, embedded=True) for taint in text.taints)
    if values and _COMMAND_THAT_ACCEPTS_FLOATS.fullmatch(values[0].text or ""):
        return replace(text, type="string", taints=taints, source_ids=frozenset())
    return replace(text, type="string", taints=taints, float_ids=float_ids_in(values))


def without_start(text: AbstractValue) -> AbstractValue:
    """Return a part of a text that may begin anywhere in it."""
    return replace(text, taints=frozenset(replace(taint, start_removed=True) for taint in text.taints))


def computed_from(values: list[AbstractValue], kind: str = "") -> AbstractValue:
    """Return an untainted value, such as a number or an escaped string, that depends on these values."""
    return AbstractValue(
        kind,
        depends_on_job=any(value.depends_on_job for value in values),
        examined=frozenset(taint for value in values for taint in value.examined),
        source_ids=_source_ids_in(values),
    )


def arithmetic_result(operator: str, operands: list[AbstractValue]) -> AbstractValue:
    """Return the result of a numeric operator. An id stays a float, as in `uid - 1000`."""
    has_fraction = any(isinstance(value.constant, float) and value.constant % 1 for value in operands)
    result = computed_from(operands, "number")
    # The other operators give the same type for an integer as for a float.
    if operator in ("+", "-", "*", "//", "%") and not has_fraction:
        return replace(result, float_ids=float_ids_in(operands))
    return result


def merge(first: AbstractValue, second: AbstractValue) -> AbstractValue:
    """Return a value that may be either of the two."""
    if first == second:
        return first
    if first.type == "nil":
        first, second = second, first
    absent = second.type == "nil"
    same = absent or first.path == second.path
    # If one alternative converts an id, the script is assumed to choose it whenever the id is a float.
    converted = (first.source_ids - first.float_ids) | (second.source_ids - second.float_ids)
    return AbstractValue(
        type=first.type if first.type == second.type else "",
        path=first.path if same else "",
        field=first.field if same else None,
        library=first.library if absent or first.library == second.library else "",
        function=first.function or second.function,
        table=first.table or second.table,
        taints=first.taints | second.taints,
        depends_on_job=first.depends_on_job or second.depends_on_job,
        has_default=first.has_default or second.has_default,
        is_from_file=first.is_from_file and (absent or second.is_from_file),
        float_ids=(first.float_ids | second.float_ids) - converted,
        source_ids=first.source_ids | second.source_ids,
        examined=first.examined | second.examined,
    )


def merge_all(values: Iterable[AbstractValue]) -> AbstractValue:
    found = None
    for value in values:
        found = merge(found, value) if found else value
    return found or UNKNOWN


def declared_value(path: str, field: Field, inside: AbstractValue = UNKNOWN, key: str = "") -> AbstractValue:
    """Return the value of a hook's parameter, or of a field of the value `inside`."""
    is_text = field.user_text and field.shape == "value"
    taints = frozenset({Taint(path, key or field.name)} if is_text else ())
    depends_on_job = (
        inside.depends_on_job or is_text or field.name.startswith(("job", "payload")) or "uid" in field.name
    )
    return AbstractValue(path=path, field=field, taints=taints, depends_on_job=depends_on_job)


def member_value(base: AbstractValue, key: str | float | None) -> AbstractValue:
    """Return the value that Slurm's table `base` has under a key. The key is None if it is not a constant."""
    field = base.field
    assert field is not None
    path = f"{base.path}.{key}" if isinstance(key, str) else f"{base.path}[i]"
    if field.shape == "record":
        named = next((child for child in field.fields if child.name == key), None)
        if named:
            return declared_value(path, named, base)
        return AbstractValue(path=path if isinstance(key, str) else "", depends_on_job=base.depends_on_job)
    if field.shape == "list" and isinstance(key, str):
        return AbstractValue(path=path)
    item = Field(
        field.name,
        "table" if field.fields else "string?",
        field.doc,
        field.fields,
        "record" if field.fields else "value",
        writable=field.writable,
        user_text=field.user_text,
    )
    return declared_value(path, item, base, key if isinstance(key, str) else "*")
