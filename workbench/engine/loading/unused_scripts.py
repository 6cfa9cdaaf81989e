"""Finds the plugin scripts of a project that its configuration does not enable."""

import re
from collections.abc import Collection, Iterator, Mapping
from posixpath import basename

from workbench.findings.script_kind import match_kind
from workbench.plugins import KINDS
from workbench.plugins.kind import PluginKind
from workbench.project.script_paths import SCRIPT_SUFFIXES, files_named_like
from workbench.trace.model import Setup
from workbench.util.lua_text import STRING_OR_COMMENT
from workbench.util.problems import Problem, RuleId
from workbench.util.text import decode_text_file


def unused_script_problems(
    setup: Setup, enabled: Collection[PluginKind], loaded_files: Collection[str]
) -> list[Problem]:
    """Return the findings about the scripts that the project's own configuration does not enable."""
    problems = [_replaced_conf_problem(setup, kind) for kind in enabled if setup.replaced_conf]
    for kind, file in _unused_scripts(setup.files, enabled, loaded_files):
        if "slurm.conf" in setup.generated_files:
            message = "The generated cluster runs only one script, so this one was not tested."
            fix = "Open this script itself, or add a slurm.conf that enables all of the scripts."
        else:
            message = (
                f"The configuration does not enable {kind.declaration.title}, so Slurm never calls this "
                "script. A run of this project does not test it."
            )
            fix = f"{kind.enabled_by} To try the script on a generated cluster, open the script itself."
        problems.append(Problem(RuleId.SCRIPT_NOT_CALLED, message, file, 1, fix, "warning"))
    return problems


def _replaced_conf_problem(setup: Setup, kind: PluginKind) -> Problem:
    message = (
        f"The configuration does not enable {kind.declaration.title}, unless a template placeholder or a "
        f"missing included file does. {setup.name} was therefore run on a generated cluster, without your "
        "nodes, partitions and settings."
    )
    fix = f"Open the rendered configuration, or enable the plugin without a placeholder. {kind.enabled_by}"
    return Problem(RuleId.SCRIPT_NOT_CALLED, message, setup.replaced_conf, fix=fix, severity="warning")


def _unused_scripts(
    files: Mapping[str, bytes], enabled: Collection[PluginKind], loaded_files: Collection[str]
) -> Iterator[tuple[PluginKind, str]]:
    """Yield one script for each plugin kind that has a script in the project, but is not enabled."""
    for kind in (kind for kind in KINDS if kind not in enabled):
        for file in _scripts_of_kind(kind, files, is_any_enabled=bool(enabled)):
            if file not in loaded_files and not any(loads_file(files[other], file) for other in loaded_files):
                yield kind, file
                break


def _scripts_of_kind(kind: PluginKind, files: Mapping[str, bytes], is_any_enabled: bool) -> list[str]:
    """Return the files that look like a script of this kind, with the most likely one first."""

    def names_a_hook(file: str) -> bool:
        return match_kind(kind.declaration, file, files[file]).hooks_named > 0

    usual = sorted(files_named_like(kind.declaration.script, files), key=len)
    if is_any_enabled:  # Slurm's packages install examples of the scripts that a site does not use.
        return [file for file in usual if names_a_hook(file) and not file.endswith(".example")]
    return [*usual, *(file for file in files if file.endswith(SCRIPT_SUFFIXES) and names_a_hook(file))]


def loads_file(source: bytes, file: str) -> bool:
    """Return whether a script has a `require`, `dofile` or `loadfile` line that names a file."""
    code = STRING_OR_COMMENT.sub(
        lambda found: "" if found[0].startswith("--") else found[0], decode_text_file(source)
    )
    module = re.escape(basename(file).partition(".")[0])
    return bool(re.search(rf"\b(require|dofile|loadfile)\b.*\b{module}\b", code))
