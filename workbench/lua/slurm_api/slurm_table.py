"""The names in the `slurm` table that all of Slurm's Lua plugins share. No Lua is needed to read them."""

from functools import cache

from workbench.slurm.codes import code_text, codes_by_name
from workbench.slurm.declarations import Field, PluginDeclaration
from workbench.slurm.tables import slurm_table

_FORMATS = "Formats its arguments with `string.format`; a trailing nil is lost."
LOG_FUNCTIONS = {
    "log": "`log(level, text)` logs text as it is: level 0 is info, 1 verbose, 2 debug, and so on.",
    "error": "`error(text)` logs an error line. It does not raise.",
    "log_error": f"Logs an error line. {_FORMATS}",
    **{
        f"log_{level}": f"Logs at level {level}. {_FORMATS}"
        for level in ("info", "verbose", "debug", "debug2", "debug3", "debug4")
    },
    "log_user": f"Sends a line to the user; it raises in a plugin that has no `user_msg`. {_FORMATS}",
}
HELPER_FUNCTIONS = {
    "time_str2mins": "`time_str2mins(text)` gives minutes; -1 for UNLIMITED and -2 for malformed text.",
    "get_qos_priority": "`get_qos_priority(name)` gives the priority of a QOS, or nothing.",
    "to_json": "`to_json(value)` gives JSON on several lines. An empty table is a list.",
    "to_yaml": "`to_yaml(value)` gives YAML in which every node has a tag.",
    "from_json": "`from_json(text)` gives a Lua value, or raises.",
    "from_yaml": "`from_yaml(text)` gives a Lua value, or raises. Scalars without a tag stay strings.",
}


@cache
def constants() -> dict[str, float]:
    """Slurm pushes every one as a float."""
    codes = {name: float(code) for name, code in codes_by_name().items()}
    return codes | {name: float(value) for name, value, _ in slurm_table("constants")}


def names(declaration: PluginDeclaration) -> list[str]:
    """Without the plugin's own additions."""
    if declaration.slurm_only is not None:
        return list(declaration.slurm_only)
    return [*constants(), "CLUSTER_NAME", *LOG_FUNCTIONS, *HELPER_FUNCTIONS]


@cache
def _common_fields() -> tuple[Field, ...]:
    return (
        *(Field(name, "number", f"{value}. {doc}") for name, value, doc in slurm_table("constants")),
        *(Field(name, "number", f"{code}. {code_text(code)}") for name, code in codes_by_name().items()),
        Field("CLUSTER_NAME", "string", "`ClusterName` of slurm.conf."),
        *(Field(name, "function", doc) for name, doc in (LOG_FUNCTIONS | HELPER_FUNCTIONS).items()),
    )


def fields(declaration: PluginDeclaration | None = None) -> tuple[Field, ...]:
    """For lint, completion and hovers: a plugin kind's whole table, or the common one."""
    if declaration is None:
        return _common_fields()
    offered = set(names(declaration))
    return (*(field for field in _common_fields() if field.name in offered), *declaration.slurm_adds)
