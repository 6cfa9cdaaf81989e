"""Generates the manual's reference tables from the plugin declarations.

A table starts at `<!-- generated: hooks KIND -->` or `<!-- generated: fields KIND -->`, and ends at
`<!-- end -->`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from workbench.reports.describe import field_description
from workbench.slurm.declarations import EVIDENCE_TEXTS, Field, Hook, PluginDeclaration, hook_changes
from workbench.slurm.releases import availability

_BLOCK = re.compile(r"^(<!-- generated: (\w+) (\w+) -->\n).*?^(<!-- end -->)$", re.M | re.S)


def refresh_tables(page: str, declarations: Iterable[PluginDeclaration]) -> str:
    by_kind = {declaration.kind: declaration for declaration in declarations}
    tables = {"hooks": hook_table, "fields": field_table}
    return _BLOCK.sub(lambda block: f"{block[1]}{tables[block[2]](by_kind[block[3]])}{block[4]}", page)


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
