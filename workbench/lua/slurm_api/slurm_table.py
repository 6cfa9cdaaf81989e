"""The fields of the `slurm` table that all Lua plugins share. This module does not need a Lua runtime."""

from functools import cache

from msgspec.structs import replace

from workbench.slurm.codes import code_text, codes_by_name
from workbench.slurm.declarations import Field, PluginDeclaration
from workbench.slurm.releases import DEFAULT_RELEASE, Behaviour, Release, availability, slurm_table_of
from workbench.slurm.tables import slurm_table

_FORMAT_NOTE = "The arguments are passed to `string.format`, but a trailing nil is dropped."
LOG_FUNCTIONS = {
    "log": "`log(level, text)` logs unformatted text. Level 0 is info, 1 is verbose, 2 is debug, and so on.",
    "error": "`error(text)` logs a message at level error. It does not raise a Lua error.",
    "log_error": f"Logs a message at level error. {_FORMAT_NOTE}",
    **{
        f"log_{level}": f"Logs a message at level {level}. {_FORMAT_NOTE}"
        for level in ("info", "verbose", "debug", "debug2", "debug3", "debug4")
    },
    "log_user": "Sends a message to the user. It raises a Lua error if the plugin has no `user_msg`. "
    + _FORMAT_NOTE,
}
HELPER_FUNCTIONS = {
    "time_str2mins": "`time_str2mins(text)` returns a time in minutes: -1 for UNLIMITED, or -2 if invalid.",
    "get_qos_priority": "`get_qos_priority(name)` returns a QOS's priority, or nothing if it is unknown.",
    "to_json": "`to_json(value)` returns indented, multi-line JSON. An empty table becomes a list.",
    "to_yaml": "`to_yaml(value)` returns YAML in which every node has a type tag.",
    "from_json": "`from_json(text)` parses JSON. It raises a Lua error if the text is invalid.",
    "from_yaml": "`from_yaml(text)` parses YAML or raises a Lua error. Untagged scalars stay strings.",
}


@cache
def constants(release: Release = DEFAULT_RELEASE) -> dict[str, float]:
    """Return the numeric constants. They are floats, because Slurm pushes them as floats."""
    codes = {name: float(code) for name, code in codes_by_name(release).items()}
    if not release.has(Behaviour.ALL_ERROR_NAMES):  # A code that only this release has was never named here.
        codes = {name: code for name, code in codes.items() if name in codes_by_name()}
    numbers = codes | {name: float(value) for name, value, _ in slurm_table("constants")}
    return {name: number for name, number in numbers.items() if release.has_name("slurm", name)}


def names(declaration: PluginDeclaration) -> list[str]:
    """Return the names in a plugin's `slurm` table, except those that the plugin adds itself."""
    if declaration.slurm_only is not None:
        return list(declaration.slurm_only)
    missing = declaration.release.missing_slurm_names(declaration.kind)
    common = (*constants(declaration.release), "CLUSTER_NAME", *LOG_FUNCTIONS, *HELPER_FUNCTIONS)
    return [name for name in common if name not in missing]


@cache
def _common_fields(release: Release, kind: str) -> tuple[Field, ...]:
    codes = codes_by_name(release).items()
    common = (
        *(Field(name, "number", f"{value}. {doc}") for name, value, doc in slurm_table("constants")),
        *(Field(name, "number", f"{code}. {code_text(code, release)}.") for name, code in codes),
        Field("CLUSTER_NAME", "string", "The value of `ClusterName` in slurm.conf."),
        *(Field(name, "function", doc) for name, doc in (LOG_FUNCTIONS | HELPER_FUNCTIONS).items()),
    )
    notes = (availability(slurm_table_of(kind, field.name), field.name) for field in common)
    return tuple(
        replace(field, doc=f"{field.doc} {note}".strip()) for field, note in zip(common, notes, strict=True)
    )


def fields(declaration: PluginDeclaration | None = None) -> tuple[Field, ...]:
    """Describe the fields of a plugin's `slurm` table, or by default the shared fields, for lint and help."""
    if declaration is None:
        return _common_fields(DEFAULT_RELEASE, "")
    available = set(names(declaration))
    common = _common_fields(declaration.release, declaration.kind)
    return (*(field for field in common if field.name in available), *declaration.slurm_adds)
