"""The job_submit/lua plugin in slurmctld."""

from functools import partial
from itertools import takewhile

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import JobRequest, Reservation, SlurmError
from workbench.cluster.plugin_api.controller_plugin import DaemonStartFailed, PausedPlugin, Plugin
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.partition_checks import may_use_partition
from workbench.lua.runtime.errors import ScriptLimitExceeded
from workbench.lua.runtime.values import LuaValue, Proxy
from workbench.lua.scripts.call_site import CallSite
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.lua.scripts.state import LuaState
from workbench.plugins.common.call_scope import CallScope
from workbench.plugins.common.hook_results import read_code
from workbench.plugins.common.job_record import record_field, record_field_names
from workbench.plugins.job_submit import hooks, partitions_and_reservations
from workbench.plugins.job_submit.job_desc import JobDesc
from workbench.project.settings import PartitionConf, User
from workbench.slurm.releases import Behaviour
from workbench.trace.events import Cause

_LEGACY_GLOBALS = (
    "_get_job_env_field_name",
    "_get_job_req_field_name",
    "_get_part_rec_field",
    "_set_job_env_field",
    "_set_job_req_field",
)


class JobSubmitPlugin(Plugin):
    """Calls the script for each submission and update, and keeps `slurm.jobs` up to date."""

    def __init__(self, controller: Controller, lua: LuaEnvironment) -> None:
        self._controller = controller
        self._lua = lua
        self._script: LuaScript | None = None
        self._extras: dict[str, object] = {}
        self._messages: list[str] = []
        self._message_bytes = 0
        self._jobs: dict[str, Proxy] = {}
        self._listed_change = 0  # The value of `Controller.last_job_change` that `_jobs` reflects.
        self._reservations: dict[str, Reservation] | None = None
        self._partitions: dict[str, tuple[PartitionConf, dict[str, object]]] = {}

    def start(self) -> None:
        controller = self._controller
        if not hooks.scripts(controller.conf, {}):
            return
        self._extras = {"user_msg": self._add_message}
        self._jobs, self._listed_change, self._reservations, self._partitions = {}, 0, None, {}
        self._take_messages()
        required = [hook.name for hook in hooks.DECLARATION.hooks]
        self._script = LuaScript(
            self._lua,
            hooks.DECLARATION,
            hooks.SCRIPT_PATH,
            controller.process,
            required=required,
            extras=self._extras,
            inert_globals=_LEGACY_GLOBALS,
        )
        if self._script.load() is None:
            controller.log.error("cannot create job_submit context for job_submit/lua")
            controller.log.fatal("failed to initialize job_submit plugin")
            raise DaemonStartFailed(Cause(f"{hooks.DECLARATION.script} did not load"))

    def reload_configuration(self) -> None:
        if not hooks.scripts(self._controller.conf, {}):
            self.stop(crashed=False)
        elif self._script is None:
            self.start()

    def stop(self, crashed: bool) -> None:
        script, self._script = self._script, None
        if script:
            script.close(killed=crashed)

    def pause(self, config_is_valid: bool) -> PausedPlugin:
        if self._script is None:
            return super().pause(config_is_valid)
        script, self._script = self._script, None
        tables = self._extras, self._jobs, self._listed_change, self._reservations, self._partitions

        def resume() -> None:
            self._script = script
            self._extras, self._jobs, self._listed_change, self._reservations, self._partitions = tables

        return PausedPlugin(resume, lambda: script.close(killed=True))

    def review_submission(self, request: JobRequest, user: User, messages: list[str]) -> None:
        if not self._script:
            return
        was_batch = request.script is not None
        self._review(self._script, request, None, user, messages)
        if was_batch and request.script is None:
            raise SlurmError("ESLURM_JOB_SCRIPT_MISSING")
        if not was_batch:
            request.script = None

    def review_update(self, request: JobRequest, job: Job, user: User, messages: list[str]) -> None:
        if self._script:
            self._review(self._script, request, job, user, messages)

    def _review(
        self, script: LuaScript, request: JobRequest, job: Job | None, user: User, messages: list[str]
    ) -> None:
        controller, scope = self._controller, CallScope(self._lua)
        state = script.load()
        if state is None:
            raise SlurmError(-1)
        self._refresh_tables(state)
        owner = job.user if job else user
        zero_fields = hooks.ZERO_IN_UPDATE if job else hooks.ZERO_IN_SUBMISSION
        if not controller.release.has(Behaviour.UPDATE_SEGMENT_SIZE_IS_UNSET):
            zero_fields |= {"segment_size"}
        desc = JobDesc(request, owner, zero_fields, scope, controller)
        original = desc.values() if self._lua.arguments.takes_snapshots else {}
        record = (
            [scope.proxy("job_rec", partial(record_field, controller, job), record_field_names)]
            if job
            else []
        )
        call = state.call(
            hooks.MODIFY if job else hooks.SUBMIT,
            [desc.proxy, *record, self._part_list(owner, user, scope), float(user.uid)],
            CallSite(job=job.id if job else None, locked=True),
        )
        function = "job_modify" if job else "job_submit"
        error_rejects = bool(call.code) and controller.release.has(Behaviour.LUA_ERROR_REJECTS_REQUEST)
        if error_rejects:
            call.log_failure(controller.log, function)
        code, reading = read_code(call, controller.log, script.label, function, script.path)
        script_messages = self._take_messages()
        if error_rejects:
            code, script_messages = call.code, [call.message]
        if job and script_messages and not controller.release.has(Behaviour.MODIFY_MESSAGES_REACH_USER):
            text = "\n".join(script_messages)
            controller.log.error(
                f'Use of log.user() in job_modify is not supported. Message discarded: ("{text}")'
            )
        else:
            messages += script_messages
        scope.record_review(call.id, call.place, not code, request.typed, original, desc.value_for_review)
        scope.close()
        call.finish(code, f"{reading} The request is {'rejected' if code else 'accepted'}.")
        if code:
            raise SlurmError(code, controller.release)

    def _add_message(self, *arguments: LuaValue) -> None:
        text = arguments[-1].text if arguments else None
        if text is not None or self._messages:
            self._messages.append("(null)" if text is None else text)
            self._message_bytes += len(self._messages[-1]) + 1
        if self._message_bytes > (limit_mb := self._lua.limits.output_mb) * 2**20:
            raise ScriptLimitExceeded(
                f"the script sent the user more than {limit_mb} MiB, which is the workbench's limit "
                "(machine.limits.output_mb in the scenario)"
            )

    def _take_messages(self) -> list[str]:
        messages, self._messages, self._message_bytes = self._messages, [], 0
        return messages

    def _part_list(self, owner: User, requester: User, scope: CallScope) -> dict[str, Proxy]:
        listed = {}
        for name, partition in self._controller.partitions.items():
            if name not in self._partitions or self._partitions[name][0] is not partition.conf:
                self._partitions[name] = (
                    partition.conf,
                    partitions_and_reservations.partition_values(self._controller, partition),
                )
            if may_use_partition(partition, owner, requester):
                values = self._partitions[name][1]
                listed[name] = scope.proxy(f"part_list.{name}", values.get, values.keys, table="part_list")
        return listed

    def _refresh_tables(self, state: LuaState) -> None:
        controller = self._controller
        newest = next(reversed(controller.jobs), None)
        changed = len(self._jobs) != len(controller.jobs) or (newest and str(newest) not in self._jobs)
        # Slurm compares whole seconds, so it misses a change in the second that it has already seen.
        purged = len(self._jobs) > len(controller.jobs)
        outdated = controller.last_job_change > self._listed_change or purged
        self._listed_change = controller.last_job_change
        if (changed and outdated) or "jobs" not in self._extras:
            self._list_new_jobs()
            self._set_slurm_table(state, "jobs", self._jobs)
        if self._reservations != controller.reservations:
            self._reservations = dict(controller.reservations)
            self._set_slurm_table(
                state,
                "reservations",
                {name: self._reservation_proxy(value) for name, value in self._reservations.items()},
            )

    def _set_slurm_table(self, state: LuaState, name: str, table: dict[str, Proxy]) -> None:
        self._extras[name] = table  # A reloaded script can then use the table while it loads.
        state.set_slurm_entry(name, table)

    def _list_new_jobs(self) -> None:
        jobs = self._controller.jobs
        new = list(takewhile(lambda job: str(job.id) not in self._jobs, reversed(jobs.values())))
        for job in reversed(new):
            self._jobs[str(job.id)] = Proxy(
                partial(record_field, self._controller, job), keys=record_field_names
            ).without(self._controller.release.missing_names("job_rec"))
        if len(self._jobs) != len(jobs):  # slurmctld has purged some jobs.
            self._jobs = {key: proxy for key, proxy in self._jobs.items() if int(key) in jobs}

    def _reservation_proxy(self, reservation: Reservation) -> Proxy:
        def values() -> dict[str, object]:
            return partitions_and_reservations.reservation_values(reservation, self._controller.now)

        return Proxy(lambda name: values().get(name), keys=values)
