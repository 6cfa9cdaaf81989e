"""Events of Lua states and hook calls."""

from typing import Annotated, Literal

from msgspec import Struct

from workbench.trace.events.base import Event
from workbench.util.field_markers import Explanatory, Prose

# "failed" is an error code, "error" is a Lua error, and "dropped" is a result that arrived too late.
Outcome = Literal["ok", "failed", "error", "timeout", "dropped", "killed"]


class Value(Struct, frozen=True, omit_defaults=True, gc=False):
    """A snapshot of a Lua value."""

    type: str  # The result of Lua's `type`.
    text: str  # The value in Lua syntax, on one line. Long tables are truncated.
    name: str = ""  # The name of the parameter, result or table key that has this value.
    fields: "tuple[Value, ...]" = ()  # The entries, if the value is a table.


class Place(Struct, frozen=True, omit_defaults=True, gc=False):
    """A line in a source file."""

    file: str  # Relative to the project, if the file is inside it.
    line: int


class Frame(Struct, frozen=True, omit_defaults=True, gc=False):
    """One frame of a Lua call stack."""

    function: str
    place: Place | None
    locals: tuple[Value, ...] = ()


class LuaFailure(Struct, frozen=True, omit_defaults=True, gc=False):
    """The error that ended a call or the loading of a script."""

    message: Annotated[str, Explanatory(when=lambda failure: failure.kind != "error", quoted=True)]
    place: Place | None = None  # The user's own line, even where the message names Slurm's wrapper.
    frames: tuple[Frame, ...] = ()  # Innermost first.
    # `pcall` can catch only an "error". The workbench stops a call that exceeds a "limit". `os.exit` ends the
    # process, and so does a "panic", which is an error outside any protected call. A "crash" is a
    # segmentation fault in Slurm's own code.
    kind: Literal["error", "limit", "exit", "panic", "crash"] = "error"


class StateOpened(Event, frozen=True):
    """A Lua state was created. The script's top-level code runs next."""

    state: int  # The Lua state's id, which other events refer to.
    plugin: str  # The plugin kind, such as "hres".
    kind: str  # Which of the plugin's Lua states this is, such as "controller". See `Hook.state`.
    host: str
    file: str  # The script that it loads.
    resource: str = ""  # The hres resource that it belongs to.


class LoadFailed(Event, frozen=True):
    """A script failed to load."""

    state: int | None  # None if the file could not be read.
    plugin: str
    file: str
    failure: LuaFailure
    missing: tuple[str, ...] = ()  # The required hooks that the script does not define.
    kept_previous: bool = False  # Slurm keeps using the version that it loaded earlier.


class StateClosed(Event, frozen=True):
    """A Lua state was closed."""

    state: int


class CallStarted(Event, frozen=True):
    """Slurm called a hook."""

    call: int  # The call's id, which other events refer to.
    plugin: str
    hook: str
    host: str
    thread: str  # The name of the simulated thread.
    user: str  # The user that the hook runs as.
    state: int  # The id of the Lua state.
    stack: tuple[Value, ...]  # The Lua C stack just before the call, bottom first.
    place: Place | None = None  # Where the function is defined.
    job: int | None = None
    job_step: str = ""  # "batch", "0", ...
    task: int | None = None
    resource: str = ""
    payload: bytes | None = None  # The payload that the hook received.
    deadline_us: int | None = None  # The simulated time at which the call times out.
    locked: bool = False  # The call holds the controller's locks.
    command: int | None = None  # The id of the command, such as sbatch, that caused the call.
    built_in: bool = False  # The hook belongs to a generated resource, so it causes no findings.


class Timeout(Struct, frozen=True, omit_defaults=True, gc=False):
    """The details of a call in which Slurm raised the error "timed out"."""

    place: Place | None = None  # The line at which the error was first raised.
    cut_short: Prose = ""  # Why the workbench skipped the time until the deadline, if it did.
    line_limit: bool = False  # The time was skipped because the call exceeded `machine.limits.lines`.


def _ended_by_workbench(ended: "CallEnded") -> bool:
    """Return whether the workbench stopped the call. The stack then contains the workbench's own message."""
    return ended.failure is not None and ended.failure.kind != "error"


class CallEnded(Event, frozen=True):
    """A hook call ended."""

    call: int
    outcome: Outcome
    rc: int  # The return code that Slurm derived from the results.
    # The Lua C stack just after the call.
    stack: Annotated[tuple[Value, ...], Explanatory(when=_ended_by_workbench)] = ()
    reading: Prose = ""  # How Slurm interpreted the results, in words.
    payload: bytes | None = None  # The payload that the hook returned.
    place: Place | None = None  # The last line that ran.
    returned: int = 0  # The number of values that the hook returned, before Slurm padded or truncated them.
    failure: LuaFailure | None = None
    # What happened if the call exceeded its deadline: the timeout error was "raised", or was "caught" by
    # `pcall`, a blocking call "outlived" the deadline, or Slurm "killed" the process.
    overrun: Literal["", "raised", "caught", "outlived", "killed"] = ""
    timeout: Timeout | None = None


class CallDropped(Event, frozen=True):
    """Slurm dropped the result of a call because it arrived too late. The outcome becomes "dropped"."""

    call: int
    reason: Prose


class CallSkipped(Event, frozen=True):
    """Slurm did not call a hook at a point where it normally would."""

    plugin: str
    hook: str
    host: str
    reason: Prose
    job: int | None = None
    resource: str = ""


class Observed(Event, frozen=True):
    """Something that a script did and that may be a mistake. The script cannot detect the observation."""

    what: Literal[
        "global-absent",  # The script read the global `name`, which was nil.
        "global-set",  # The script set the global `name`.
        "global-read",  # The script read a global that an earlier call set. `detail` is that call's id.
        "field-absent",  # The script read a missing field. `name` is a path such as "job.username".
        "write-dropped",  # The script set a field, and Slurm ignores the change.
        "proxy-listed",  # The script used `pairs` or `next` on a proxy.
        "not-modelled",  # `name` is a Lua function, and `detail` says how it differs from the real one.
        "hang",  # The code never returns. `detail` says how that was detected.
    ]
    name: str
    state: int
    call: int | None = None
    place: Place | None = None
    detail: Annotated[str, Explanatory(when=lambda event: event.what in ("not-modelled", "hang"))] = ""
    line_limit: bool = False  # The call counts as a hang because it exceeded `machine.limits.lines`.


class LinesCovered(Event, frozen=True):
    """The line coverage of one file. It is recorded at the end of a run that collects coverage."""

    file: str
    hits: dict[int, int]  # How often each executable line ran, counted up to 1,000 in each Lua state.
