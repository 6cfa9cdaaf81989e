"""The project, scenario, standalone script or trace that is open."""

import os
from asyncio import Task
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import structs
from PySide6.QtCore import QObject, Signal

from workbench.gui.session.debug_client import DebugClient
from workbench.gui.session.tasks import in_thread
from workbench.gui.state.breakpoints import BreakpointStore
from workbench.gui.state.preferences import Preferences, ProjectPreferences
from workbench.gui.state.recording import Recording
from workbench.project.folder import read_folder
from workbench.project.scenario.file_names import is_scenario_file
from workbench.trace.file import is_trace, read_trace
from workbench.trace.index import TraceIndex
from workbench.trace.model import LuaVersion, Trace, TraceHeader
from workbench.util.problems import BadInput, Problem, RuleId
from workbench.util.symlinks import is_inside
from workbench.worker import protocol as p

_MAX_INVALID_FILE_BYTES = 4 << 20


class ProjectController(QObject):
    """Opens a project or a trace, holds its files, and starts its runs."""

    changed = Signal()  # Loading started, finished or failed.
    watches_changed = Signal()
    files_changed = Signal()  # Files were created, renamed or deleted.
    loaded = Signal(bool)  # The files are available. The argument is True for a newly opened project.

    def __init__(
        self,
        client: DebugClient,
        recording: Recording,
        breakpoints: BreakpointStore,
        preferences: Preferences,
        unsaved: Callable[[], dict[str, bytes]],
    ) -> None:
        super().__init__()
        self._client, self._recording = client, recording
        self._breakpoints, self._preferences = breakpoints, preferences
        self.path: Path | None = None
        self.folder: Path | None = None  # This is None for a trace.
        self.header: TraceHeader | None = None
        self.files: dict[str, bytes] = {}
        self.generated_files: tuple[str, ...] = ()  # These files are not on disk.
        self.scenarios: tuple[str, ...] = ()
        self.title = ""  # The title of the selected scenario.
        self.opened_trace: Trace | None = None  # The trace as it was read from its file.
        self.settings = ProjectPreferences()
        self.marked_secrets: list[str] = []  # These are never written to the settings.
        self.seed: int | None = None  # None uses the scenario's seed.
        self.slurm: str | None = None  # None uses the scenario's or the project's release.
        self.lua: LuaVersion | None = None
        self.loading_path: Path | None = None
        self.error: Problem | None = None
        # A run also uses text that could not be saved, for example in a read-only folder.
        self._unsaved = unsaved
        self._task: Task[Any] | None = None
        breakpoints.changed.connect(self.save_settings)

    def open(self, path: Path) -> None:
        """Open a path. A project runs to its first hook and pauses there. A trace is only shown."""
        path = path.expanduser().absolute()
        self._start_loading(path)
        self._task = self._client.tasks.start(self._load(path))

    def _show_trace(self, path: Path, trace: Trace, index: TraceIndex) -> None:
        self._switch_to(path, path)
        self.folder, self.header, self.opened_trace = None, trace.header, trace
        self.files, self.scenarios = dict(trace.header.setup.files), (trace.header.setup.scenario,)
        self.generated_files = trace.header.setup.generated_files
        self._recording.replace(trace, index)
        self._finish_loading(is_new=True)

    def run(self, motion: p.StepMode, at_step: int | None = None) -> None:
        """Start a new run: of a project as it is on disk, or of a trace with its journal."""
        if self.opened_trace:
            self._client.start(self.opened_trace.header.setup, motion, self.opened_trace.journal(), at_step)
        elif self.path:
            self._start_loading(self.path)
            self._task = self._client.tasks.start(self._load_project(self.path, motion, is_new=False))

    def set_run_options(
        self, scenario: str | None, seed: int | None, lua: LuaVersion | None, slurm: str | None = None
    ) -> None:
        if scenario:
            self.settings.scenario, self.seed = scenario, None
        self.seed = self.seed if seed is None else seed
        self.lua, self.slurm = lua or self.lua, slurm or self.slurm
        self.save_settings()

    @property
    def is_whole_folder(self) -> bool:
        """Whether a run reads every file in the folder. With generated files, it reads only some."""
        if self.path is None or self.folder is None or self.generated_files:
            return False
        return self.path == self.folder or is_scenario_file(self.path.name) or self.header is not None

    def set_files(self, files: dict[str, bytes], written: Collection[str] = ()) -> None:
        """Replace the list of files. The files in `written` are on disk now, even if they were generated."""
        self.files = dict(sorted(files.items()))
        self.generated_files = tuple(file for file in self.generated_files if file not in written)
        self.scenarios = tuple(file for file in self.files if is_scenario_file(file) and "/" not in file)
        self.files_changed.emit()
        self.changed.emit()

    def read_files_again(self) -> None:
        """Update the list of files from the disk. If the folder cannot be read, the next run says why."""
        if self.folder and self.is_whole_folder and not self.loading_path:
            with suppress(BadInput):
                on_disk = read_folder(self.folder)[0]
                known = {file: data for file, data in self.files.items() if file in on_disk}
                self.set_files(on_disk | known)  # The editor reports changes to the content of known files.

    def set_watches(self, expressions: list[str]) -> None:
        self.settings.watches = list(dict.fromkeys(expressions))
        self.save_settings()
        self.watches_changed.emit()

    def save_settings(self) -> None:
        self.settings.breakpoints = tuple(self._breakpoints.all())
        self._preferences.save_soon()

    def _start_loading(self, path: Path) -> None:
        if self._task:
            self._task.cancel()
        self.loading_path, self.error = path, None
        self.changed.emit()

    async def _load(self, path: Path) -> None:
        try:
            if not path.exists():
                raise BadInput("There is no such file or folder.", str(path))
            if is_trace(path):
                self._show_trace(path, *await in_thread(lambda: _read_and_index(path)))
            else:
                await self._load_project(path, "hook", is_new=True)
        except BadInput as error:
            self._report_open_error(error.problem)
        except OSError as error:
            self._report_open_error(
                Problem(RuleId.BAD_INPUT, f"The file or folder cannot be read: {error.strerror}.", str(path))
            )

    async def _load_project(self, path: Path, motion: p.StepMode, is_new: bool) -> None:
        scenario = path.name if is_scenario_file(path.name) else None
        project_path = path.parent if scenario else path
        if is_new:
            self._switch_to(path, project_path)
            self.settings.scenario = scenario or self.settings.scenario
            self.folder, self.header, self.files, self.scenarios = _folder_of(path), None, {}, ()
            self.generated_files = ()
            self._recording.replace(None)
        elif not project_path.exists():
            message = f"{project_path} no longer exists. The window still shows its files and the last run."
            self._set_error(Problem(RuleId.PROJECT_GONE, message))
            return
        chosen = self.settings.scenario
        if chosen and not (_folder_of(project_path) / chosen).exists():
            chosen = None
        answer = await self._client.engine.send_request(
            lambda n: p.OpenProject(n, str(project_path), chosen, self.seed, self.lua, self.slurm)
        )
        if isinstance(answer, p.ProjectOpened):
            self.folder, self.header, self.scenarios = Path(answer.folder), answer.header, answer.scenarios
            self.files, self.title = dict(answer.header.setup.files), answer.title
            self.generated_files = answer.header.setup.generated_files
            edited = self.files | ({} if is_new else self._unsaved())
            self._client.start(structs.replace(answer.header.setup, files=edited), motion)
            self._finish_loading(is_new)
        elif isinstance(answer, p.RequestFailed):
            self._client.detach()
            self._open_invalid_file(answer.problem, is_new)

    def _open_invalid_file(self, problem: Problem, is_new: bool) -> None:
        """After a failed load, read the invalid file and list the scenarios, so that the user can fix it."""
        assert self.folder and self.path
        with suppress(OSError):
            if self.path != self.folder and not is_scenario_file(self.path.name):
                self.scenarios = ()
            else:
                names = sorted(filter(is_scenario_file, os.listdir(self.folder)))
                self.scenarios = tuple(name for name in names if is_inside(self.folder / name, self.folder))
            invalid_file = self.folder / (problem.file or "")
            is_project_file = is_inside(invalid_file, self.folder) and invalid_file.is_file()
            if problem.file and is_project_file and invalid_file.stat().st_size < _MAX_INVALID_FILE_BYTES:
                self.files[problem.file] = invalid_file.read_bytes()
        if self.is_whole_folder:
            with suppress(BadInput):
                self.files |= read_folder(self.folder)[0]
        self.loaded.emit(is_new)
        self._set_error(problem)

    def _switch_to(self, path: Path, project_path: Path) -> None:
        self._client.detach()
        self.path, self.opened_trace, self.seed, self.lua = path, None, None, None
        self.title, self.slurm = "", None
        self.settings = self._preferences.project(project_path)
        self._preferences.add_recent(path)
        self._breakpoints.reset(self.settings.breakpoints)

    def _finish_loading(self, is_new: bool) -> None:
        self.loading_path = None
        self.loaded.emit(is_new)
        self.changed.emit()

    def _report_open_error(self, problem: Problem) -> None:
        """Report that a path could not be opened. Anything that was already open stays open."""
        self._set_error(None if self.path else problem)
        if self.path:
            self._client.request_failed.emit(str(problem))

    def _set_error(self, problem: Problem | None) -> None:
        self.loading_path, self.error = None, problem
        self.changed.emit()


def _read_and_index(path: Path) -> tuple[Trace, TraceIndex]:
    trace = read_trace(path)
    return trace, TraceIndex.of(trace)


def _folder_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent
