"""What the window and the engine's process say to each other.

The window starts the debug server once, writes `Request`s to its standard input and reads `Report`s from its
standard output. The process ends when its input closes. It outlives a run that hangs or crashes.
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

if TYPE_CHECKING:
    AnyEvent = Event
else:
    AnyEvent = event_union()

StepMode = Literal["run", "hook", "over", "into", "out"]
BreakpointTrigger = Literal["line", "hook", "error", "failure", "timeout"]
# "stuck": the run waits for a held thread to be released.
StopReason = Literal["pause", "step", "hook", "breakpoint", "error", "failure", "timeout", "history", "stuck"]


def server_command(server: str) -> tuple[str, ...]:
    """The command that starts one of the programs in `workbench.server`."""
    # -P keeps the working folder, which may be a stranger's project, off the import path.
    return sys.executable, "-P", "-m", f"workbench.server.{server}"


class _Message(Struct, frozen=True, tag=True, omit_defaults=True):
    pass


class Breakpoint(Struct, frozen=True, omit_defaults=True):
    on: BreakpointTrigger = "line"  # "failure" is a non-zero result.
    file: str = ""  # A key of `Setup.files`.
    line: int = 0
    hook: str = ""
    condition: str = ""  # A Lua expression.
    log: str = ""  # Makes it a log point: the text, with `{expression}` filled in.
    enabled: bool = True

    @property
    def key(self) -> tuple[str, str, int, str]:
        """There is one breakpoint at most for each key."""
        return self.on, self.file, self.line, self.hook


# Requests. One with a `request` number gets exactly one report with that number, which may be `Refused`.


class OpenProject(_Message, frozen=True):
    """Read a scenario, folder or bare script. Answered by `Opened`; a run goes on undisturbed."""

    request: int
    path: str
    scenario: str | None = None
    seed: int | None = None  # By default the scenario's own, or else 0.
    lua: LuaVersion | None = None  # By default the scenario's own, or else 5.4.


class WriteScenario(_Message, frozen=True):
    """Turn a trace's journal into a scenario with expectations. Answered by `ScenarioWritten`."""

    request: int
    setup: Setup
    journal: tuple[JournalEntry, ...]
    title: str


class StartRun(_Message, frozen=True):
    """End the present run, if any, and begin another. Answered by `Started`, or `Refused` with request 0."""

    setup: Setup
    journal: tuple[JournalEntry, ...] = ()
    breakpoints: tuple[Breakpoint, ...] = ()
    pace: float = 0
    motion: StepMode = "run"
    stop_at_step: int | None = None  # Go there at full speed, past all breakpoints, and pause.
    coverage: bool = True


class ResumeRun(_Message, frozen=True):
    motion: StepMode = "run"  # "hook" pauses at the first line of the next hook call.


class PauseRun(_Message, frozen=True):
    pass


class StopRun(_Message, frozen=True):
    """Answered by `Finished` with `alive` false."""


class GoToStep(_Message, frozen=True):
    """Pause at that step: `Paused.previous_line_step`, or an event's. An earlier one is reached by replay.

    Going on from the past repeats the journal. An `Act` there drops the rest of it.
    """

    step: int


class SetSpeed(_Message, frozen=True):
    pace: float  # Cluster seconds in a real one; 0 is as fast as possible.


class SetBreakpoints(_Message, frozen=True):
    """Replace them all. Answered by `Bound`."""

    breakpoints: tuple[Breakpoint, ...]


class PerformAction(_Message, frozen=True):
    """Change the run, at any moment while it is alive. Answered by `Acted`.

    A command's output comes as events. A paused run pauses again once the command has answered or must wait.
    While a Lua statement waits other threads run, and may meet a breakpoint before its answer comes.
    """

    request: int
    action: Action


class Inspect(_Message, frozen=True):
    """List a scope or table. Answered by `Listed`. Handles last until the next `Running` or `Paused`."""

    request: int
    handle: int
    offset: int = 0
    count: int = 100


class Evaluate(_Message, frozen=True):
    """A watch or hover: it leaves the run as it was. Answered by `Evaluated`."""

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
    | PerformAction
    | Inspect
    | Evaluate
)


# Reports


class ProjectOpened(_Message, frozen=True):
    request: int
    header: TraceHeader  # With the `Setup` to start, and the declarations of the plugin kinds in use.
    folder: str  # Where the keys of `Setup.files` lie on disk, but for `Setup.made_up`.
    scenarios: tuple[str, ...]  # Keys of `Setup.files`.
    title: str  # Of the scenario.


class ScenarioWritten(_Message, frozen=True):
    request: int
    text: str


class RequestFailed(_Message, frozen=True):
    request: int
    problem: Problem


class RunStarted(_Message, frozen=True):
    """Reports before this one were about the previous run."""

    header: TraceHeader


class EventBatch(_Message, frozen=True):
    events: list[AnyEvent]
    settled: int = 0  # No call that started before this position will be dropped from now on.


class FindingsUpdate(_Message, frozen=True):
    """All of them so far. Sent before each `Paused` and `Finished`, and now and then in a long run."""

    findings: list[Problem]


class Running(_Message, frozen=True):
    """Sent when the run moves on, and then many times a second."""

    time_us: int
    step: int
    goal_step: int | None = None  # On the way to a step: `step / goal_step` is the progress.
    place: Place | None = None  # Only while a run that died is searched for its last line.
    call: int | None = None


class Rewound(_Message, frozen=True):
    """The run went back: only this many of its events have happened."""

    events: int


class FrameView(Struct, frozen=True, omit_defaults=True):
    function: str
    place: Place | None
    locals: int  # Handles for `Inspect`.
    upvalues: int
    globals: int


class ThreadView(Struct, frozen=True, omit_defaults=True):
    name: str
    host: str
    waiting_for: str = ""  # Empty for the one that runs, and those that are about to.
    blocked_by: str = ""  # The thread that holds the lock which it waits for.
    until_us: int | None = None  # When it wakes by itself.
    held: bool = False
    call: int | None = None
    frames: tuple[FrameView, ...] = ()  # Innermost first.


class StateView(Struct, frozen=True, omit_defaults=True):
    state: int  # As in `StateOpened`, which describes it.
    globals: int  # A handle for `Inspect`.


class Paused(_Message, frozen=True):
    reason: StopReason
    step: int
    time_us: int
    thread: str = ""  # Empty if no thread is in a script; then there is no call, place or frame either.
    call: int | None = None
    place: Place | None = None
    frames: tuple[FrameView, ...] = ()  # Innermost first.
    message: str = ""  # The Lua error, or what the result was.
    threads: tuple[ThreadView, ...] = ()
    states: tuple[StateView, ...] = ()
    previous_line_step: int | None = None
    in_past: bool = False  # The run has been further than this.


class Finished(_Message, frozen=True):
    """The run has come to rest; its last event is a `RunEnded`.

    While it is `alive` it can be inspected, and an `Act` sets it going again. `GoTo` works in any case.
    """

    step: int
    time_us: int
    alive: bool = True
    threads: tuple[ThreadView, ...] = ()
    states: tuple[StateView, ...] = ()
    previous_line_step: int | None = None


class CoverageUpdate(_Message, frozen=True):
    """Sent before `Finished`. By file: every line that can run, with how often it did."""

    hits: dict[str, dict[int, int]]


class BreakpointsVerified(_Message, frozen=True):
    """Also sent after `Started` and after a save."""

    unbound: tuple[Breakpoint, ...]  # No code is on that line, or no such hook exists.


class LogPointOutput(_Message, frozen=True):
    """A log point's text, or the error of a condition. It is no part of the trace."""

    text: str
    time_us: int
    place: Place | None = None
    call: int | None = None
    error: bool = False


class ActionResult(_Message, frozen=True):
    request: int
    text: str = ""  # What a Lua statement gave.
    error: bool = False


class VariableView(Struct, frozen=True, omit_defaults=True):
    name: str
    type: str
    text: str
    handle: int = 0  # For `Inspect`; 0 if there is nothing inside.


class Variables(_Message, frozen=True):
    request: int
    variables: tuple[VariableView, ...]
    total: int


class EvaluateResult(_Message, frozen=True):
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
