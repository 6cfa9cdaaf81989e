"""Builds snapshots: the immutable copies of Lua values and call stacks that events contain."""

import marshal
import re
from itertools import islice
from typing import Any

from msgspec.structs import replace

from workbench.host.text import decode, encode
from workbench.lua.runtime.interpreter import LuaInterpreter, unflatten
from workbench.lua.runtime.source_map import SourceMap
from workbench.lua.runtime.values import Proxy, format_number
from workbench.trace.events import Frame, Value
from workbench.trace.snapshot_limits import COPY_LIMITS, TRACE_LIMITS, SnapshotLimits
from workbench.util.lua_text import table_constructor

Entries = list[tuple[object, object]]

_MAX_PREVIEW = 120  # This limits the characters in a table's one-line preview.
_MAX_FRAMES = 20
_CACHE_SIZE = 16_384
# These types are safe as cache keys. Floats and booleans are not, because 1 == 1.0 == True.
_LITERALS = frozenset({str, bytes, int})
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_UNPRINTABLE = re.compile('[\x00-\x1f"\\\\\x7f-\x9f\u2028\u2029\udc80-\udcff]')
_ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r", '"': '\\"', "\\": "\\\\"}


def quote_lua_string(value: str | bytes, limit: int = TRACE_LIMITS.string) -> str:
    """Return a string as a Lua literal. A string that is longer than `limit` is truncated."""

    def escape(match: re.Match[str]) -> str:
        return _ESCAPES.get(match[0]) or "".join(f"\\x{byte:02x}" for byte in encode(match[0]))

    head = value[:limit]
    text = _UNPRINTABLE.sub(escape, head if isinstance(head, str) else decode(head))
    return f'"{text}"' if len(value) <= limit else f'"{text}"… ({len(value)} bytes)'


class SnapshotBuilder:
    """Builds snapshots of the Python values that are passed to a state and of the Lua values in it."""

    def __init__(
        self,
        interpreter: LuaInterpreter,
        source_map: SourceMap,
        cache: dict[object, Value],
        limits: SnapshotLimits,
    ) -> None:
        self._interpreter = interpreter
        self._source_map = source_map
        self._cache = cache  # The whole run shares this, because most arguments occur many times.
        self._limits = limits
        self._values_left = 0

    def describe(self, value: object, name: str = "", depth: int | None = None) -> Value:
        depth = self._limits.depth if depth is None else depth
        try:
            plain: Any = _without_proxies(value)
            key = (name, depth, marshal.dumps(plain, 2))
        except ValueError:  # marshal cannot serialize a Lua object or a list that contains a proxy.
            self._values_left = self._limits.values
            return self._describe(value, name, depth, ())
        if (cached := self._cache.get(key)) is None:
            self._values_left = self._limits.values
            cached = self._intern(key, self._describe(plain, name, depth, ()))
        return cached

    def full_text(self, value: object) -> str:
        """Return a whole value in Lua syntax. A comment marks each part that cannot be written out."""
        self._values_left = COPY_LIMITS.values
        return self._full_text(value, ())

    def _full_text(self, value: Any, enclosing: tuple[object, ...]) -> str:
        kind = self.type_of(value)
        if kind == "string":
            return quote_lua_string(value, len(value))
        if kind != "table":
            return self._describe(value, "", 0, ()).text
        if not isinstance(value, dict | list | tuple | Proxy):
            if self._interpreter.invoke(b"prelude/inspect", b"is_one_of", value, *enclosing):
                return "{--[[a table that contains this one]]}"
            enclosing = (*enclosing, value)
        limit = max(self._values_left, 0) if len(enclosing) <= COPY_LIMITS.depth else 0
        entries, total = self.entries(value, 0, limit)
        self._values_left -= len(entries)
        fields = [
            (self.key_name(key), self._full_text(item, enclosing))
            for key, item in entries
            if item is not None
        ]
        return table_constructor(fields, "too large to copy in full" if len(entries) < total else "")

    def function(self, name: str) -> Value:
        return self._cache.get(name) or self._intern(name, Value("function", f"function {name}", name))

    def _intern(self, key: object, value: Value) -> Value:
        if len(self._cache) >= _CACHE_SIZE:
            self._cache.clear()
        return self._cache.setdefault(key, value)

    def entries(self, value: object, first: int, limit: int, preview: bool = False) -> tuple[Entries, int]:
        """Return up to `limit` entries of a table or proxy from position `first`, and the total count.

        Positions start at 0. The fields of a proxy that are nil are included, except in a preview.
        """
        if not isinstance(value, dict | list | tuple | Proxy):
            invoke = self._interpreter.invoke
            flat, size, total, source = invoke(
                b"prelude/inspect", b"entries", value, first + 1, limit, preview
            )
            if source is None:
                return unflatten(flat, size), total
            value = _proxy_entries(source) | {
                decode(k): v for k, v in unflatten(flat, size) if isinstance(k, bytes)
            }
        elif isinstance(value, Proxy):
            value = _proxy_entries(value)
        items = value.items() if isinstance(value, dict) else enumerate(value, 1)
        present: Entries = [(key, item) for key, item in items if item is not None or not preview]
        return list(islice(present, first, first + limit)), len(present)

    def type_of(self, value: object) -> str:
        if isinstance(value, dict | list | tuple | Proxy):
            return "table"
        return "string" if isinstance(value, str) else self._interpreter.type_of(value)

    def key_name(self, key: object) -> str:
        """Format a key as in a table constructor: `name` or `[key]`."""
        text = decode(key) if isinstance(key, bytes) else key
        if isinstance(text, str) and _NAME.fullmatch(text):
            return text
        return f"[{self._describe(key, '', 0, ()).text}]"

    def _describe_entry(self, key: object, item: object, depth: int, enclosing: tuple[object, ...]) -> Value:
        if type(key) not in _LITERALS or type(item) not in _LITERALS:
            return self._describe(item, self.key_name(key), depth, enclosing)
        # Tables that differ, such as two tasks' variables, still have most entries in common.
        if cached := self._cache.get((key, item)):
            self._values_left -= 1
            return cached
        return self._intern((key, item), self._describe(item, self.key_name(key), depth, enclosing))

    def _describe(self, value: Any, name: str, depth: int, enclosing: tuple[object, ...]) -> Value:
        self._values_left -= 1
        kind = self.type_of(value)
        if kind == "table":
            return self._describe_table(value, name, depth, enclosing)
        if kind == "string":
            text = quote_lua_string(value, self._limits.string)
        elif kind == "number":
            text = format_number(value, self._interpreter.version)
        elif kind == "boolean":
            text = "true" if value else "false"
        elif kind == "function":
            source, line = self._interpreter.invoke(b"prelude/inspect", b"defined_at", value)
            place = source and self._source_map.place_of(source, line)
            text = f"function <{place.file}:{place.line}>" if place else kind
        else:
            text = kind
        return Value(kind, text, name)

    def _describe_table(self, table: object, name: str, depth: int, enclosing: tuple[object, ...]) -> Value:
        if not isinstance(table, dict | list | tuple | Proxy):
            if self._interpreter.invoke(b"prelude/inspect", b"is_one_of", table, *enclosing):
                return Value("table", "{…}", name)
            enclosing = (*enclosing, table)
        if depth == 0 or self._values_left <= 0:
            return Value("table", "{…}", name)
        entries, total = self.entries(table, 0, min(self._limits.entries, self._values_left), preview=True)
        fields = tuple([self._describe_entry(key, item, depth - 1, enclosing) for key, item in entries])
        text, shown = "", 0
        for field in fields:
            part = field.text if field.name == f"[{shown + 1}]" else f"{field.name} = {field.text}"
            if len(text) + len(part) > _MAX_PREVIEW:
                break
            text, shown = f"{text}, {part}" if text else part, shown + 1
        if shown < total:
            text = f"{text}, …" if text else "…"
        value = Value("table", f"{{{text}}}", name, fields)
        return self._intern(value, value)

    def raw_frames(self, limit: int = _MAX_FRAMES) -> list[Any]:
        return list(self._interpreter.invoke(b"prelude/inspect", b"frames", limit).values())

    def frames(self, outermost: str, with_locals: bool = True, limit: int = _MAX_FRAMES) -> tuple[Frame, ...]:
        """Return the script's stack frames, innermost first.

        Lua does not know the name of a function that was called from C, so `outermost` supplies it.
        """
        frames = [
            Frame(
                _function_name(frame),
                self._source_map.place_of(frame[b"source"], frame[b"currentline"]),
                tuple(
                    self.describe(value, name, self._limits.local_depth)
                    for name, value in named_values(frame[b"locals"])
                    if with_locals
                ),
            )
            for frame in self.raw_frames(limit + 1)
        ]
        if 0 < len(frames) <= limit and frames[-1].function == "?":
            frames[-1] = replace(frames[-1], function=outermost)
        return tuple(frames[:limit])


def named_values(lua_list: Any) -> list[tuple[str, object]]:
    """Convert a list of variables from prelude/inspect.lua to pairs of name and value."""
    return [(decode(variable[b"name"]), variable[b"value"]) for variable in lua_list.values()]


def _function_name(frame: Any) -> str:
    if frame[b"what"] == b"main":
        return "top level"
    name: bytes = frame[b"name"] or frame[b"global"] or b"?"
    return name.decode("utf-8", "backslashreplace")


def _without_proxies(value: object) -> object:
    if isinstance(value, Proxy):
        value = _proxy_entries(value)
    if isinstance(value, dict) and Proxy in map(type, value.values()):
        return {key: _without_proxies(item) if type(item) is Proxy else item for key, item in value.items()}
    return value


def _proxy_entries(proxy: Proxy) -> dict[str, object]:
    return {key: proxy.get(key) for key in proxy.keys()}  # noqa: SIM118
