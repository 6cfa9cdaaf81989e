"""The messages between the window and the debug and lint servers.

The window starts the debug server once, writes each `EngineRequest` to its standard input and reads each
`EngineReport` from its standard output. The server ends when its input closes. It survives a run that hangs
or crashes.
"""

import sys
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from workbench.slurm.declarations import PluginDeclaration
from workbench.trace.decoding import event_union
from workbench.trace.events import Event, Place
from workbench.trace.journal import Action, JournalEntry
from workbench.trace.model import LuaVersion, Setup, TraceHeader
from workbench.util.problems import Problem
from workbench.worker.kept_action_types import KeptAction

if TYPE_CHECKING:
    AnyEvent = Event
else:
    AnyEvent = event_union()

StepMode = Literal["run", "hook", "over", "into", "out"]
BreakpointTrigger = Literal["line", "hook", "error", "failure", "timeout"]
# "stuck": the run waits for a held thread to be released.
# "command": a console command has exited, and jobs are still active.
StopReason = Literal[
    "pause", "step", "hook", "breakpoint", "error", "failure", "timeout", "history", "stuck", "command"
]


def server_command(server: str) -> tuple[str, ...]:
    """Return the command that starts one of the programs in `workbench.server`."""
    # -P keeps the working folder, which may be a stranger's project, off the import path.
    return sys.executable, "-P", "-m", f"workbench.server.{server}"


class _Message(Struct, frozen=True, tag=True, omit_defaults=True):
    pass


class Breakpoint(Struct, frozen=True, omit_defaults=True):
    """A breakpoint or log point on a line, a hook, an error, a failure or a timeout."""

    on: BreakpointTrigger = "line"  # "failure" is a non-zero result.
    file: str = ""  # A key of `Setup.files`.
    line: int = 0
    hook: str = ""
    condition: str = ""  # A Lua expression.
    log: str = ""  # The message of a log point, which does not pause. Each `{expression}` is evaluated.
    enabled: bool = True

    @property
    def key(self) -> tuple[str, str, int, str]:
        """The identity of the breakpoint. No two breakpoints have the same key."""
        return self.on, self.file, self.line, self.hook


# Requests. One that has a `request` number gets exactly one report with that number, or `RequestFailed`.


class OpenProject(_Message, frozen=True):
    """Read a scenario, folder or standalone script without affecting the run. Answered by `ProjectOpened`."""

    request: int
    path: str
    scenario: str | None = None
    seed: int | None = None  # By default the scenario's own, or else 0.
    lua: LuaVersion | None = None  # By default the scenario's own, or else 5.4.
    slurm: str | None = None  # By default the scenario's own, or else the project's.


class WriteScenario(_Message, frozen=True):
    """Turn a trace's journal into a scenario with expectations. Answered by `ScenarioWritten`."""

    request: int
    setup: Setup
    journal: tuple[JournalEntry, ...]
    title: str


class StartRun(_Message, frozen=True):
    """End the current run and start another. Answered by `RunStarted`, or `RequestFailed` with number 0."""

    setup: Setup
    journal: tuple[JournalEntry, ...] = ()
    breakpoints: tuple[Breakpoint, ...] = ()
    speed: float = 0  # The same as in `SetSpeed`.
    step_mode: StepMode = "run"
    stop_at_step: int | None = None  # Run to this step at full speed, ignoring breakpoints, and pause.
    coverage: bool = True
    kept: tuple[KeptAction, ...] = ()  # These are performed at their moments, once the journal is used up.


class ResumeRun(_Message, frozen=True):
    """Continue or step a paused run."""

    step_mode: StepMode = "run"  # "hook" pauses at the first line of the next hook call.


class PauseRun(_Message, frozen=True):
    """Pause the run as soon as possible."""


class StopRun(_Message, frozen=True):
    """End the run. Answered by `Finished` with `alive` set to false."""


class GoToStep(_Message, frozen=True):
    """Pause at a step, such as `Paused.previous_line_step`. An earlier step is reached by replay.

    Continuing from an earlier step repeats the journal. A `PerformAction` there discards the rest of it.
    """

    step: int


class SetSpeed(_Message, frozen=True):
    """Limit the speed of the run."""

    speed: float  # Simulated seconds per real second. 0 is as fast as possible.


class SetBreakpoints(_Message, frozen=True):
    """Replace all breakpoints. Answered by `BreakpointsVerified`."""

    breakpoints: tuple[Breakpoint, ...]


class SetKeptActions(_Message, frozen=True):
    """Replace the kept actions that the run has yet to perform. Send it only while the run is halted."""

    kept: tuple[KeptAction, ...]


class PerformAction(_Message, frozen=True):
    """Perform an action in a run that is still alive. Answered by `ActionResult`.

    A command's output arrives as events. A paused run pauses again when the command finishes or must wait.
    While a Lua statement waits, other threads run and may hit a breakpoint before the answer arrives.
    """

    request: int
    action: Action
    # If the run had ended, pause when the command exits instead of running its job to the end.
    pause_after: bool = False


class Inspect(_Message, frozen=True):
    """List a scope or table. Answered by `Variables`. A handle expires at the next `Running` or `Paused`."""

    request: int
    handle: int
    offset: int = 0
    count: int = 100


class GetFullText(_Message, frozen=True):
    """Write out a whole value, from its `VariableView.text_handle`. Answered by `FullText`."""

    request: int
    handle: int


class Evaluate(_Message, frozen=True):
    """Evaluate a watch or hover expression without changing the run. Answered by `EvaluateResult`."""

    request: int
    expression: str
    frame: int = 0  # An index into the thread's frames.
    thread: str = ""  # By default the paused one.


EngineRequest = (
    OpenProject
    | WriteScenario
    | StartRun
    | ResumeRun
    | PauseRun
    | StopRun
    | GoToStep
    | SetSpeed
    | SetBreakpoints
    | SetKeptActions
    | PerformAction
    | GetFullText
    | Inspect
    | Evaluate
)


# Reports


class ProjectOpened(_Message, frozen=True):
    """The answer to `OpenProject`."""

    request: int
    header: TraceHeader  # It has the `Setup` to start, and the declarations of the plugin kinds in use.
    folder: str  # The folder that contains `Setup.files`, except the generated ones.
    scenarios: tuple[str, ...]  # Keys of `Setup.files`.
    title: str  # The scenario's title.


class ScenarioWritten(_Message, frozen=True):
    """The answer to `WriteScenario`."""

    request: int
    text: str


class RequestFailed(_Message, frozen=True):
    """A request was rejected. The number 0 means that the run itself failed."""

    request: int
    problem: Problem


class RunStarted(_Message, frozen=True):
    """A new run has started. All earlier reports were about the previous run."""

    header: TraceHeader


class EventBatch(_Message, frozen=True):
    """The next events of the run."""

    events: list[AnyEvent]
    final_event_count: int = 0  # No call that started before this position will be dropped later.


class FindingsUpdate(_Message, frozen=True):
    """All findings so far. It is sent before each `Paused` and `Finished`, and periodically in a long run."""

    findings: list[Problem]


class Running(_Message, frozen=True):
    """The progress of the run. It is sent when the run resumes, and then many times a second."""

    time_us: int
    step: int
    target_step: int | None = None  # The target while the run is seeking a step.
    place: Place | None = None  # It is only set while a crash is being diagnosed.
    call: int | None = None


class Rewound(_Message, frozen=True):
    """The run went back to an earlier step. The client must keep only the first `events` events."""

    events: int


class FrameView(Struct, frozen=True, omit_defaults=True):
    """A Lua stack frame."""

    function: str
    place: Place | None
    locals: int  # Handles for `Inspect`.
    upvalues: int
    globals: int


class ThreadView(Struct, frozen=True, omit_defaults=True):
    """A simulated thread."""

    name: str
    host: str
    waiting_for: str = ""  # It is empty if the thread is running or ready to run.
    blocked_by: str = ""  # The thread that holds the lock which it waits for.
    until_us: int | None = None  # When its sleep or timeout ends.
    held: bool = False
    call: int | None = None
    frames: tuple[FrameView, ...] = ()  # Innermost first.


class StateView(Struct, frozen=True, omit_defaults=True):
    """A Lua state."""

    state: int  # The id from the `StateOpened` event.
    globals: int  # A handle for `Inspect`.


class Paused(_Message, frozen=True):
    """The run is paused, and can be inspected."""

    reason: StopReason
    step: int
    time_us: int
    thread: str = ""  # Empty if no thread is in a script; then there is no call, place or frame either.
    call: int | None = None
    place: Place | None = None
    frames: tuple[FrameView, ...] = ()  # Innermost first.
    message: str = ""  # The Lua error, or a description of the call's result.
    threads: tuple[ThreadView, ...] = ()
    states: tuple[StateView, ...] = ()
    previous_line_step: int | None = None
    in_past: bool = False  # The run has already been at a later step.


class Finished(_Message, frozen=True):
    """The run has ended, and its last event is a `RunEnded`.

    If it is `alive`, it can be inspected and a `PerformAction` resumes it. `GoToStep` works in any case.
    """

    step: int
    time_us: int
    alive: bool = True
    threads: tuple[ThreadView, ...] = ()
    states: tuple[StateView, ...] = ()
    previous_line_step: int | None = None


class CoverageUpdate(_Message, frozen=True):
    """How often each runnable line of each file ran. It is sent before `Finished`."""

    hits: dict[str, dict[int, int]]


class BreakpointsVerified(_Message, frozen=True):
    """The answer to `SetBreakpoints`. It is also sent when a run starts and after a file is saved."""

    unbound: tuple[Breakpoint, ...]  # Those on a line without code, or on a hook that does not exist.


class LogPointOutput(_Message, frozen=True):
    """The message of a log point, or the error of a breakpoint's condition. It is not part of the trace."""

    text: str
    time_us: int
    place: Place | None = None
    call: int | None = None
    error: bool = False


class ActionResult(_Message, frozen=True):
    """The answer to `PerformAction`."""

    request: int
    text: str = ""  # The results of a Lua statement, or an error message.
    error: bool = False


class ActionStarted(_Message, frozen=True):
    """The run is about to perform a kept action, or one that the user has just entered."""

    kept: KeptAction
    step: int  # The step of its `Journaled` event.


class FullText(_Message, frozen=True):
    """The answer to `GetFullText`."""

    request: int
    text: str


class VariableView(Struct, frozen=True, omit_defaults=True):
    """A variable, or a field of a table."""

    name: str
    type: str
    text: str
    handle: int = 0  # A handle for `Inspect`, or 0 if the value cannot be expanded.
    text_handle: int = 0  # A handle for `GetFullText`, or 0 if `text` is the whole value.
    target: str = ""  # The Lua expression to assign to in its frame, or "" if it cannot be assigned.


class Variables(_Message, frozen=True):
    """The answer to `Inspect`: one page of variables, and their total number."""

    request: int
    variables: tuple[VariableView, ...]
    total: int


class EvaluateResult(_Message, frozen=True):
    """The answer to `Evaluate`."""

    request: int
    value: VariableView | None
    error: str = ""


EngineReport = (
    ProjectOpened
    | ScenarioWritten
    | RequestFailed
    | RunStarted
    | EventBatch
    | FindingsUpdate
    | Running
    | Rewound
    | Paused
    | Finished
    | CoverageUpdate
    | BreakpointsVerified
    | LogPointOutput
    | ActionResult
    | ActionStarted
    | FullText
    | Variables
    | EvaluateResult
)


class LintRequest(Struct, frozen=True):
    """The only request of the lint server. The answer is a `LintReport`."""

    check: list[str]  # The keys of `files` to lint.
    files: dict[str, bytes]
    declarations: tuple[PluginDeclaration, ...]
    lua: LuaVersion
    lua_files: tuple[str, ...] = ()  # The files in `check` that the editor shows as Lua.


LintReport = dict[str, list[Problem]]  # The problems of each file.
