"""Recognises the templates from which a build or a configuration management tool creates a site's files."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from workbench.util.lua_text import STRING_OR_COMMENT
from workbench.util.problems import BadInput, Problem, RuleId
from workbench.util.text import decode_text_file


class _Language(NamedTuple):
    name: str
    tag: re.Pattern[str]  # The start of a tag.
    statement: re.Pattern[str]  # The start of a tag that can omit or repeat lines.
    render_with: str


_JINJA = _Language(
    "a Jinja",
    re.compile(r"\{[{%]|\{#(?=\s|.*#\})"),
    re.compile(r"\{%[-+\s]*(if|for|include)\b"),
    "Ansible's `template` module",
)
_EMBEDDED_STATEMENT = re.compile(r"<%[-\s]*(if|unless|case|for|[^=#%]*\.each)\b")
_LANGUAGES = {
    ".j2": _JINJA,
    ".jinja": _JINJA,
    ".jinja2": _JINJA,
    ".erb": _Language("an ERB", re.compile("<%"), _EMBEDDED_STATEMENT, "`erb`"),
    ".epp": _Language("an EPP", re.compile("<%"), _EMBEDDED_STATEMENT, "`puppet epp render`"),
}
_VALUE_TAG = re.compile(r"\{\{ [A-Za-z_][\w.]* (\|[^{}\n]*)?\}\}|<%= *[@$][\w:]+ *-?%>")
_REPLACES_TAGS = re.compile(r"\b(gsub|gmatch)\b.*(\{%?\{|<%)")  # The script has templates of its own.
# A file with one of these suffixes is installed without the suffix.
TEMPLATE_SUFFIXES = (".in", ".example", *_LANGUAGES)


def installed_name(file: str) -> str:
    """Return a file's name without the suffix of a template."""
    return file.rpartition(".")[0] if file.endswith(TEMPLATE_SUFFIXES) else file


def file_or_template(name: str, files: Container[str]) -> str | None:
    """Return the file with this name, or else a template for it in the same folder."""
    return next((name + suffix for suffix in ("", *TEMPLATE_SUFFIXES) if name + suffix in files), None)


class _Tag(NamedTuple):
    language: _Language
    line: int
    is_in_code: bool  # Otherwise it is in a string or a comment.


def _tags(file: str, source: bytes) -> Iterator[_Tag]:
    """Yield the template tags of a Lua script, except for those that only change a comment."""
    language = _LANGUAGES.get(f".{file.rpartition('.')[2]}")
    if language is None:
        return
    text = decode_text_file(source)
    line, counted_to = 1, 0
    for found in re.finditer(f"{STRING_OR_COMMENT.pattern}|(?P<tag>{language.tag.pattern})", text, re.DOTALL):
        relevant = language.statement if found[0].startswith("--") else language.tag
        if found["tag"] or relevant.search(found[0]):
            line, counted_to = line + text.count("\n", counted_to, found.start()), found.start()
            yield _Tag(language, line, is_in_code=bool(found["tag"]))


def _render_fix(language: _Language) -> str:
    return f"Render it, for example with {language.render_with}, and open the result."


JINJA_RENDER_FIX = _render_fix(_JINJA)


def check_has_no_tags_in_code(file: str, source: bytes) -> None:
    """Raise BadInput if a script has a tag in its code. Lua would read `{{ x }}` as a nested table."""
    if tag := next((tag for tag in _tags(file, source) if tag.is_in_code), None):
        message = f"This script is {tag.language.name} template, so it needs to be rendered first."
        raise BadInput(message, file, tag.line, _render_fix(tag.language))


def unrendered_tags(file: str, source: bytes) -> list[Problem]:
    """Return a warning for a script that can run as it is, but has tags in its strings or comments."""
    tags = list(_tags(file, source))
    if not tags:
        return _tags_in_strings(file, source) if file.endswith(".lua") else []
    language, line, _ = tags[0]
    message = (
        f"This script is {language.name} template that has not been rendered. It runs with its tags in "
        "place, so results that depend on them are wrong."
    )
    return [Problem(RuleId.NOT_MODELLED, message, file, line, _render_fix(language), "warning")]


def _tags_in_strings(file: str, source: bytes) -> list[Problem]:
    """Return a warning for a `.lua` file with a string such as "{{ partition }}"."""
    text = decode_text_file(source)
    if _REPLACES_TAGS.search(text):
        return []
    for found in STRING_OR_COMMENT.finditer(text):
        if not found[0].startswith("--") and (tag := _VALUE_TAG.search(found[0])):
            line = text.count("\n", 0, found.start() + tag.start()) + 1
            message = (
                f"`{tag[0]}` looks like a template tag. If this script needs to be rendered first, results "
                "that depend on this string are wrong."
            )
            fix = "Render the script, and open the result."
            return [Problem(RuleId.NOT_MODELLED, message, file, line, fix, "warning")]
    return []
