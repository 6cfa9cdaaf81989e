"""The types that describe plugins and their hooks.

Hook calls, lint, completion, findings, the timeline and the manual are all based on these declarations.
"""

from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from workbench.slurm.releases import RELEASES, Behaviour, Release, availability, slurm_table_of, varying_names
from workbench.util.problems import BadInput

# What the simulation of a hook is based on. It is "unknown" in a trace that does not store it.
Evidence = Literal["unknown", "recorded", "test-driver", "source", "workbench"]


class EvidenceText(NamedTuple):
    """One kind of `Evidence` in words."""

    label: str
    explanation: str


EVIDENCE_TEXTS: dict[Evidence, EvidenceText] = {
    "unknown": EvidenceText("", ""),
    "recorded": EvidenceText(
        "Recorded on a running Slurm", "The simulated behaviour was recorded on a running Slurm."
    ),
    "test-driver": EvidenceText(
        "Plugin recorded; daemons read from source",
        "The handling of arguments and results was recorded from Slurm's real plugin under a test driver. "
        "When the daemons call a hook, and what they do afterwards, was only read from Slurm's source "
        "code and manual.",
    ),
    "source": EvidenceText(
        "Read from source, not recorded",
        "The simulated behaviour was only read from Slurm's source code and manual. The real plugin has not "
        "been recorded.",
    ),
    "workbench": EvidenceText(
        "Exists only in the workbench",
        "The behaviour is the workbench's own design, and does not exist in a real Slurm.",
    ),
}


class Field(Struct, frozen=True, omit_defaults=True):
    """A hook's parameter, a field of one, or a name that a plugin adds to the `slurm` table."""

    name: str
    type: str  # In lua-language-server's notation: "integer", "string?", "table", "function".
    doc: str = ""
    fields: "tuple[Field, ...]" = ()
    # A "record" has exactly these `fields`. In a "list" or a "map", each item has them.
    shape: Literal["value", "record", "list", "map"] = "value"
    proxy: bool = False  # It is an empty table with a metatable, so `pairs` finds nothing.
    writable: bool = False  # Slurm applies a value that the script assigns.
    user_text: bool = False  # The job's owner controls this text. For a map, this applies to the values.
    unset: str = ""  # The name of its unset value in the `slurm` table, such as "NO_VAL".
    # A sentence that an `unset-marker` finding adds. Without `unset`, it says when the field is nil.
    unset_hint: str = ""


class HookChange(Struct, frozen=True, omit_defaults=True):
    """A change to a hook in a release of Slurm."""

    release: str
    note: str
    params_before: tuple[str, ...] | None = None  # None if the hook did not exist before.


class Hook(Struct, frozen=True, omit_defaults=True):
    """The declaration of a Lua function that Slurm calls."""

    name: str
    params: tuple[Field, ...]
    doc: str  # When Slurm calls it.
    runs_in: str  # The process and its user.
    state: str  # Which kind of Lua state runs it.
    # The family decides the hook's colour in the timeline.
    family: Literal["daemon", "submit", "start", "async", "node", "task", "end"]
    required: bool = True
    results: tuple[str, ...] = ("code",)
    on_failure: str = ""  # What Slurm does with a failure code, as a sentence.
    on_error: str = ""  # What Slurm does after a Lua error, if that differs from `on_failure`.
    on_non_numeric: str = ""  # How Slurm treats a non-numeric result. Empty if it expects no number.
    may_return_nothing: bool = False
    timeout: str = ""  # The name of the setting that limits its duration.
    changes: tuple[HookChange, ...] = ()  # `PluginDeclaration.for_release` fills this in.
    invented: bool = False  # The hook exists only in the workbench. A real Slurm never calls it.
    source: str = ""  # The place in Slurm's source code that these facts come from.
    evidence: Evidence = "unknown"
    client_side: bool = False  # It runs in the user's command, such as sbatch, and not in a daemon.
    periodic: bool = False  # A background thread of slurmctld calls it at intervals.
    never_called: bool = False  # Slurm requires the script to define it, but does not call it.


class PluginDeclaration(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """The declaration of a plugin kind: its script, its hooks and its `slurm` table.

    A plugin kind declares the names of all releases, and `for_release` selects those of one.
    """

    kind: str  # The name that the `new` command accepts, such as "hres".
    title: str  # Slurm's name for the plugin, such as "hres/lua".
    script: str  # The script's usual file name.
    hooks: tuple[Hook, ...]
    slurm_adds: tuple[Field, ...] = ()
    # The names in its `slurm` table, if that is not the common one.
    slurm_only: tuple[str, ...] | None = None
    caveat: str = ""  # A warning that is shown with a kind that a real Slurm does not have.
    slurm: str = "26.11"  # The release that it describes. The default is part of the trace format.

    @property
    def release(self) -> Release:
        return Release(self.slurm)

    def for_release(self, release: Release) -> "PluginDeclaration":
        """Return the declaration without the hooks, parameters and fields that a release lacks."""
        return _for_release(self, release)

    def check_exists_in(self, release: Release, file: str | None = None) -> None:
        """Raise BadInput if the release does not have this kind of plugin."""
        if not release.has_name("plugin", self.kind):
            message = f"Slurm {release} has no {self.title} plugin. {availability('plugin', self.kind)}"
            raise BadInput(message, file, fix="Select a release that has it.")

    def hook_named(self, name: str) -> Hook | None:
        for hook in self.hooks:
            if hook.name == name:
                return hook
        return None


@cache
def _for_release(declaration: PluginDeclaration, release: Release) -> PluginDeclaration:
    kind = declaration.kind
    older = [
        behaviour.value
        for behaviour in Behaviour
        if release.predates(behaviour) and behaviour.value.affects_kind(kind)
    ]

    def older_attributes(name: str) -> dict[str, str]:
        return {key: value for change in older for of, key, value in change.declared_before if of == name}

    def record(param: Field) -> Field:
        fields = []
        for field in param.fields:
            if release.has_name(param.name, field.name):
                notes = (
                    change.before_with_release
                    for change in older
                    if change.affects_field(param.name, field.name)
                )
                doc = " ".join(filter(None, (field.doc, availability(param.name, field.name), *notes)))
                fields.append(structs.replace(field, doc=doc, **older_attributes(field.name)))
        return structs.replace(param, fields=tuple(fields))

    hooks = tuple(
        structs.replace(
            hook,
            params=tuple(record(param) for param in hook.params if release.has_name(hook.name, param.name)),
            changes=hook_changes(hook),
            **older_attributes(hook.name),
        )
        for hook in declaration.hooks
        if release.has_name("hook", hook.name)
    )
    adds = tuple(
        field
        for field in declaration.slurm_adds
        if release.has_name(slurm_table_of(kind, field.name), field.name)
    )
    return structs.replace(declaration, hooks=hooks, slurm_adds=adds, slurm=release.name)


def hook_changes(hook: Hook) -> tuple[HookChange, ...]:
    """Return the releases that added a hook or its parameters. `hook` must have those of all releases."""
    if not (hook.name in varying_names("hook") or varying_names(hook.name)):
        return hook.changes
    changes = []
    for before, after in pairwise(RELEASES):
        old, new = (
            tuple(param.name for param in hook.params if release.has_name(hook.name, param.name))
            for release in (before, after)
        )
        if after.has_name("hook", hook.name) and not before.has_name("hook", hook.name):
            changes.append(HookChange(after.name, "The hook was added."))
        elif old != new:
            note = f"The parameters changed from `({', '.join(old)})` to `({', '.join(new)})`."
            changes.append(HookChange(after.name, note, old))
    return tuple(changes)
