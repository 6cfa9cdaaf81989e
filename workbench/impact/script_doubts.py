"""Finds the reasons in a script's source code that make the results for all jobs uncertain."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from workbench.findings.context import lua_sources
from workbench.findings.source import syntax
from workbench.findings.source.facts import VariableUse
from workbench.findings.source.reader import analyse_script
from workbench.findings.source.values import Cell
from workbench.impact.job_file import SUBMIT_SCRIPT, JobFileHeader
from workbench.plugins.job_submit.hooks import DECLARATION, SUBMIT
from workbench.trace.model import Setup
from workbench.util.text import decode_text_file

_PERSONAL_FIELDS = (
    "user_name|work_dir|script|argv|environment|comment|std_out|std_err|std_in|mail_user|submit_line|extra"
    "|wckey|container"
)


def doubts_about_scripts(setups: Sequence[Setup], header: JobFileHeader) -> Iterator[str]:
    """Yield a reason for each kind of data that the scripts use and that the project does not have."""
    code = "\n".join(map(_code_in_use, setups))
    if re.search(r"\bslurm\.jobs\b", code):
        yield "The script reads slurm.jobs, but each request is tested with an empty queue."
    if re.search(r"\bslurm\.reservations\b", code):
        yield "The script reads slurm.reservations, but the export does not describe the reservations."
    if re.search(r"\bmath\.random\b", code):
        yield "The script uses random numbers."
    if not header.has_local_times and re.search(r"\bos\.date\b", code):
        yield "The script reads the local time. Add the output of `sacct -P` with the column Submit."
    if not header.has_associations and re.search(r"\b(?:default_account|default_qos|assoc_qos)\b", code):
        yield "The script reads the user's default account or QOS, which the export does not have."
    if header.anonymized and re.search(rf"\.(?:{_PERSONAL_FIELDS})\b|desc\.name\b", code):
        yield "The script reads names, paths or other text that --anonymize has replaced."
    if re.search(r"\bcoroutine\.(?:create|wrap)\b", code):
        yield "The script uses a coroutine, which can keep values from one job to the next."
    yield from map(doubt_about_kept_state, (name for setup in setups for name in _kept_variables(setup)))


def doubt_about_kept_state(name: str) -> str:
    return (
        f"The script keeps `{name}` from one job to the next, "
        "but it does not get the same sequence of requests as on the site."
    )


def reads_globals_directly(setup: Setup) -> bool:
    """Return whether the script may read a global in a way that the simulation does not report."""
    return bool(re.search(r"\b(?:rawget|pairs|next)\s*\(\s*_(?:G|ENV)\b", _code_in_use(setup)))


def temporary_variables(setup: Setup) -> Iterator[str]:
    """Yield the variables that the hook always sets before it reads them."""
    for use in _first_uses_in_submit(_variable_uses(setup)).values():
        block = syntax.enclosing_statement(use.site.node).parent
        name = block and block.parent and block.parent.child_by_field_name("name")
        if use.writes and name and syntax.text(name) == SUBMIT.name:
            yield use.site.text


def _kept_variables(setup: Setup) -> Iterator[str]:
    """Yield the variables and table entries that the hook reads before it sets them, and that a hook writes.

    Updates of jobs are not imported, so only the source shows what `slurm_job_modify` changes.
    """
    uses = _variable_uses(setup)
    read_first = {cell for cell, use in _first_uses_in_submit(uses).items() if not use.writes}
    yield from (use.site.text for use in uses if use.writes and use.cell in read_first)


def _first_uses_in_submit(uses: Sequence[VariableUse]) -> dict[Cell, VariableUse]:
    first_uses: dict[Cell, VariableUse] = {}
    for use in uses:
        if use.hook == SUBMIT.name:
            first_uses.setdefault(use.cell, use)
    return first_uses


def _variable_uses(setup: Setup) -> list[VariableUse]:
    sources = dict(lua_sources(SUBMIT_SCRIPT, setup.files))
    return analyse_script(SUBMIT_SCRIPT, sources, DECLARATION, setup.lua).variable_uses


def _code_in_use(setup: Setup) -> str:
    """Return the job_submit script and the Lua files that it names, without their comment lines."""
    code, pending = "", [SUBMIT_SCRIPT]
    others = {name for name in setup.files if name.endswith(".lua")} - {SUBMIT_SCRIPT}
    while pending:
        code += re.sub(r"(?m)^\s*--.*", "", decode_text_file(setup.files.get(pending.pop(), b"")))
        named = {
            name
            for name in others
            if re.search(rf"""{re.escape(PurePosixPath(name).stem)}(\.lua)?["']""", code)
        }
        pending += named
        others -= named
    return code
