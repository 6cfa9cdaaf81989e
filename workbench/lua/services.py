"""The Python behind the `slurm` table and proxies."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from workbench.lua import slurm_table
from workbench.lua.interpreter import inner_field
from workbench.lua.port import LimitReached
from workbench.lua.values import LuaValue, Proxy, c_text, to_text
from workbench.project.times import parse_minutes

if TYPE_CHECKING:
    from workbench.lua.gateway import Gateway

_LEVELS = ("info", "verbose", "debug", "debug2", "debug3", "debug4")
_METHODS = {b"log": "log", b"slurm.call": "call", b"proxy.get": "get_field", b"proxy.set": "set_field"}
_LINE_OVERHEAD = 64  # What a log line costs besides its text, toward the limit on output.


class Services:
    def __init__(self, gateway: "Gateway") -> None:
        self._gateway = gateway
        self._script = gateway.script
        self.extras = dict(gateway.script.extras)

    def find(self, name: bytes) -> Callable[..., object] | None:
        return getattr(self, _METHODS[name]) if name in _METHODS else None

    def log(self, level: float | None, message: bytes) -> None:
        """`slurm.log`, or with no level `slurm.error`."""
        if activity := self._gateway.activity:
            activity.logged += len(message) + _LINE_OVERHEAD
            patience, limit_mb = activity.meter.patience, self._script.lua.limits.output_mb
            limit = limit_mb / 100 if patience.flooded_log else limit_mb
            if activity.logged > limit * 2**20:
                patience.flooded_log = True
                raise LimitReached(
                    f"the script logged more than {limit} MiB in one call, which is the workbench's limit "
                    "(machine.limits.output_mb in the scenario)"
                )
        if level is None:
            self._script.write_log("error", c_text(message))
        elif level > -1:
            self._script.write_log(_LEVELS[int(min(level, len(_LEVELS) - 1))], c_text(message))

    def slurm_names(self) -> str:
        return " ".join([*slurm_table.names(self._script.declaration), *self.extras])

    def slurm_entry(self, raw_name: bytes) -> tuple[str, object]:
        """Whether it is a "value" or a function in "lua" or "python", and the value."""
        name = to_text(raw_name)
        if name in self.extras:
            value = self.extras[name]
            if callable(value):
                return "python", None
            return "value", self._gateway.interpreter.push(value, path=b"slurm." + raw_name)
        only = self._script.declaration.slurm_only
        if only is not None and name not in only:
            return "value", None
        if name in slurm_table.LOG_FUNCTIONS:
            return "lua", None
        if name in slurm_table.HELPER_FUNCTIONS:
            return "python", None
        is_cluster_name = name == "CLUSTER_NAME"
        return "value", self._script.lua.cluster_name if is_cluster_name else slurm_table.constants().get(
            name
        )

    def call(self, raw_name: bytes) -> object:
        interpreter, name = self._gateway.interpreter, to_text(raw_name)
        arguments = [LuaValue(raw, interpreter) for raw in interpreter.passed()]
        if callable(extra := self.extras.get(name)):
            result = extra(*arguments)
            return () if result is None else result
        last = arguments[-1] if arguments else LuaValue(None, interpreter)
        if name == "time_str2mins":
            return float(parse_minutes(last.text or ""))
        if name == "get_qos_priority":
            return self._qos_priority(last.text or "(null)")
        from workbench.lua import serializers

        return (serializers.convert(name, last, self._script.process.log),)

    def _qos_priority(self, name: str) -> tuple[float, ...]:
        priority = self._script.lua.qos_priorities.get(name)
        if priority is None:
            self._script.process.log.error(f"Invalid QOS name: {name}")
            return ()
        return (float(priority),)

    def get_field(self, proxy: Proxy, path: bytes, key: bytes) -> tuple[object]:
        interpreter, name = self._gateway.interpreter, to_text(key.partition(b"\0")[0])
        field = inner_field(interpreter.fields[path], name)
        return (interpreter.push(proxy.get(name), field, b"%b.%b" % (path, key)),)

    def set_field(self, proxy: Proxy, key: bytes) -> None:
        assert proxy.set
        interpreter = self._gateway.interpreter
        proxy.set(c_text(key), LuaValue(interpreter.passed()[0], interpreter))

    @staticmethod
    def math(name: bytes, *numbers: float) -> object:
        """The C library's functions that lupa's Lua leaves out."""
        try:
            return getattr(math, name.decode())(*numbers)
        except OverflowError:
            return math.inf if name == b"cosh" else math.copysign(math.inf, numbers[0])
