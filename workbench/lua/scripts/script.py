"""A script file, and Slurm's rules for loading and reloading it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from workbench.host.process import LOG_LEVELS, Log, Process
from workbench.host.text import encode
from workbench.lua.compilation.compiler import compile_script
from workbench.lua.runtime.values import LuaValue, c_string_text
from workbench.lua.scripts.call import pcall_error_message
from workbench.lua.scripts.config import ScriptConfig
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.state import LuaState
from workbench.sim import Lock
from workbench.slurm.declarations import PluginDeclaration
from workbench.trace.events import LoadFailed, LuaFailure, Place

_LOGS_LOADS = LOG_LEVELS[LOG_LEVELS.index("debug3") :]


class LuaScript:
    """A script file that a plugin loads into Lua states.

    `extras` adds to `slurm`: values as for arguments, or functions that take `LuaValue`s.

    `write_log(level, text)` takes the script's log lines in place of the usual "lua: TEXT". With
    `print_logs`, `print` goes there too. With `logs_failures` off, the plugin words a failed load itself,
    from `failed_at`, `failure` and `missing`. `inert_globals` are functions that the plugin defines and
    that do nothing.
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
            declaration=declaration,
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
        # Of the last load: "file", "syntax", "top level", "result", "required", or "" if it worked.
        self.failed_stage = ""
        self.failure: LuaFailure | None = None
        self.missing_functions: Sequence[str] = ()
        self.exit_status: int | None = None  # If the top level called `os.exit`.
        self._required = required
        self._logs_failures = logs_failures
        self._loaded_time = 0
        self._loading = Lock(lua.sim, "the loading of a script")

    def load(self) -> LuaState | None:
        """The kept state, replaced first if the file is newer and loads."""
        with self._loading:
            if self.state and not self.state.alive:
                self.close()
            state, self._loaded_time = self._open(self.state, self._loaded_time)
            previous, self.state = self.state, state
            if previous and previous is not state:
                previous.close()
            return state

    @contextmanager
    def fresh_state(self) -> Iterator[LuaState | None]:
        state, _ = self._open(None, 0)
        try:
            yield state
        finally:
            if state:
                state.close()

    def close(self, killed: bool = False) -> None:
        """With `killed` the process died, so no finalizer runs and no file is flushed."""
        state, self.state = self.state, None
        if state:
            state.close(killed)

    def _open(self, kept: LuaState | None, kept_time: int) -> tuple[LuaState | None, int]:
        files, log = self.lua.machines.files(self.process.host), self.process.log
        self.failed_stage, self.failure, self.missing_functions, self.exit_status = "", None, (), None
        try:
            modified = files.mtime(self.path)
            if kept and modified <= kept_time:
                if log.level in _LOGS_LOADS:
                    skipping = f"slurm_lua_loadscript: skipping loading Lua script: {self.path}"
                    log.write("debug3", f"{self.label}: {skipping}")
                return kept, kept_time
            source = files.read(self.path)
        except OSError as error:
            self._fail("file", LuaFailure(f"Unable to stat {self.path}: {error.strerror}"), None, kept)
            return kept, kept_time
        if log.level in _LOGS_LOADS:
            log.write("debug3", f"slurm_lua_loadscript: {self.label}: loading Lua script: {self.path}")
        state = LuaState(self.lua, self.config)
        try:
            if problem := self._run(state, source):
                self._fail(*problem, state, kept)
                state.close()
                return kept, kept_time
        except BaseException:
            state.close(killed=True)
            raise
        return state, modified

    def _run(self, state: LuaState, source: bytes) -> tuple[str, LuaFailure] | None:
        chunk_name = b"@" + encode(self.path)
        code, problem = compile_script(self.lua.version, source, chunk_name)
        if not code:
            line = re.search(rb":(\d+): ", problem)
            place = Place(self.lua.source_map.file_of(self.path), int(line[1]) if line else 1)
            return "syntax", LuaFailure(c_string_text(problem), place)
        self.lua.coverage.add_chunk(chunk_name, code)
        result = state.run_top_level(code)
        if result.failure:
            self.exit_status = result.exit_status
            if self._logs_failures:
                self.process.log.error(pcall_error_message("slurm_lua_loadscript", state.id, 0, 1, result))
            return "top level", result.failure
        if result.values and (returned := LuaValue(result.values[0], state.interpreter).integer):
            return "result", LuaFailure(f"returned {returned} on load", result.place)
        if self._required and (missing := state.missing_functions(self._required)):
            self.missing_functions = missing
            return "required", LuaFailure("required function(s) not present")
        return None

    def _fail(self, stage: str, failure: LuaFailure, state: LuaState | None, kept: LuaState | None) -> None:
        self.failed_stage, self.failure = stage, failure
        if self._logs_failures:
            log, about = self.process.log, self.label if stage == "file" else f"{self.label}: {self.path}"
            for name in self.missing_functions:
                log.error(f"{about}: missing required function {name}")
            log.error(f"{about}: {failure.message}{', using previous script' if kept else ''}")
        file, state_id = self.lua.source_map.file_of(self.path), state.id if state else None
        self.lua.sim.record(
            LoadFailed(
                state=state_id,
                plugin=self.config.declaration.kind,
                file=file,
                failure=failure,
                missing=tuple(self.missing_functions),
                kept_previous=kept is not None,
            )
        )


def _write_log(lua: LuaEnvironment, log: Log, level: str, text: str) -> None:
    log.write(level, f"lua: {text}", lua.place(lua.sim.current))
