"""Finds the plugin scripts of a project that its configuration does not enable."""

import re
from collections.abc import Collection, Mapping
from posixpath import basename

from workbench.findings.script_kind import match_kind
from workbench.plugins import KINDS
from workbench.plugins.kind import PluginKind
from workbench.project.script_paths import SCRIPT_SUFFIXES, files_named_like
from workbench.util.problems import Problem, RuleId


def _scripts_of_kind(kind: PluginKind, files: Mapping[str, bytes], any_name: bool) -> list[str]:
    """Return the files that mention a hook, and have the kind's usual name unless any name is enough."""
    others = [file for file in files if any_name and file.endswith(SCRIPT_SUFFIXES)]
    candidates = [*sorted(files_named_like(kind.declaration.script, files), key=len), *others]
    return [file for file in candidates if match_kind(kind.declaration, file, files[file]).hooks_named]


def _is_loaded_by(file: str, source: bytes) -> bool:
    module = re.escape(basename(file).partition(".")[0].encode())
    return bool(re.search(rb"\b(require|dofile|loadfile)\b.*\b%s\b" % module, source))


def scripts_not_enabled(
    files: Mapping[str, bytes], enabled: Collection[PluginKind], loaded_files: Collection[str]
) -> list[Problem]:
    """Return a finding for each plugin kind that has a script in the project, but is not enabled."""
    problems = []
    for kind in (kind for kind in KINDS if kind not in enabled):
        unused = (
            file
            for file in _scripts_of_kind(kind, files, any_name=not enabled)
            if file not in loaded_files
            and not any(_is_loaded_by(file, files[other]) for other in loaded_files)
        )
        if file := next(unused, None):
            message = (
                f"The configuration does not enable {kind.declaration.title}, so Slurm never calls this "
                "script. A run of this project does not test it."
            )
            fix = f"{kind.enabled_by} To try the script on a generated cluster, open the script itself."
            problems.append(Problem(RuleId.SCRIPT_NOT_CALLED, message, file, 1, fix, "warning"))
    return problems
