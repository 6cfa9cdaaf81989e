"""Detects which kind of plugin a Lua file is written for."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from workbench.project.script_paths import files_named_like
from workbench.slurm.declarations import PluginDeclaration


class KindMatch(NamedTuple):
    """The evidence that a file is a script of one plugin kind. The strongest evidence comes first."""

    hooks_defined: int  # Known only if the file was loaded. Scripts often define hooks through `_G[...]`.
    hooks_named: int
    has_usual_name: bool
    # The last two are only hints, because the helper modules of a script often show them too.
    has_similar_name: bool
    has_similar_words: bool

    @property
    def is_script(self) -> bool:
        return bool(self.hooks_defined or self.hooks_named or self.has_usual_name)


def match_kind(
    declaration: PluginDeclaration, file: str, source: bytes, defined: Collection[str] = ()
) -> KindMatch:
    """Compare a file with one plugin kind. `defined` lists the functions that loading the file defines."""
    hooks = [hook.name for hook in declaration.hooks]
    # Several kinds share the prefix `slurm_`, so it does not identify a kind.
    prefixes = {hook.partition("_")[0] + "_" for hook in hooks[:1]} - {"slurm_"}
    mentioned = [hook.encode() for hook in hooks if hook.encode() in source]
    return KindMatch(
        hooks_defined=sum(hook in defined for hook in hooks),
        hooks_named=sum(bool(re.search(rb"\b%s\b" % re.escape(hook), source)) for hook in mentioned),
        has_usual_name=bool(files_named_like(declaration.script, [file])),
        has_similar_name=declaration.script.removesuffix(".lua") in file.lower(),
        has_similar_words=bool(mentioned) or any(prefix.encode() in source for prefix in prefixes),
    )


def guess_declaration(
    file: str, source: bytes, declarations: Iterable[PluginDeclaration]
) -> PluginDeclaration | None:
    """Return the plugin kind that matches a file best, or None if the file looks like a helper module."""
    best = max(declarations, key=lambda declaration: match_kind(declaration, file, source), default=None)
    return best if best and match_kind(best, file, source).is_script else None
