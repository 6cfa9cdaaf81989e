"""Hooks declared as data. Calls, lint, completion, findings, the timeline and the manual all read these."""

from typing import Literal

from msgspec import Struct


class Field(Struct, frozen=True, omit_defaults=True):
    """A hook's parameter, a field of one, or a name that a plugin adds to the `slurm` table."""

    name: str
    type: str  # In lua-language-server's notation: "integer", "string?", "table", "function".
    doc: str = ""
    fields: "tuple[Field, ...]" = ()
    # "record" has exactly `fields`; "list" and "map" hold items that have them.
    shape: Literal["value", "record", "list", "map"] = "value"
    proxy: bool = False  # An empty table with a metatable, so `pairs` finds nothing.
    writable: bool = False  # Slurm takes a write back.
    user_text: bool = False  # The job's owner chooses it; in a map, its values.
    unset: str = ""  # The name in `slurm` of the marker that stands for "not given".
    unset_hint: str = ""  # A sentence that an `unset-marker` finding adds for this field.


class HookChange(Struct, frozen=True, omit_defaults=True):
    """How a hook differed before a release of Slurm."""

    release: str
    note: str
    params_before: tuple[str, ...] | None = None  # None: the hook did not exist.


class Hook(Struct, frozen=True, omit_defaults=True):
    name: str
    params: tuple[Field, ...]
    doc: str  # When Slurm calls it.
    runs_in: str  # The process and its user.
    state: str  # Which kind of Lua state runs it.
    # The timeline's hue.
    family: Literal["daemon", "submit", "start", "async", "node", "task", "end"]
    required: bool = True
    results: tuple[str, ...] = ("code",)
    on_failure: str = ""  # What Slurm does with a failure code, as a sentence.
    on_error: str = ""  # What it does with a Lua error, where that differs.
    on_non_numeric: str = ""  # What it makes of a result that is no number; empty if none is expected.
    may_return_nothing: bool = False
    timeout: str = ""  # The setting that bounds it.
    changes: tuple[HookChange, ...] = ()
    invented: bool = False  # The workbench's own: a real Slurm never calls it.
    source: str = ""  # Where in Slurm these facts come from.
    client_side: bool = False  # It runs in the user's command, such as sbatch, and not in a daemon.
    periodic: bool = False  # A background thread of slurmctld calls it at intervals.


class PluginDeclaration(Struct, frozen=True, omit_defaults=True):
    """One plugin kind."""

    kind: str  # As typed after `new`: "hres".
    title: str  # As Slurm names it: "hres/lua".
    script: str  # The script's usual file name.
    hooks: tuple[Hook, ...]
    slurm_adds: tuple[Field, ...] = ()
    slurm_only: tuple[str, ...] | None = None  # For a kind whose `slurm` table is not the common one.
    caveat: str = ""  # Shown wherever the kind is, if a real Slurm does not have it.
