"""The cli_filter/lua plugin, which runs inside sbatch, salloc and srun."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from workbench.cluster.slurmctld.controller import Controller
from workbench.commands.invocation import CommandExit
from workbench.commands.submit.parsed_options import OptionFilter, OptionFilterPlugin, ParsedOptions
from workbench.host.process import Process
from workbench.host.process_death import ProcessDied
from workbench.lua.runtime.values import LuaValue
from workbench.lua.scripts.call import HookCall
from workbench.lua.scripts.call_site import CallSite
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.plugins.cli_filter import hooks
from workbench.plugins.cli_filter.options_proxy import OptionsProxy
from workbench.plugins.common.call_scope import CallScope
from workbench.plugins.common.hook_results import read_code
from workbench.sim import ThreadKilled
from workbench.slurm.constants import NO_VAL
from workbench.slurm.declarations import Hook
from workbench.slurm.releases import Behaviour
from workbench.trace.events import CallEnded

_SLURM_VARIABLE_PREFIXES = ("SLURM_", "SPANK_", "_SLURM_SPANK_OPTION_")


class CliFilterPlugin(OptionFilterPlugin):
    """Loads the script for each command, and closes it when the command ends."""

    def __init__(self, controller: Controller, lua: LuaEnvironment) -> None:
        self._controller = controller
        self._lua = lua

    @contextmanager
    def option_filter(self, process: Process) -> Iterator[OptionFilter | None]:
        paths = hooks.scripts(self._controller.conf, {})
        if not paths:
            yield None
            return
        is_configurable = self._controller.release.has(Behaviour.CLI_FILTER_PATH_IS_CONFIGURABLE)
        option_filter = _Filter(self._lua, paths[0] if is_configurable else hooks.SCRIPT_PATH, process)
        script = option_filter.script
        try:
            with _exit_if_process_dies(process):
                state = script.load()
            if state is None:
                process.log.fatal("failed to initialize cli_filter plugin")
                raise CommandExit(1)
            yield option_filter
        except ThreadKilled:
            script.close(killed=True)
            raise
        finally:
            with _exit_if_process_dies(process):
                script.close()


@contextmanager
def _exit_if_process_dies(process: Process) -> Iterator[None]:
    """End the command if its script calls `os.exit` or makes Lua panic."""
    try:
        yield
    except ProcessDied as death:
        status = 128 + death.signal if death.signal else death.exit_code
        consequence = f"The user gets exit status {status}, and the command does nothing further."
        death.record_helper_exit(process.log.daemon, consequence)
        raise CommandExit(status) from death


def _to_compact_json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("/", "\\/")


class _Filter:
    """The script as it is loaded in one command."""

    def __init__(self, lua: LuaEnvironment, path: str, process: Process) -> None:
        self._lua, self._process = lua, process
        self._options: ParsedOptions | None = None
        self._stored: dict[int, str] = {}
        extras = {
            "json_cli_options": self._json_options,
            "json_env": self._json_environment,
            "cli_store": self._store,
            "cli_retrieve": self._retrieve,
        }
        required = [hook.name for hook in hooks.DECLARATION.hooks]
        self.script = LuaScript(lua, hooks.DECLARATION, path, process, "command", required, extras=extras)

    def setup_defaults(self, options: ParsedOptions) -> bool:
        return self._review(hooks.SETUP_DEFAULTS, options, [])

    def pre_submit(self, options: ParsedOptions, offset: int) -> bool:
        return self._review(hooks.PRE_SUBMIT, options, [float(offset)])

    def post_submit(self, offset: int, job_id: int, step_id: int | None) -> None:
        arguments = [float(offset), float(job_id), float(NO_VAL if step_id is None else step_id)]
        call = self._call(hooks.POST_SUBMIT, arguments, CallSite(job=job_id))
        code, reading = self._read_code(call)
        call.finish(code or call.code, f"{reading} The result has no effect.")

    def _review(self, hook: Hook, options: ParsedOptions, extra_args: list[float]) -> bool:
        self._options, scope = options, CallScope(self._lua)
        options_proxy = OptionsProxy(options, scope)
        record_review = partial(
            scope.record_review,
            typed=options.typed_as(),
            original=options_proxy.values(),
            get=options_proxy.get,
        )
        try:
            call = self._call(hook, [options_proxy.proxy, *extra_args], CallSite())
        except CommandExit as command_exit:
            if isinstance(death := command_exit.__cause__, ProcessDied):
                if death.cause.call is not None:
                    record_review(death.cause.call, death.failure.place, accepted=False)
            else:  # The script set an invalid value, which ends the command.
                assert scope.last_write
                call_id, place = scope.last_write
                record_review(call_id, place, accepted=False)
                reading = f"The command exited with status {command_exit.status} during the call."
                self._lua.record_call_end(
                    CallEnded(call_id, "killed", command_exit.status, reading=reading, place=place)
                )
            raise
        code, reading = self._read_code(call)
        record_review(call.id, call.place, accepted=not code)
        scope.close()
        call.finish(code or call.code, f"{reading} The command {'exits' if code else 'continues'}.")
        return not code

    def _call(self, hook: Hook, arguments: Sequence[object], site: CallSite) -> HookCall:
        with _exit_if_process_dies(self._process):
            state = self.script.load()
            assert state, "the script loaded when the command began, and a failed reload keeps the old state"
            return state.call(hook, arguments, site)

    def _read_code(self, call: HookCall) -> tuple[int, str]:
        function = call.name.replace("slurm_cli_", "cli_filter_p_")
        return read_code(call, self._process.log, self.script.label, function, self.script.path)

    def _json_options(self, *arguments: LuaValue) -> str | None:
        if not (self._options and arguments and arguments[-1].type == "table"):
            self._process.log.error("json_cli_options requires one argument - options structure")
            return None
        return _to_compact_json({**self._options.texts(), "argv": self._options.argv_for_filters})

    def _json_environment(self, *_: LuaValue) -> str:
        variables = self._lua.machines.environment(self._process)
        return _to_compact_json(
            {
                name: value
                for name, value in variables.items()
                if not name.startswith(_SLURM_VARIABLE_PREFIXES)
            }
        )

    def _store(self, *arguments: LuaValue) -> None:
        if arguments:
            self._stored[arguments[-2].integer if arguments[1:] else 0] = arguments[-1].check_text(-1)

    def _retrieve(self, *arguments: LuaValue) -> tuple[str | None]:
        return (self._stored.get(arguments[-1].integer if arguments else 0),)
