"""Recognises syntax from other languages, and template tags, on the line of a Lua syntax error."""

import re

from workbench.util.lua_text import STRING_OR_COMMENT

_HASH_COMMENT = "Start a comment with `--`. In Lua, `#` is the length operator."
_SLIPS = (
    (
        r"\{%|<%|\$\{\w|@\w+@|\{\{\s*[A-Za-z_][\w.]*\s*(\|[^{}]*)?\}\}|^\s*\{#"
        r"|\{\{[^{}=]*\bif\b[^{}]*\belse\b[^{}]*\}\}",
        "This line has a template tag, so the script needs to be rendered first. Open the rendered file.",
    ),
    (r"^\s*#\s", _HASH_COMMENT),
    (r"^\s*//|/\*", "Start a comment with `--`, or enclose it in `--[[` and `]]`."),
    (r"!=|<>", "Write `~=` for “not equal”."),
    (r"&&", "Write `and` instead of `&&`."),
    (r"\|\|", "Write `or` instead of `||`."),
    (r"\s#\s+\w", _HASH_COMMENT),
    (r"!\s*[\w(]", "Write `not` instead of `!`."),
    (r"(?:[-+*/]|\.\.)=|\+\+", "Lua has no operators such as `+=` and `++`. Write `x = x + 1`."),
    (r"^\s*(elif|elsif)\s+\w", "Write `elseif`."),
    (r"^\s*(if|elseif|while)\s+[\w.]+\s*=(?!=)", "Write `==` to compare. A single `=` assigns."),
    (r"[“”\u2018\u2019]", "Replace the typographic quotes with plain ones."),
)


def slip_fix(source: bytes, error: str) -> str:
    """Return the fix for a common slip that explains Lua's `error`, or "" if there is none."""
    place = re.match(r"script:(\d+): ", error)
    if place is None:
        return ""
    text = re.sub(r"\r\n|\n\r|\r", "\n", source.decode("utf-8-sig", "replace"))
    code = STRING_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n") or " ", text)
    line = code.rstrip().split("\n")[: int(place[1])][-1]  # An error can be at the end of the file.
    if error.endswith("near '#'") and "{#" not in line:
        return _HASH_COMMENT
    return next((fix for pattern, fix in _SLIPS if re.search(pattern, line)), "")
