"""The `job_desc` argument of job_submit hooks."""

import math
from collections.abc import Callable

from workbench.cluster.model.accounting import UserDefaults
from workbench.cluster.model.request import JobRequest
from workbench.cluster.slurmctld.controller import Controller
from workbench.lua.runtime.errors import ProcessCrash
from workbench.lua.runtime.values import LuaValue, Proxy
from workbench.plugins.common.call_scope import CallScope
from workbench.plugins.common.job_fields import UNSET_VALUES, job_fields
from workbench.plugins.common.job_record import as_lua_float
from workbench.project.settings import CONTROLLER_HOST, User
from workbench.slurm.constants import JOB_FIELD_ALIASES, MEM_PER_CPU, NICE_OFFSET, NO_VAL, NO_VAL16, NO_VAL64
from workbench.slurm.releases import Behaviour
from workbench.slurm.tres import prepend_gres_prefix
from workbench.util.problems import RuleId

# Slurm adds these flags for the fields that are not given.
_DEFAULT_BITS = {"account": 1 << 25, "partition": 1 << 26, "qos": 1 << 27, "wckey": 1 << 28}
_CRON_JOB = 1 << 22
_THREAD_SPEC_FLAG = 0x8000
_MAX_TIMESTAMP = 2**35  # This limit is the workbench's own, because it cannot format a later date.
_BATCH_ONLY = "job_submit/lua: {}: job_desc->environment only accessible for batch jobs."


def to_unsigned(number: float, bits: int) -> int:
    """Convert a double to an unsigned integer as a C cast does on x86-64."""
    number = float(number)
    width = 31 if bits == 16 else 63  # The processor converts to a signed integer of 32 or 64 bits first.
    fits = math.isfinite(number) and -(2**width) <= number < 2 ** (64 if bits == 64 else width)
    return int(number) % 2**bits if fits else 0


class JobDesc:
    """Lets a script read a job request, and applies the script's writes directly to that request."""

    def __init__(
        self,
        request: JobRequest,
        owner: User,
        zero_fields: frozenset[str],
        scope: CallScope,
        controller: Controller,
    ) -> None:
        self._request, self._owner, self._zero_fields = request, owner, zero_fields
        self._scope, self._log, self._release = scope, controller.log, scope.lua.release
        self._controller = controller
        self._has_environment = request.script is not None or bool(request.environment)
        self._default_bits = sum(
            bit for name, bit in _DEFAULT_BITS.items() if self._request.get(name) is None
        )
        self.names = [field.name for field in job_fields().values() if field.in_request != "-"]
        self.proxy = scope.proxy(
            "job_desc", self.get, lambda: self.names, self._set, before_read=self._before_read
        )

    def values(self) -> dict[str, object]:
        """Return the value of every field, except for aliases and the environment."""
        return {
            name: self.get(name) for name in self.names if name not in (*JOB_FIELD_ALIASES, "environment")
        }

    def value_for_review(self, name: str) -> object:
        variable = name.removeprefix("environment.")
        return self.get(name) if variable == name else self._request.environment.get(variable)

    def get(self, name: str) -> object:
        field = job_fields().get(name)
        if field is None or field.in_request == "-":
            return None
        if name == "selinux_context" and not self._release.has(Behaviour.SELINUX_CONTEXT_IS_READABLE):
            return None
        compute = _COMPUTED_FIELDS.get(name)
        value = compute(self) if compute else self._request.get(JOB_FIELD_ALIASES.get(name, name))
        if value is None and (name in self._zero_fields or field.value_type in UNSET_VALUES):
            value = 0 if name in self._zero_fields else UNSET_VALUES[field.value_type][1]
        return as_lua_float(value)

    def _before_read(self, name: str) -> None:
        crashes = name == "assoc_qos" and self._release.has(Behaviour.ASSOC_QOS_CRASHES_WITHOUT_ASSOCIATION)
        if crashes and self.get(name) is None:
            raise ProcessCrash("the script read `job_desc.assoc_qos` for a user who has no association")

    def _set(self, name: str, value: LuaValue) -> None:
        field = job_fields().get(name)
        if field is None or field.in_request != "w" or not self._release.has_name("job_desc", name):
            self._ignore_write(name, value)
            return
        target = JOB_FIELD_ALIASES.get(name, name)
        before = self.get(target)
        if field.is_text:
            text = value.check_text(3)
            self._request.set(
                target, prepend_gres_prefix(text, self._release) if text and name == "gres" else text or None
            )
        else:
            self._set_number(target, field.value_type, value.check_number(3))
        self._scope.note_write(target, before)

    def _ignore_write(self, name: str, value: LuaValue) -> None:
        self._log.error(f"_set_job_field: unrecognized field: {name}")
        self._scope.note_write(name, self.get(name), dropped=value)
        if name == "environment":
            message = (
                "Slurm ignores this write, because a script cannot replace `job_desc.environment` as a whole."
            )
            self._scope.report(
                RuleId.WRITE_DROPPED,
                message,
                "Set each variable separately: `job_desc.environment.NAME = …`.",
            )
        else:
            self._scope.note_unknown_write("job_desc", name)

    def _set_number(self, name: str, value_type: str, number: float) -> None:
        if value_type == "time":  # Times are the only signed fields.
            timestamp = 0 if math.isnan(number) else int(min(max(number, -_MAX_TIMESTAMP), _MAX_TIMESTAMP))
            self._request.set(name, timestamp or None)
            return
        is_memory = "_mem" in name
        bits = 64 if is_memory else int(value_type) if value_type.isdecimal() else 16
        raw = to_unsigned(number, bits)
        if is_memory:
            self._set_memory(raw | MEM_PER_CPU * (name == "min_mem_per_cpu"))
        elif name in ("core_spec", "thread_spec"):
            self._set_spec(raw | _THREAD_SPEC_FLAG * (name == "thread_spec"))
        elif name == "bitflags":
            self._default_bits = 0
            self._request.set(name, raw)
        elif raw == 2**bits - 2 and bits > 8:
            self._request.set(name, None)
        elif name == "nice":
            self._request.set(name, raw - NICE_OFFSET)
        elif name == "site_factor":
            self._request.set(name, (raw + NICE_OFFSET) % 2**32 - NICE_OFFSET)
        else:
            self._request.set(name, raw)
        self._check_number(name, number, raw, bits)

    def _check_number(self, name: str, number: float, raw: int, bits: int) -> None:
        if name == "nice" and raw < NICE_OFFSET // 2:
            message = (
                f"`job_desc.nice` includes `slurm.NICE_OFFSET`, so {raw} means a nice value of "
                f"{raw - NICE_OFFSET}, which gives the highest priority."
            )
            self._scope.report(RuleId.VALUE_REFUSED, message, f"Assign `slurm.NICE_OFFSET + {raw}`.")
        elif not -1 < number < 2**bits and raw < 2**bits - 2 and name != "site_factor":
            message = (
                f"`job_desc.{name}` is an unsigned {bits}-bit field, so Slurm stores {number:.0f} as {raw}."
            )
            fix = (
                "Keep the value in range. To leave a 64-bit field unset, do not assign to it, because no "
                "Lua number sets it back to NO_VAL64."
            )
            self._scope.report(
                RuleId.VALUE_REFUSED, message, fix if bits == 64 else "Keep the value in range."
            )

    def _set_memory(self, raw: int) -> None:
        given, per_cpu = raw != NO_VAL64, raw >= MEM_PER_CPU
        self._request.min_mem_per_cpu = raw - MEM_PER_CPU if given and per_cpu else None
        self._request.min_mem_per_node = raw if not per_cpu else None

    def _set_spec(self, raw: int) -> None:
        self._request.set("core_spec", raw if raw < _THREAD_SPEC_FLAG else None)
        self._request.set(
            "thread_spec", raw - _THREAD_SPEC_FLAG if _THREAD_SPEC_FLAG <= raw != NO_VAL16 else None
        )

    def _raw_memory(self) -> int | None:
        per_cpu = self._request.min_mem_per_cpu
        return self._request.min_mem_per_node if per_cpu is None else MEM_PER_CPU | per_cpu

    def _bitflags(self) -> int:
        return int(self._request.other.get("bitflags", 0)) | self._default_bits

    def _defaults(self) -> UserDefaults:
        """Look up the association at each read, because the script can change the account or add the user."""
        controller, request = self._controller, self._request
        return controller.accounting.defaults(
            controller.conf, self._owner, request.account, request.partition
        )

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
        message = (
            f"Slurm ignores this write to `job_desc.{path}`, because only a batch job has an environment in "
            "job_submit."
        )
        self._scope.report(
            RuleId.WRITE_DROPPED, message, "Set the variable only if `job_desc.script` is not nil.", "warning"
        )


_COMPUTED_FIELDS: dict[str, Callable[[JobDesc], object]] = {
    "alloc_node": lambda _: CONTROLLER_HOST,
    "argc": lambda desc: len(desc._request.argv),
    "argv": lambda desc: dict(enumerate(desc._request.argv)) or None,
    "assoc_comment": lambda desc: desc._defaults().comment,
    "assoc_qos": lambda desc: desc._defaults().allowed_qos,
    "bitflags": JobDesc._bitflags,
    "cron_job": lambda desc: bool(desc._bitflags() & _CRON_JOB),
    "default_account": lambda desc: desc._defaults().account,
    "default_qos": lambda desc: desc._defaults().qos,
    "environment": JobDesc._environment,
    "nice": lambda desc: NO_VAL if desc._request.nice is None else desc._request.nice + NICE_OFFSET,
    "pn_min_memory": JobDesc._raw_memory,
    "user_name": lambda desc: desc._owner.name,
}
