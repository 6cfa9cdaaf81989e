"""Decides whether Lua patterns and format strings let shell metacharacters through."""

import re

_PATTERN_ITEM = re.compile(r"%b..|%.|\[\^?\]?(?:%.|[^\]])*\]|.", re.DOTALL)
_UNSAFE_CLASSES = ("%S", "%W", "%D", "%A", "%L", "%U", "%X", "%C", "%p", "%g")
_FORMAT_ITEM = re.compile(r"%[-+ #0]*\d*(?:\.\d*)?(.)", re.DOTALL)


def _matches_metacharacters(item: str) -> bool:
    """Return whether one item of a pattern can match characters that are special to a shell."""
    if item.startswith("[^"):
        return not re.search(r"['$`]|%[pW]", item)
    return item == "." or item.startswith("%b") or any(unsafe in item for unsafe in _UNSAFE_CLASSES)


def unrestricted_captures(pattern: str) -> list[bool]:
    """Return, for each result of `string.match`, whether it can contain shell metacharacters."""
    captures: list[bool] = []
    unclosed: list[int] = []
    is_unrestricted = False
    for item in _PATTERN_ITEM.findall(pattern):
        if item == "(":
            unclosed.append(len(captures))
            captures.append(False)
        elif item == ")":
            del unclosed[-1:]
        elif _matches_metacharacters(item):
            is_unrestricted = True
            for index in unclosed:
                captures[index] = True
    return captures or [is_unrestricted]


def may_skip_start(pattern: str) -> bool:
    """Return whether a pattern searches for a word or a slash, so that its results can begin anywhere."""
    return re.search(r"^\(?[a-z]|/", pattern) is not None


def checks_characters(pattern: str) -> bool:
    """Return whether a search for this pattern distinguishes safe text from unsafe text."""
    if pattern.startswith("^") and pattern.endswith("$"):
        return not any(_matches_metacharacters(item) for item in _PATTERN_ITEM.findall(pattern))
    return re.search(r"\[\^|%[WDAXp]|['`;]|%%|%\$", pattern) is not None


def is_escaping_pattern(pattern: str) -> bool:
    """Return whether `gsub` with this pattern is likely to escape or remove special characters."""
    return re.search(r"""['"`;\[]|%[WDAXp%$]|^\(?\.\)?$""", pattern) is not None


def may_match_fraction(pattern: str) -> bool:
    """Return whether a pattern may match the ".0" of a float, or a part of it."""
    return re.search(r"[.0\[]|%[^s\W]", pattern) is not None


def format_conversions(format_text: str) -> list[str]:
    """Return the conversion letter of each `%` placeholder that takes an argument."""
    return [letter for letter in _FORMAT_ITEM.findall(format_text) if letter != "%"]
