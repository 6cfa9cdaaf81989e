"""The Python half of prelude/slurm.lua: the values and functions of the `slurm` table."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from workbench.host.process import Log
from workbench.host.text import decode
from workbench.lua.runtime.errors import ScriptLimitExceeded
from workbench.lua.runtime.interpreter import inner_field
from workbench.lua.runtime.state_handle import StateHandle, state_address
from workbench.lua.runtime.values import LuaValue, Proxy, c_string_text
from workbench.lua.slurm_api import serializers, slurm_table
from workbench.slurm.declarations import PluginDeclaration
from workbench.slurm.releases import DEFAULT_RELEASE, Release
from workbench.slurm.times import parse_minutes

_LEVELS = ("info", "verbose", "debug", "debug2", "debug3", "debug4")
_LINE_OVERHEAD = 64  # Each log line counts as this many extra bytes toward the output limit.


class ClusterInfo(Struct, frozen=True):
    """The facts about the cluster that a script can read through the `slurm` table."""

    name: str = "cluster"
    qos_priorities: Mapping[str, int] = {}
    release: Release = DEFAULT_RELEASE


class SlurmApi(Struct, eq=False):
    """Serves the `slurm` table of one Lua state, and the proxies for Slurm's records."""

    state: StateHandle
    cluster: ClusterInfo
    declaration: PluginDeclaration
    extras: dict[str, object]  # The entries that the plugin adds.
    daemon_log: Log
    write_log: Callable[[str, str], object]  # This receives the level and text of the script's log lines.
    output_limit_mb: int

    def log(self, level: float | None, message: bytes) -> None:
        """Implement `slurm.log`, or `slurm.error` if there is no level."""
        if activity := self.state.activity:
            activity.logged_bytes += len(message) + _LINE_OVERHEAD
            limits = activity.budget.limits
            limit = self.output_limit_mb / 100 if limits.log_limit_reached else self.output_limit_mb
            if activity.logged_bytes > limit * 2**20:
                limits.log_limit_reached = True
                raise ScriptLimitExceeded(
                    f"the script logged more than {limit} MiB in one call, which is the workbench's limit "
                    "(machine.limits.output_mb in the scenario)"
                )
        if level is None:
            self.write_log("error", c_string_text(message))
        elif level > -1:
            self.write_log(_LEVELS[int(min(level, len(_LEVELS) - 1))], c_string_text(message))

    def names(self) -> str:
        extras = (name for name in self.extras if name not in self._missing_names)
        return " ".join([*slurm_table.names(self.declaration), *extras])

    @property
    def _missing_names(self) -> frozenset[str]:
        return self.cluster.release.missing_slurm_names(self.declaration.kind)

    def entry(self, raw_name: bytes) -> tuple[str, object]:
        """Return "value" and the value, or the language that implements the function: "lua" or "python"."""
        name = decode(raw_name)
        if name in self._missing_names:
            return "value", None
        if name in self.extras:
            value = self.extras[name]
            if callable(value):
                return "python", None
            return "value", self.state.interpreter.push(value, path=b"slurm." + raw_name)
        allowed_names = self.declaration.slurm_only
        if allowed_names is not None and name not in allowed_names:
            return "value", None
        if name in slurm_table.LOG_FUNCTIONS:
            return "lua", None
        if name in slurm_table.HELPER_FUNCTIONS:
            return "python", None
        if name == "CLUSTER_NAME":
            return "value", self.cluster.name
        return "value", slurm_table.constants(self.cluster.release).get(name)

    def call(self, raw_name: bytes) -> object:
        interpreter, name = self.state.interpreter, decode(raw_name)
        arguments = interpreter.take_arguments()
        if callable(extra := self.extras.get(name)):
            result = extra(*arguments)
            return () if result is None else result
        last = arguments[-1] if arguments else LuaValue(None, interpreter)
        if name == "time_str2mins":
            return float(parse_minutes(last.text or ""))
        if name == "get_qos_priority":
            return self._qos_priority(last.text or "(null)")
        return (serializers.convert(name, last, self.daemon_log, state_address(self.state.id)),)

    def _qos_priority(self, name: str) -> tuple[float, ...]:
        priority = self.cluster.qos_priorities.get(name)
        if priority is None:
            self.daemon_log.error(f"Invalid QOS name: {name}")
            return ()
        return (float(priority),)

    def read_proxy(self, proxy: Proxy, path: bytes, key: bytes) -> tuple[object]:
        interpreter, name = self.state.interpreter, decode(key.partition(b"\0")[0])
        if proxy.before_read and not self.state.debugger_mode:
            proxy.before_read(name)
        field = inner_field(interpreter.fields[path], name)
        return (interpreter.push(proxy.get(name), field, b"%b.%b" % (path, key)),)

    def write_proxy(self, proxy: Proxy, key: bytes) -> None:
        assert proxy.set
        proxy.set(c_string_text(key), self.state.interpreter.take_arguments()[0])
