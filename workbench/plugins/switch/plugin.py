"""The switch/lua plugin in slurmctld."""

from functools import partial

from workbench.cluster.model.job import Allocation
from workbench.cluster.model.step import Step
from workbench.cluster.plugin_api.controller_plugin import DaemonStartFailed, PausedPlugin, Plugin, Veto
from workbench.cluster.plugin_api.step_plugin import StepdContext, StepPlugin
from workbench.cluster.slurmctld.controller import Controller
from workbench.lua.scripts.call import HookCall
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.plugins.common.hook_results import code_or_success
from workbench.plugins.common.job_info import job_info
from workbench.plugins.switch import hooks
from workbench.plugins.switch.child_processes import SwitchChildProcesses, read_jobinfo
from workbench.plugins.switch.network_setup import NetworkSetup, NetworkSetups, abandon_teardowns
from workbench.plugins.switch.script import SwitchScript, as_payload, call_site_of, step_proxy
from workbench.plugins.switch.step_plugin import SwitchStepPlugin
from workbench.slurm.states import JobReason
from workbench.trace.events import Cause

_ASSUMED_DEFAULTS = {"switch_timeout": 300, "switch_retries": 3}  # Slurm's own defaults are not known.


def _code_ignoring_errors(call: HookCall) -> tuple[int, str]:
    return (
        (0, "The hook raised a Lua error, which is treated as success for this hook.")
        if call.code
        else code_or_success(call)
    )


class SwitchPlugin(Plugin):
    """Calls the switch hooks as jobs and steps start and end."""

    def __init__(self, controller: Controller, lua: LuaEnvironment) -> None:
        self._controller = controller
        self._lua = lua
        self._saved: dict[Allocation, NetworkSetup] = {}
        self._script: SwitchScript | None = None
        self._setups: NetworkSetups | None = None
        self._stepinfos: dict[Step, object] = {}  # For the srun steps that are still running.
        self._nodes_left: dict[Step, int] = {}

    def start(self) -> None:
        controller = self._controller
        self._script = self._setups = None
        if not controller.conf.selects_lua("SwitchType"):
            return
        self._script = SwitchScript(self._lua, controller.process, "process")
        if not self._script.start():
            raise DaemonStartFailed(Cause(f"{hooks.DECLARATION.script} did not load"))
        children = SwitchChildProcesses(controller, self._lua, self._setting("switch_timeout"))
        self._setups = NetworkSetups(
            controller, self._saved, self._script, children, self._setting("switch_retries")
        )

    def _setting(self, name: str) -> int:
        text = self._controller.conf.options("SlurmctldParameters").get(name, "")
        if text.isascii() and text.isdecimal() and len(text) < 10:
            return int(text)
        self._controller.log.note("info", f"{name} is not set; {_ASSUMED_DEFAULTS[name]} is assumed")
        return _ASSUMED_DEFAULTS[name]

    def recover_state(self) -> None:
        if self._setups:
            self._setups.resume()

    def after_recovery(self) -> None:
        if not self._setups:
            abandon_teardowns(self._controller, self._saved)

    def stop(self, crashed: bool) -> None:
        if self._script:
            self._script.script.close(killed=crashed)

    def pause(self, config_is_valid: bool) -> PausedPlugin:
        if self._script is None:
            return super().pause(config_is_valid)
        script, setups = self._script, self._setups
        self._script = self._setups = None

        def resume() -> None:
            self._script, self._setups = script, setups

        return PausedPlugin(resume, lambda: script.script.close(killed=True))

    def busy(self) -> bool:
        return self._setups is not None and self._setups.busy

    def prepare(self, alloc: Allocation) -> Veto | None:
        if not (self._script and alloc.job.request.network):
            return None
        call = self._script.begin_call(
            hooks.JOB_TEST, [job_info(self._controller, alloc.job)], call_site_of(alloc, None, locked=True)
        )
        if call is None:
            return None
        code, reading = _code_ignoring_errors(call)
        reason = call.results[1].text or ""
        call.finish(code, reading)
        return (
            Veto(Cause(f"{hooks.JOB_TEST.name} returned {code}", call.id), JobReason.RESOURCES, reason)
            if code
            else None
        )

    def allocated(self, alloc: Allocation) -> None:
        if self._setups and alloc.job.request.network:
            self._setups.start(NetworkSetup(alloc))

    def deallocating(self, alloc: Allocation) -> None:
        if self._setups and (setup := self._saved.get(alloc)):
            self._setups.deallocating(setup)

    def _jobinfo(self, alloc: Allocation) -> object:
        return setup.jobinfo if (setup := self._saved.get(alloc)) else None

    def step_created(self, step: Step) -> None:
        info = self._jobinfo(step.allocation)
        if self._script is None or info is None:
            return
        site = call_site_of(step.allocation, info, step, locked=True)
        if call := self._script.begin_call(hooks.STEPINFO_BUILD, [step_proxy(step), info], site):
            code, reading = _code_ignoring_errors(call)
            built = None if code else read_jobinfo(call.results[1])[0]
            call.finish(code, reading, as_payload(built))
            info = info if built is None else built
        self._stepinfos[step], self._nodes_left[step] = info, len(step.tasks)

    def step_plugins(self, stepd: StepdContext) -> list[StepPlugin]:
        if not self._controller.conf.selects_lua("SwitchType"):
            return []
        step = stepd.step
        info = self._stepinfos.get(step) if step.numbered else self._jobinfo(step.allocation)
        return [SwitchStepPlugin(self._lua, stepd, info, partial(self._step_ended_on_node, step))]

    def _step_ended_on_node(self, step: Step) -> None:
        if step in self._nodes_left:
            self._nodes_left[step] -= 1
            if not self._nodes_left[step]:
                del self._nodes_left[step]
                self._controller.post(partial(self._step_ended, step, self._stepinfos.pop(step)))

    def _step_ended(self, step: Step, info: object) -> None:
        if self._script:
            site = call_site_of(step.allocation, info, step, locked=True)
            self._script.call_enforced(hooks.STEP_COMPLETE, [step_proxy(step), info, step.nodes], site)
