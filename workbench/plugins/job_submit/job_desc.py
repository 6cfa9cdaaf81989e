"""A request as the `job_desc` proxy reads and writes it."""

import math
from collections.abc import Callable

from workbench.cluster.model.request import JobRequest
from workbench.commands.parsing.value_types import with_gres_prefix
from workbench.commands.submit.request_builder import REQUEST_FIELDS
from workbench.host.process import Log
from workbench.lua.runtime.values import LuaValue, Proxy
from workbench.plugins.common.call_scope import CallScope
from workbench.plugins.common.job_fields import MEM_PER_CPU, UNSET_MARKERS, job_fields
from workbench.plugins.common.job_record import as_lua_float
from workbench.project.settings import CONTROLLER_HOST, User
from workbench.slurm.constants import NICE_OFFSET, NO_VAL, NO_VAL16, NO_VAL64
from workbench.util.problems import RuleId

_ALIASES = {
    "gres": "tres_per_node",
    "ntasks_per_gpu": "ntasks_per_tres",
    "oversubscribe": "shared",
    "pack_job_offset": "het_job_offset",
}
# Slurm adds these flags for the fields that are not given.
_DEFAULT_BITS = {"account": 1 << 25, "partition": 1 << 26, "qos": 1 << 27, "wckey": 1 << 28}
_CRON_JOB = 1 << 22
_THREADS = 0x8000
_LAST_SECOND = 2**35  # Ours: a later date could not be printed.
_BATCH_ONLY = "job_submit/lua: {}: job_desc->environment only accessible for batch jobs."


def to_unsigned(number: float, bits: int) -> int:
    """What x86-64 makes of a C conversion from a double to an unsigned number."""
    number = float(number)
    fits = math.isfinite(number) and -(2**63) <= number < 2 ** (64 if bits == 64 else 63)
    return int(number) % 2**bits if fits else 0


class JobDesc:
    """Writes go straight into the request."""

    def __init__(
        self, request: JobRequest, owner: User, zero: frozenset[str], scope: CallScope, log: Log
    ) -> None:
        self._request, self._owner, self._zero, self._scope, self._log = request, owner, zero, scope, log
        self._has_environment = request.script is not None
        self._default_bits = sum(bit for name, bit in _DEFAULT_BITS.items() if self._stored(name) is None)
        self.names = [field.name for field in job_fields().values() if field.in_request != "-"]
        self.proxy = scope.proxy("job_desc", self.get, lambda: self.names, self._set)

    def values(self) -> dict[str, object]:
        """Each value once, under its own name."""
        return {name: self.get(name) for name in self.names if name not in (*_ALIASES, "environment")}

    def value_for_review(self, name: str) -> object:
        variable = name.removeprefix("environment.")
        return self.get(name) if variable == name else self._request.environment.get(variable)

    def get(self, name: str) -> object:
        field = job_fields().get(name)
        if field is None or field.in_request == "-":
            return None
        own = _WORKED_OUT.get(name)
        value = own(self) if own else self._stored(_ALIASES.get(name, name))
        if value is None and (name in self._zero or field.value_type in UNSET_MARKERS):
            value = 0 if name in self._zero else UNSET_MARKERS[field.value_type][1]
        return as_lua_float(value)

    def _stored(self, name: str) -> object:
        return getattr(self._request, name) if name in REQUEST_FIELDS else self._request.other.get(name)

    def _store(self, name: str, value: str | int | None) -> None:
        if name in REQUEST_FIELDS:
            setattr(self._request, name, value)
        elif value is None:
            self._request.other.pop(name, None)
        else:
            self._request.other[name] = value

    def _set(self, name: str, value: LuaValue) -> None:
        field = job_fields().get(name)
        if field is None or field.in_request != "w":
            self._drop(name, value)
            return
        target = _ALIASES.get(name, name)
        before = self.get(target)
        if field.is_text:
            text = value.check_text(3)
            self._store(target, (with_gres_prefix(text) if name == "gres" else text) or None)
        else:
            self._set_number(target, field.value_type, value.check_number(3))
        self._scope.note_write(target, before)

    def _drop(self, name: str, value: LuaValue) -> None:
        self._log.error(f"_set_job_field: unrecognized field: {name}")
        self._scope.note_write(name, self.get(name), dropped=value)
        if name == "environment":
            message = "Slurm does not take `job_desc.environment` back as a whole, so this write is lost."
            self._scope.report(
                RuleId.WRITE_DROPPED, message, "Set each variable: `job_desc.environment.NAME = …`."
            )
        else:
            self._scope.note_unknown_write("job_desc", name)

    def _set_number(self, name: str, holds: str, number: float) -> None:
        if holds == "time":  # The one kind with a sign.
            moment = 0 if math.isnan(number) else int(min(max(number, -_LAST_SECOND), _LAST_SECOND))
            self._store(name, moment or None)
            return
        is_memory = "_mem" in name
        bits = 64 if is_memory else int(holds) if holds in UNSET_MARKERS else 16
        raw = to_unsigned(number, bits)
        if is_memory:
            self._set_memory(raw | MEM_PER_CPU * (name == "min_mem_per_cpu"))
        elif name in ("core_spec", "thread_spec"):
            self._set_spec(raw | _THREADS * (name == "thread_spec"))
        elif name == "bitflags":
            self._default_bits = 0
            self._store(name, raw)
        elif raw == 2**bits - 2:
            self._store(name, None)
        elif name == "nice":
            self._store(name, raw - NICE_OFFSET)
        elif name == "site_factor":
            self._store(name, (raw + NICE_OFFSET) % 2**32 - NICE_OFFSET)
        else:
            self._store(name, raw)
        self._check_number(name, number, raw, bits)

    def _check_number(self, name: str, number: float, raw: int, bits: int) -> None:
        if name == "nice" and raw < NICE_OFFSET // 2:
            message = (
                f"`job_desc.nice` includes `slurm.NICE_OFFSET`, so {raw} means {raw - NICE_OFFSET}: "
                "the highest priority."
            )
            self._scope.report(RuleId.VALUE_REFUSED, message, f"Write `slurm.NICE_OFFSET + {raw}`.")
        elif not -1 < number < 2**bits and raw < 2**bits - 2 and name != "site_factor":
            message = f"`job_desc.{name}` has {bits} bits and no sign, so {number:.0f} is stored as {raw}."
            fix = "Keep the value in range. No number unsets a field of 64 bits: set it only if you must."
            self._scope.report(
                RuleId.VALUE_REFUSED, message, fix if bits == 64 else "Keep the value in range."
            )

    def _set_memory(self, raw: int) -> None:
        given, per_cpu = raw != NO_VAL64, raw >= MEM_PER_CPU
        self._request.min_mem_per_cpu = raw - MEM_PER_CPU if given and per_cpu else None
        self._request.min_mem_per_node = raw if not per_cpu else None

    def _set_spec(self, raw: int) -> None:
        self._store("core_spec", raw if raw < _THREADS else None)
        self._store("thread_spec", raw - _THREADS if _THREADS <= raw != NO_VAL16 else None)

    def _memory(self) -> int | None:
        per_cpu = self._request.min_mem_per_cpu
        return self._request.min_mem_per_node if per_cpu is None else MEM_PER_CPU | per_cpu

    def _bitflags(self) -> int:
        return int(self._request.other.get("bitflags", 0)) | self._default_bits

    def _qos_names(self) -> tuple[str, ...]:
        """Those of the association that the request names now."""
        account = self._request.account
        known = account is None or account.lower() in map(str.lower, self._owner.accounts)
        return self._owner.qos if known else ()

    def _environment(self) -> Proxy:
        variables = self._request.environment if self._has_environment else {}
        return self._scope.proxy("job_desc.environment", self._variable, variables.keys, self._set_variable)

    def _variable(self, name: str) -> str | None:
        if not self._has_environment:
            self._log.info(_BATCH_ONLY.format("_job_env_field"))
            return None
        return self._request.environment.get(name)

    def _set_variable(self, name: str, value: LuaValue) -> None:
        path, variables = f"environment.{name}", self._request.environment
        if self._has_environment:
            text = value.check_text(3)
            self._scope.note_write(path, variables.get(name))
            variables[name] = text
            return
        self._log.info(_BATCH_ONLY.format("_set_job_env_field") + " ")
        self._scope.note_write(path, None, dropped=value)
        message = f"Only a batch job has an environment here, so Slurm drops this write to `job_desc.{path}`."
        self._scope.report(
            RuleId.WRITE_DROPPED, message, "Set it only if `job_desc.script` is there.", "warning"
        )


_WORKED_OUT: dict[str, Callable[[JobDesc], object]] = {
    "alloc_node": lambda _: CONTROLLER_HOST,
    "argc": lambda desc: len(desc._request.argv),
    "argv": lambda desc: dict(enumerate(desc._request.argv)) or None,
    "assoc_qos": lambda desc: ",".join(sorted(desc._qos_names())) or None,
    "bitflags": JobDesc._bitflags,
    "cron_job": lambda desc: bool(desc._bitflags() & _CRON_JOB),
    "default_account": lambda desc: next(iter(desc._owner.accounts), None),
    "default_qos": lambda desc: next(iter(desc._qos_names()), None),
    "environment": JobDesc._environment,
    "nice": lambda desc: NO_VAL if desc._request.nice is None else desc._request.nice + NICE_OFFSET,
    "pn_min_memory": JobDesc._memory,
    "user_name": lambda desc: desc._owner.name,
}
