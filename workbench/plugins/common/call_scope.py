"""Tracks how a script uses the records, such as `job_desc`, that are valid for only one hook call."""

from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from workbench.lua.runtime.snapshots import quote_lua_string
from workbench.lua.runtime.values import LuaValue, Proxy, format_number
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.trace.events import FieldReview, Observed, Place, ProblemFound, RequestReviewed
from workbench.util.problems import Problem, RuleId, Severity


class CallScope:
    """The lifetime of one call's records. It logs writes to them, and reports any use after the call."""

    def __init__(self, lua: LuaEnvironment) -> None:
        self.lua = lua
        self.last_write: tuple[int, Place | None] | None = None  # The call id and the source line.
        self._closed = False
        self._writes: dict[str, FieldReview] = {}
        self._reported: set[tuple[str, Place | None]] = set()

    def proxy(
        self,
        name: str,
        get: Callable[[str], object],
        keys: Callable[[], Iterable[str]],
        put: Callable[[str, LuaValue], object] | None = None,
        *,
        table: str = "",
        before_read: Callable[[str], object] | None = None,
    ) -> Proxy:
        """Return a proxy for a record. After `close`, it ignores writes and reports every use.

        It hides the fields that the release lacks. `table` names their table, if that is not `name`.
        """

        def read(key: str) -> object:
            if self._closed:
                self._report_stale_use(name)
            return get(key)

        def write(key: str, value: LuaValue) -> None:
            if self._closed:
                self._report_stale_use(name)
            elif put:
                put(key, value)

        proxy = Proxy(read, put and write, lambda: () if self._closed else keys(), before_read)
        missing = self.lua.release.missing_names(table or name)
        return proxy.without(missing) if missing else proxy

    def close(self) -> None:
        self._closed = True

    def _report_stale_use(self, name: str) -> None:
        activities = self.lua.activities.get(self.lua.sim.current)
        if activities and not activities[-1].state.debugger_mode:
            self.report(
                RuleId.STALE_RECORD,
                f"This line uses the `{name}` from an earlier call. That record points to memory that Slurm "
                "may have freed, so a real Slurm can crash here.",
                "Copy the fields that you need into a table of your own.",
            )

    @property
    def place(self) -> Place | None:
        return self.lua.place(self.lua.sim.current)

    def report(self, rule: str, message: str, fix: str, severity: Severity = "error") -> None:
        """Report a finding at the line that is running, at most once for each rule and line."""
        place, sim = self.place, self.lua.sim
        if (rule, place) not in self._reported:
            self._reported.add((rule, place))
            file, line = (place.file, place.line) if place else (None, None)
            sim.record(ProblemFound(Problem(rule, message, file, line, fix, severity, sim.current.call)))

    def lua_repr(self, value: object) -> str:
        """Format a field's value as a Lua literal."""
        if isinstance(value, str | bytes):
            return quote_lua_string(value)
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, int | float):
            return format_number(value, self.lua.version)
        return "nil" if value is None else "{…}"

    def note_write(self, name: str, before: object, dropped: LuaValue | None = None) -> None:
        """Remember a write to a field. `dropped` is the value that the script set, if Slurm ignored it."""
        first = self._writes.get(name) or FieldReview(name, typed="", got=self.lua_repr(before), left="")
        dropped_text = self.lua_repr(dropped.raw) if dropped else ""
        self._writes[name] = replace(first, dropped=dropped_text, place=(place := self.place))
        self.last_write = self.lua.sim.current.call or 0, place

    def note_unknown_write(self, record: str, name: str) -> None:
        """Record a write to a read-only or unknown field. A general rule turns the event into a finding."""
        thread = self.lua.sim.current
        state = self.lua.activities[thread][-1].state
        if (name, self.place) not in self._reported:
            self._reported.add((name, self.place))
            path = f"{record}.{name}"
            self.lua.sim.record(Observed("write-dropped", path, state.id, thread.call, self.place))

    def record_review(
        self,
        call: int,
        place: Place | None,
        accepted: bool,
        typed: Mapping[str, str],
        original: Mapping[str, object],
        get: Callable[[str], object],
    ) -> None:
        """Record the verdict, with the fields that the user gave and the fields that the script changed."""
        changed = (name for name, value in original.items() if self._writes and get(name) != value)
        fields = []
        for name in sorted({*(name for name in typed if name in original), *self._writes, *changed}):
            field = self._writes.get(name) or FieldReview(name, typed="", got="", left="")
            before = self.lua_repr(original[name]) if name in original else field.got
            fields.append(
                replace(field, typed=typed.get(name, ""), got=before, left=self.lua_repr(get(name)))
            )
        sim = self.lua.sim
        sim.record(RequestReviewed(call, sim.current.command, accepted, tuple(fields), place))
