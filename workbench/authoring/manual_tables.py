"""Generates the manual's reference tables from the plugin declarations.

A table starts at `<!-- generated: hooks KIND -->` or `<!-- generated: fields KIND -->`, and ends at
`<!-- end -->`. `<!-- generated: release changes -->` starts the list of what each release changed.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from workbench.reports.describe import field_description
from workbench.slurm.codes import codes_by_name
from workbench.slurm.declarations import EVIDENCE_TEXTS, Field, Hook, PluginDeclaration, hook_changes
from workbench.slurm.releases import RELEASES, Behaviour, Release, availability, varying_names

_BLOCK = re.compile(r"^(<!-- generated: (\w+) (\w+) -->\n).*?^(<!-- end -->)$", re.M | re.S)
_NAME_PATTERNS = {
    "plugin": "the plugin {}/lua",
    "hook": "`{}`",
    **{record: f"`{record}.{{}}`" for record in ("job_desc", "job_rec", "part_list", "job_info", "slurm")},
    "slurm in burst_buffer": "`slurm.{}` in burst_buffer/lua",
    "options": "`--{}`",
}
_MAX_LISTED_CODES = 5


def refresh_tables(page: str, declarations: Iterable[PluginDeclaration]) -> str:
    by_kind = {declaration.kind: declaration for declaration in declarations}
    tables = {"hooks": hook_table, "fields": field_table}

    def content(table: str, kind: str) -> str:
        return release_changes() if table == "release" else tables[table](by_kind[kind])

    return _BLOCK.sub(lambda block: f"{block[1]}{content(block[2], block[3])}{block[4]}", page)


def release_changes() -> str:
    """Return a section for each release, with the behaviours and names that it changed."""
    sections = []
    for before, release in pairwise(RELEASES):
        rows = (
            (change.before, change.after, change.fix)
            for change in (behaviour.value for behaviour in Behaviour)
            if change.release == release.name
        )
        names = (("Added", _new_names(before, release)), ("Removed", _new_names(release, before)))
        lists = "".join(f"\n{verb}: {', '.join(changed)}.\n" for verb, changed in names if changed)
        table = _table(("Before", f"From {release}", "What works on both"), rows)
        sections.append(f"\n### {release}\n\n{table}{lists}")
    return "".join(sections) + "\n"


def _new_names(first: Release, second: Release) -> list[str]:
    """Return the names that the second release has and the first lacks. Error codes are only counted."""
    codes = varying_names("error").keys() | codes_by_name().keys()
    names = [
        pattern.format(name)
        for table, pattern in _NAME_PATTERNS.items()
        for name in sorted(first.missing_names(table) - second.missing_names(table) - codes)
    ]
    new_codes = (first.missing_names("slurm") - second.missing_names("slurm")) & codes
    if len(new_codes) > _MAX_LISTED_CODES:
        return [*names, f"{len(new_codes)} error names in `slurm`"]
    return [*names, *(f"`slurm.{name}`" for name in sorted(new_codes))]


def hook_table(declaration: PluginDeclaration) -> str:
    header = ("Hook", "When", "Runs in", "Returns", "On failure")
    return _table(header, map(_hook_row, declaration.hooks)) + "".join(_evidence_notes(declaration))


def _evidence_notes(declaration: PluginDeclaration) -> Iterator[str]:
    """Yield a paragraph for each kind of evidence. It names its hooks unless it applies to all of them."""
    for evidence, text in EVIDENCE_TEXTS.items():
        names = [f"`{hook.name}`" for hook in declaration.hooks if hook.evidence == evidence]
        if names and text.label:
            scope = "" if len(names) == len(declaration.hooks) else f" This applies to {', '.join(names)}."
            yield f"\n**{text.label}.** {text.explanation}{scope}\n"


def field_table(declaration: PluginDeclaration) -> str:
    """Return a table of the hooks' parameters, their fields, and the kind's additions to `slurm`."""
    params = (row for hook in declaration.hooks for row in _field_rows(hook.params, "", ""))
    adds = _field_rows(declaration.slurm_adds, "slurm.", f"slurm in {declaration.kind}")
    rows = dict.fromkeys((*params, *adds))
    return _table(("Name", "Type", "Meaning"), rows)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def cell(text: str) -> str:
        return " ".join(text.split()).replace("|", "\\|")

    return "".join(f"| {' | '.join(map(cell, row))} |\n" for row in (header, ["---"] * len(header), *rows))


def _hook_row(hook: Hook) -> tuple[str, ...]:
    signature = f"`{hook.name}({', '.join(param.name for param in hook.params)})`"
    notes = ["Optional."] * (not hook.required) + ["A real Slurm never calls it."] * hook.invented
    notes += [f"Slurm {change.release}: {change.note}" for change in hook_changes(hook)]
    timeout = hook.timeout and f"; bounded by {hook.timeout}"
    on_error = hook.on_error and f"On a Lua error: {hook.on_error}"
    results = ", ".join(hook.results) or "nothing"
    return (
        signature,
        " ".join([hook.doc, *notes]),
        hook.runs_in + timeout,
        results,
        f"{hook.on_failure} {on_error}",
    )


def _field_rows(fields: Iterable[Field], prefix: str, table: str) -> Iterator[tuple[str, str, str]]:
    for field in fields:
        yield (
            f"`{prefix}{field.name}`",
            f"`{field.type}`",
            f"{field_description(field)} {availability(table, field.name)} {'Writable.' * field.writable}",
        )
        separator = {"list": "[i].", "map": "[key]."}.get(field.shape, ".")
        yield from _field_rows(field.fields, f"{prefix}{field.name}{separator}", field.name)
