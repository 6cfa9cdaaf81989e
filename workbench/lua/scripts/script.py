"""A script file, and Slurm's rules for loading and reloading it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial

from workbench.host.errors import is_failure
from workbench.host.process import LOG_LEVELS, Log, Process
from workbench.host.text import encode
from workbench.lua.compilation.compiler import compile_script
from workbench.lua.runtime.values import LuaValue, c_string_text
from workbench.lua.scripts.call import pcall_error_message
from workbench.lua.scripts.config import ScriptConfig
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.state import LuaState
from workbench.lua.scripts.untimed_states import UntimedState
from workbench.sim import Lock
from workbench.slurm.declarations import PluginDeclaration
from workbench.slurm.releases import Behaviour
from workbench.trace.events import LoadFailed, LuaFailure, Place

_LEVELS_THAT_LOG_LOADS = LOG_LEVELS[LOG_LEVELS.index("debug3") :]


class LuaScript:
    """A script file that a plugin loads into Lua states.

    `extras` adds fields to the `slurm` table. Each is a value that could be a hook argument, or a function
    that takes `LuaValue`s. `inert_globals` names global functions that the plugin defines and that do
    nothing.

    `write_log(level, text)` receives the script's log lines, which are otherwise logged as "lua: TEXT". If
    `print_logs` is set, it also receives the output of `print`. If `logs_failures` is false, the plugin logs
    a failed load itself, using `failed_stage`, `failure` and `missing_functions`.
    """

    def __init__(
        self,
        lua: LuaEnvironment,
        declaration: PluginDeclaration,
        path: str,
        process: Process,
        kind: str = "controller",
        required: Sequence[str] = (),
        resource: str = "",
        extras: Mapping[str, object] | None = None,
        label: str = "",
        write_log: Callable[[str, str], object] | None = None,
        print_logs: bool = False,
        logs_failures: bool = True,
        inert_globals: Sequence[str] = (),
    ) -> None:
        self.lua = lua
        self.path = path
        self.process = process
        self.label = label or declaration.title
        self.config = ScriptConfig(
            declaration=declaration.for_release(lua.release),
            path=path,
            process=process,
            write_log=write_log or partial(_write_log, lua, process.log),
            kind=kind,
            resource=resource,
            extras=extras or {},
            print_logs=print_logs,
            inert_globals=inert_globals,
        )
        self.state: LuaState | None = None
        # The stage at which the last load failed: "file", "syntax", "top level", "result" or "required". It
        # is empty if the load succeeded.
        self.failed_stage = ""
        self.failure: LuaFailure | None = None
        self.missing_functions: Sequence[str] = ()
        absent_hooks = lua.release.missing_names("hook")
        self._required = [name for name in required if name not in absent_hooks] if absent_hooks else required
        self._logs_failures = logs_failures
        self._loaded_mtime = 0

    @cached_property
    def _loading(self) -> Lock:
        return Lock(self.lua.sim, "the loading of a script")

    def load(self) -> LuaState | None:
        """Return the script's persistent state. If the file has changed, try to reload it first."""
        with self._loading:
            if self.state and not self.state.alive:
                self.close()
            state, self._loaded_mtime = self._load_if_changed(self.state, self._loaded_mtime)
            previous, self.state = self.state, state
            if previous and previous is not state:
                previous.close()
            return state

    @contextmanager
    def fresh_state(self) -> Iterator[LuaState | None]:
        """Load the script into a temporary state. Yields None if the load fails.

        All tasks of a job call their hooks at the same simulated time, and their states would not fit in
        memory together. If many states are open, the millisecond that a load and a call take is therefore
        left out. The state is then closed before the next one opens, unless its script waits for something.
        """
        with self.lua.untimed.if_needed(len(self.lua.states)) as untimed:
            state, _ = self._load_if_changed(None, 0, untimed)
            try:
                yield state
            finally:
                if state:
                    state.close()

    def close(self, killed: bool = False) -> None:
        """Close the persistent state. If the process was `killed`, skip finalizers and do not flush files."""
        state, self.state = self.state, None
        if state:
            state.close(killed)

    def _load_if_changed(
        self, previous: LuaState | None, previous_mtime: int, untimed: UntimedState | None = None
    ) -> tuple[LuaState | None, int]:
        """Return a new state and the file's mtime, or the previous ones if it is unchanged or fails."""
        files, log = self.lua.machines.files(self.process.host, self.process.user), self.process.log
        self.failed_stage, self.failure, self.missing_functions = "", None, ()
        try:
            node = files.stat(self.path)
            mtime = node.modified
            if previous and mtime <= previous_mtime:
                if log.level in _LEVELS_THAT_LOG_LOADS:
                    skipping = f"slurm_lua_loadscript: skipping loading Lua script: {self.path}"
                    log.write("debug3", f"{self.label}: {skipping}")
                return previous, previous_mtime
        except OSError as error:
            self._report_failure(
                "file", LuaFailure(f"Unable to stat {self.path}: {error.strerror}"), None, previous
            )
            return previous, previous_mtime
        if log.level in _LEVELS_THAT_LOG_LOADS:
            log.write("debug3", f"slurm_lua_loadscript: {self.label}: loading Lua script: {self.path}")
        try:
            source = files.read_found(self.path, node)
        except OSError as error:
            # Lua opens the file itself, so Slurm logs this in the same way as a syntax error.
            verb = "read" if is_failure(error, "EISDIR") else "open"
            failure = LuaFailure(f"cannot {verb} {self.path}: {error.strerror}")
            self._report_failure("syntax", failure, None, previous)
            return previous, previous_mtime
        state = LuaState(self.lua, self.config, untimed)
        try:
            if failed := self._run_top_level(state, source):
                self._report_failure(*failed, state, previous)
                state.close()
                return previous, previous_mtime
        except BaseException:
            state.close(killed=True)
            raise
        return state, mtime

    def _run_top_level(self, state: LuaState, source: bytes) -> tuple[str, LuaFailure] | None:
        """Compile and run the script's top level. If that fails, return the stage and the failure."""
        chunk_name = b"@" + encode(self.path)
        code, error = compile_script(self.lua.version, source, chunk_name)
        if not code:
            line = re.search(rb":(\d+): ", error)
            place = Place(self.lua.source_map.file_of(self.path), int(line[1]) if line else 1)
            return "syntax", LuaFailure(c_string_text(error), place)
        self.lua.coverage.add_chunk(chunk_name, code)
        result = state.run_top_level(code)
        if result.failure:
            if self._logs_failures and self.lua.release.has(Behaviour.LUA_ERRORS_LOG_PCALL):
                self.process.log.error(pcall_error_message("slurm_lua_loadscript", state.id, 0, 1, result))
            return "top level", result.failure
        if result.values and (returned := LuaValue(result.values[0], state.interpreter).integer):
            return "result", LuaFailure(f"returned {returned} on load", result.place)
        if self._required and (missing := state.missing_functions(self._required)):
            self.missing_functions = missing
            return "required", LuaFailure("required function(s) not present")
        return None

    def _report_failure(
        self, stage: str, failure: LuaFailure, state: LuaState | None, previous: LuaState | None
    ) -> None:
        self.failed_stage, self.failure = stage, failure
        log, prefix = self.process.log, self.label if stage == "file" else f"{self.label}: {self.path}"
        for name in self.missing_functions if self._logs_failures else ():
            log.error(f"{prefix}: missing required function {name}")
        if state:  # Slurm closes the new state before it logs the failure.
            state.run_finalizers()
        if self._logs_failures and (message := self._failure_message(stage, failure, bool(previous))):
            log.error(f"{prefix}: {message}")
        file, state_id = self.lua.source_map.file_of(self.path), state.id if state else None
        self.lua.sim.record(
            LoadFailed(
                state=state_id,
                plugin=self.config.declaration.kind,
                file=file,
                failure=failure,
                missing=tuple(self.missing_functions),
                kept_previous=previous is not None,
            )
        )

    def _failure_message(self, stage: str, failure: LuaFailure, has_previous: bool) -> str:
        """Return what Slurm logs about a failed load, which can be nothing."""
        if not self.lua.release.has(Behaviour.LOAD_ERRORS_ARE_REPORTED):
            if stage == "required" and not has_previous:
                return ""
            if stage == "file" and has_previous:
                attempt, _, reason = failure.message.rpartition(": ")
                return f"{attempt}, using old script: {reason}"
        return failure.message + ", using previous script" * has_previous


def _write_log(lua: LuaEnvironment, log: Log, level: str, text: str) -> None:
    log.write(level, f"lua: {text}", lua.place(lua.sim.current))
