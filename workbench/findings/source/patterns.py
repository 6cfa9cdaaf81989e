"""What Lua patterns and formats let through."""

import re

_PATTERN_ITEM = re.compile(r"%b..|%.|\[\^?\]?(?:%.|[^\]])*\]|.", re.DOTALL)
_WIDE_CLASSES = ("%S", "%W", "%D", "%A", "%L", "%U", "%X", "%C", "%p", "%g")
_FORMAT_ITEM = re.compile(r"%[-+ #0]*\d*(?:\.\d*)?(.)", re.DOTALL)


def _is_wide(item: str) -> bool:
    """Whether one item of a pattern matches the characters that a shell acts on."""
    if item.startswith("[^"):
        return not re.search(r"['$`]|%[pW]", item)
    return item == "." or item.startswith("%b") or any(wide in item for wide in _WIDE_CLASSES)


def unrestricted_captures(pattern: str) -> list[bool]:
    """For each result of `match`, whether it can hold any text."""
    captures: list[bool] = []
    unclosed: list[int] = []
    whole = False
    for item in _PATTERN_ITEM.findall(pattern):
        if item == "(":
            unclosed.append(len(captures))
            captures.append(False)
        elif item == ")":
            del unclosed[-1:]
        elif _is_wide(item):
            whole = True
            for index in unclosed:
                captures[index] = True
    return captures or [whole]


def checks_characters(pattern: str) -> bool:
    """Whether a search for this tells harmless text from other text."""
    if pattern.startswith("^") and pattern.endswith("$"):
        return not any(_is_wide(item) for item in _PATTERN_ITEM.findall(pattern))
    return re.search(r"\[\^|%[WDAXp]|['`;]|%%|%\$", pattern) is not None


def is_escaping_pattern(pattern: str) -> bool:
    """Whether `gsub` with this pattern is there to escape or remove special characters."""
    return re.search(r"""['"`;\[]|%[WDAXp%$]|^\(?\.\)?$""", pattern) is not None


def format_conversions(format_text: str) -> list[str]:
    """The letter of each `%` item that takes an argument."""
    return [letter for letter in _FORMAT_ITEM.findall(format_text) if letter != "%"]
