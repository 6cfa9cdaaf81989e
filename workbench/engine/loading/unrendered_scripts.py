"""Recognises a script that needs to be rendered, whether or not its file name says that it is a template."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from workbench.engine.loading.unused_scripts import loads_file
from workbench.findings.lua_versions import CODE_LOADERS, is_in_any_library
from workbench.findings.source.reader import KNOWN_MODULES
from workbench.findings.source.scopes import read_names
from workbench.findings.source.symbols import ProjectSymbols
from workbench.project.templates import JINJA_RENDER_FIX, check_has_no_tags_in_code, unrendered_tags
from workbench.util.lua_text import STRING_OR_COMMENT
from workbench.util.problems import BadInput, Problem, RuleId
from workbench.util.text import decode_text_file

# One expression in double braces. A table with named fields or with several items does not match.
_JINJA_EXPRESSION = re.compile(r"\{\{\s*([A-Za-z_]\w*)(?:\([^{}\n]*\)|[^{}\n,;=()])*\}\}")


class _PossibleTag(NamedTuple):
    """A `{{ x }}` whose `x` no Lua file of the project defines. Lua reads it as a nested table."""

    file: str
    line: int
    text: str
    name: str


def check_is_rendered(script: str, files: Mapping[str, bytes]) -> None:
    """Raise BadInput if a script, or a module that it loads, has a template tag in its code."""
    check_has_no_tags_in_code(script, files[script])
    for tag in _possible_tags(script, files):
        if not _loads_unknown_code({script, tag.file}, files):
            message = (
                f"`{tag.text}` looks like a Jinja tag, because nothing defines `{tag.name}`. If this script "
                "is a template, it needs to be rendered first."
            )
            fix = f"{JINJA_RENDER_FIX} If you mean a nested table, define `{tag.name}`."
            raise BadInput(message, tag.file, tag.line, fix)


def template_warnings(script: str, files: Mapping[str, bytes]) -> list[Problem]:
    """Return a warning for a script that `check_is_rendered` accepts, but that may be a template."""
    if problems := unrendered_tags(script, files[script]):
        return problems
    if (tag := next(_possible_tags(script, files), None)) is None:
        return []
    message = (
        f"`{tag.text}` looks like a Jinja tag. Unless code that the script loads defines `{tag.name}`, the "
        "script needs to be rendered first, and results that depend on this line are wrong."
    )
    return [Problem(RuleId.NOT_MODELLED, message, tag.file, tag.line, JINJA_RENDER_FIX, "warning")]


def _possible_tags(script: str, files: Mapping[str, bytes]) -> Iterator[_PossibleTag]:
    """Yield the first one in the script, and then the first one in each module that it loads."""
    for file in dict.fromkeys((script, *files)):
        is_candidate = file.endswith(".lua") and b"{{" in files[file]
        if is_candidate and (file == script or loads_file(files[script], file)):
            yield from islice(_possible_tags_in(file, files), 1)


def _possible_tags_in(file: str, files: Mapping[str, bytes]) -> Iterator[_PossibleTag]:
    text = decode_text_file(files[file])
    code = STRING_OR_COMMENT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)
    for found in _JINJA_EXPRESSION.finditer(code):
        name, start = found[1], found.start(1)
        line, column = code.count("\n", 0, start) + 1, start - code.rfind("\n", 0, start) - 1
        uses = read_names(file, text).uses
        is_global = any((use.line, use.column, use.kind) == (line, column, "global") for use in uses)
        if is_global and not _may_be_defined(name, files, (file, line)):
            yield _PossibleTag(file, line, " ".join(text[found.start() : found.end()].split()), name)


def _may_be_defined(name: str, files: Mapping[str, bytes], tag_place: tuple[str, int]) -> bool:
    """Return whether Lua, Slurm or a project file can define a global. `x = {{ x }}` does not define it."""
    if name == "slurm" or is_in_any_library(name):
        return True
    for file in (file for file in files if file.endswith(".lua")):
        names = read_names(file, decode_text_file(files[file]))
        modules = (load.name for load in names.loads)  # In Lua 5.1, a module sets a global with its name.
        definitions = (use for use in names.uses if use.is_definition and (use.file, use.line) != tag_place)
        if names.environment_line or name in modules:
            return True
        if any((use.kind, use.text) == ("global", name) for use in definitions):
            return True
    return False


def _loads_unknown_code(scripts: Collection[str], files: Mapping[str, bytes]) -> bool:
    """Return whether scripts load code that is not in a project's Lua file, and can define any global."""
    lua_files = {*scripts, *(file for file in files if file.endswith(".lua"))}
    symbols = ProjectSymbols({file: decode_text_file(files[file]) for file in lua_files})
    for names in (symbols.files[script] for script in scripts):
        if any(use.kind == "global" and use.text in CODE_LOADERS for use in names.uses):
            return True
        for load in names.loads:
            is_library = load.loader == "require" and (load.name or "").partition(".")[0] in KNOWN_MODULES
            if not (is_library or symbols.candidates(load)):
                return True
    return False
