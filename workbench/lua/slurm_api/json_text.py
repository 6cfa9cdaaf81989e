"""Writes and parses JSON as Slurm's serializer does, including the quirks of json-c."""

import json
import math
import re

_DEPTH_LIMIT = 32
_WHITESPACE = re.compile(r"(?:[ \t\r\n\f\v]+|/\*.*?\*/|//[^\n]*\n)*+", re.DOTALL)
_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"' r"|'((?:[^'\\]|\\.)*+)'", re.DOTALL)
# json-c cannot tell that a number or keyword is complete at the very end of the text, and rejects it there.
_NUMBER = re.compile(r"-?[0-9]++((?:\.[0-9]*+)?+(?:[eE][-+]?[0-9]++)?+)(?=.)", re.DOTALL)
_KEYWORD = re.compile(r"(true|false|null|nan|-?infinity)(?=.)", re.DOTALL | re.IGNORECASE | re.ASCII)
_KEYWORDS = {"true": True, "false": False, "null": None}
_KEYWORD_ERRORS = {"t": "boolean expected", "f": "boolean expected", "n": "null expected"}
_UNFINISHED = re.compile(r"""|["'].*|[-+.0-9eE]+|t(r(ue?)?)?|f(a(l(se?)?)?)?|n(u(ll?)?)?""", re.DOTALL)


class InvalidJson(ValueError):
    """The text is not JSON. The message is json-c's description of the error."""


def write_json(value: object, indent: str = "") -> str:
    inner = indent + "  "
    if isinstance(value, dict):
        items = [f"{inner}{write_json(key)}: {write_json(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(items) + "\n" * bool(items) + indent + "}"
    if isinstance(value, list):
        items = [inner + write_json(item, inner) for item in value]
        return "[\n" + ",\n".join(items) + "\n" * bool(items) + indent + "]"
    if isinstance(value, float):
        text = f"{value if math.isfinite(value) else 2.0**64:.17g}"
        return f"{text}.0" if text.lstrip("-").isdigit() else text
    return json.dumps(value, ensure_ascii=False).replace("/", "\\/")


def read_json(text: str) -> object:
    """Parse the first JSON value and ignore the rest of the text. Raise `InvalidJson` on failure."""
    return _Parser(text).value(0)


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._offset = 0

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._offset):
            self._offset = match.end()
        return match

    def _accept(self, token: str) -> bool:
        self._match(_WHITESPACE)
        found = self._text.startswith(token, self._offset)
        self._offset += found
        return found

    def value(self, depth: int) -> object:
        if depth >= _DEPTH_LIMIT:
            raise InvalidJson("nesting too deep")
        if self._accept("["):
            return self._list(depth)
        if self._accept("{"):
            return self._map(depth)
        if number := self._match(_NUMBER):
            return float(number[0]) if number[1] else _parse_int64(number[0])
        if word := self._match(_KEYWORD):
            return _KEYWORDS[word[0].lower()] if word[0].lower() in _KEYWORDS else float(word[0])
        starts_keyword = self._text[self._offset : self._offset + 1].lower()
        return self._string(_KEYWORD_ERRORS.get(starts_keyword, "unexpected character"))

    def _error(self, description: str) -> InvalidJson:
        """Return an error. If the text ends too early, json-c only asks for more of it."""
        return InvalidJson("continue" if _UNFINISHED.fullmatch(self._text, self._offset) else description)

    def _string(self, error: str) -> str:
        self._match(_WHITESPACE)
        if not (string := self._match(_STRING)):
            raise self._error(error)
        body = string[1] if string[2] is None else re.sub(r'(\\.)|"', lambda m: m[1] or '\\"', string[2])
        try:
            text = str(json.loads(f'"{body}"', strict=False)).partition("\0")[0]
        except json.JSONDecodeError:
            raise InvalidJson("invalid string sequence") from None
        return re.sub("[\ud800-\udc7f\udd00-\udfff]", "\ufffd", text)

    def _has_next_item(self, closer: str, is_first: bool) -> bool:
        if self._accept(closer):
            return False
        if not is_first and not self._accept(","):
            container = "array" if closer == "]" else "object"
            at_end = self._offset == len(self._text)
            raise InvalidJson("continue" if at_end else f"{container} value separator ',' expected")
        return is_first or not self._accept(closer)

    def _list(self, depth: int) -> list[object]:
        items: list[object] = []
        while self._has_next_item("]", not items):
            items.append(self.value(depth + 1))
        return items

    def _map(self, depth: int) -> dict[str, object]:
        items: dict[str, object] = {}
        while self._has_next_item("}", not items):
            key = self._string("quoted object property name expected")
            if not self._accept(":"):
                raise self._error("object property name separator ':' expected")
            items[key] = self.value(depth + 1)
        return items


def _parse_int64(digits: str) -> int:
    """Parse an integer and clamp it to 64 bits."""
    number = int(digits) if len(digits) < 100 else float(digits)  # `int` rejects thousands of digits.
    return int(max(-(2**63), min(2**63 - 1, number)))
