"""The jobcomp/lua plugin in slurmctld."""

from workbench.cluster.model.job import Allocation, Job
from workbench.cluster.plugin_api.controller_plugin import DaemonStartFailed, PausedPlugin, Plugin
from workbench.cluster.slurmctld.controller import Controller
from workbench.lua.runtime.values import LuaValue
from workbench.lua.scripts.call_site import CallSite
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.plugins.common.call_scope import CallScope
from workbench.plugins.common.hook_results import read_code
from workbench.plugins.common.job_record import record_field, record_field_names
from workbench.plugins.jobcomp.hooks import DECLARATION, LOG_RECORD, SCRIPT_PATH, scripts
from workbench.slurm.releases import Behaviour
from workbench.slurm.states import JobState
from workbench.trace.events import Cause

_REQUEUED = 0x400
_RESIZING = 0x2000


class JobcompPlugin(Plugin):
    """Passes the record of each finished or requeued job to the script."""

    def __init__(self, controller: Controller, lua: LuaEnvironment) -> None:
        self._controller = controller
        self._lua = lua
        self._script: LuaScript | None = None

    def start(self) -> None:
        controller = self._controller
        if not scripts(controller.conf, {}):
            return
        self._script = LuaScript(
            self._lua,
            DECLARATION,
            SCRIPT_PATH,
            controller.process,
            required=[LOG_RECORD.name],
            label="job_comp/lua",  # Slurm uses this spelling in the log for the first load only.
        )
        if self._script.load() is None:
            controller.log.fatal("Failed to initialize jobcomp plugin")
            raise DaemonStartFailed(Cause(f"{DECLARATION.script} did not load"))
        self._script.label = DECLARATION.title

    def stop(self, crashed: bool) -> None:
        script, self._script = self._script, None
        if script:
            script.close(killed=crashed)

    def pause(self, config_is_valid: bool) -> PausedPlugin:
        if self._script is None:
            return super().pause(config_is_valid)
        script, self._script = self._script, None

        def resume() -> None:
            self._script = script

        return PausedPlugin(resume, lambda: script.close(killed=True))

    def allocated(self, alloc: Allocation) -> None:
        alloc.plugin_data[DECLARATION.kind] = float(alloc.job.restarts)

    def resizing(self, job: Job) -> None:
        self._log_record(job, {"job_state": float(job.state_number | _RESIZING), "resizing": 1.0})

    def ended(self, job: Job, requeued: bool) -> None:
        alloc = job.allocation
        overrides: dict[str, object] = {}
        if alloc and DECLARATION.kind not in alloc.plugin_data:
            return  # The job was cancelled while it was being requeued, and that record has been written.
        restarts = alloc and alloc.plugin_data.pop(DECLARATION.kind)
        if requeued and alloc:
            # Slurm writes this record before it increments the restart count.
            state = _REQUEUED if alloc.node_failure_status is None else JobState.NODE_FAIL.number
            overrides = {
                "job_state": float(state | JobState.STAGE_OUT.number * job.staging_out),
                "exit_code": float(alloc.node_failure_status or job.exit_status),
                "restart_cnt": restarts,
            }
        self._log_record(job, overrides)

    def _log_record(self, job: Job, overrides: dict[str, object]) -> None:
        state = self._script.load() if self._script else None
        if state is None:
            return
        log, scope = self._controller.log, CallScope(self._lua)

        def get(name: str) -> object:
            return overrides[name] if name in overrides else record_field(self._controller, job, name)

        def put(name: str, value: LuaValue) -> None:
            if name == "admin_comment":
                job.request.admin_comment = value.check_text(3) or None
            else:
                log.error(f"_set_job_rec_field_index: unrecognized field: {name}")
                scope.note_unknown_write("job_rec", name)

        record = scope.proxy("job_rec", get, record_field_names, put)
        call = state.call(LOG_RECORD, [record], CallSite(job=job.id, locked=True))
        scope.close()
        is_renamed = self._controller.release.has(Behaviour.JOBCOMP_LOGS_AS_RECORD_JOB_END)
        function = "jobcomp_p_record_job_end" if is_renamed else "jobcomp_p_log_record"
        code, reading = read_code(call, log, DECLARATION.title, function, SCRIPT_PATH)
        call.finish(code or call.code, f"{reading} The result has no effect.")
