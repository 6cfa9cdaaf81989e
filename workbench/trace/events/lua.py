"""Events of Lua states and hook calls."""

from typing import Annotated, Literal

from msgspec import Struct

from workbench.trace.events.base import Event
from workbench.util.field_markers import Explanatory, Prose

Outcome = Literal["ok", "failed", "error", "timeout", "dropped", "killed"]


class Value(Struct, frozen=True, omit_defaults=True, gc=False):
    """A snapshot of a Lua value."""

    type: str  # What Lua's `type` says.
    text: str  # On one line, as Lua source would spell it; long tables are cut.
    name: str = ""  # The parameter, result or key that it stands under.
    fields: "tuple[Value, ...]" = ()


class Place(Struct, frozen=True, omit_defaults=True, gc=False):
    file: str  # Relative to the project where it lies inside.
    line: int


class Frame(Struct, frozen=True, omit_defaults=True, gc=False):
    function: str
    place: Place | None
    locals: tuple[Value, ...] = ()


class LuaFailure(Struct, frozen=True, omit_defaults=True, gc=False):
    """The error that ended a call or the loading of a script."""

    message: Annotated[str, Explanatory(when=lambda failure: failure.kind != "error", quoted=True)]
    place: Place | None = None  # The user's own line, even where the message names Slurm's wrapper.
    frames: tuple[Frame, ...] = ()  # Innermost first.
    # The workbench ends a call that exceeds a "limit" or calls `os.exit`. No `pcall` catches that.
    kind: Literal["error", "limit", "exit"] = "error"


class StateOpened(Event, frozen=True):
    """A Lua state was made; the script's top level runs next."""

    state: int
    plugin: str  # A `Declaration.kind`.
    kind: str  # A `Hook.state`.
    host: str
    file: str
    resource: str = ""


class LoadFailed(Event, frozen=True):
    state: int | None  # None if the file could not be read.
    plugin: str
    file: str
    failure: LuaFailure
    missing: tuple[str, ...] = ()  # Required hooks that it lacks.
    kept_previous: bool = False


class StateClosed(Event, frozen=True):
    state: int


class CallStarted(Event, frozen=True):
    call: int
    plugin: str
    hook: str
    host: str
    thread: str
    user: str
    state: int
    stack: tuple[Value, ...]  # The Lua C stack just before the call, bottom first.
    place: Place | None = None  # Where the function is defined.
    job: int | None = None
    job_step: str = ""  # "batch", "0", ...
    task: int | None = None
    resource: str = ""
    payload: bytes | None = None  # The one that it was given.
    deadline_us: int | None = None
    locked: bool = False  # It holds the controller's locks.
    command: int | None = None  # The command that it answers.
    built_in: bool = False  # It belongs to a made-up resource, and raises no finding.


class Timeout(Struct, frozen=True, omit_defaults=True, gc=False):
    """Slurm's hook raised "timed out" in a call."""

    place: Place | None = None  # Where it first did.
    cut_short: Prose = ""  # Why the workbench skipped the time until the deadline, if it did.
    line_limit: bool = False  # It did so because the call exceeded `machine.limits.lines`.


def _ended_by_workbench(ended: "CallEnded") -> bool:
    """In that case the stack holds the workbench's own message as its error value."""
    return ended.failure is not None and ended.failure.kind != "error"


class CallEnded(Event, frozen=True):
    call: int
    outcome: Outcome
    rc: int
    # The Lua C stack just after the call.
    stack: Annotated[tuple[Value, ...], Explanatory(when=_ended_by_workbench)] = ()
    reading: Prose = ""  # How Slurm read the results, in words.
    payload: bytes | None = None  # The one that it left.
    place: Place | None = None  # The last line that ran.
    returned: int = 0  # How many values the hook gave, before Slurm padded or cut them.
    failure: LuaFailure | None = None
    # A passed deadline was raised, swallowed by pcall, outlived in a blocking call, or ended the process.
    overrun: Literal["", "raised", "caught", "outlived", "killed"] = ""
    timeout: Timeout | None = None


class CallDropped(Event, frozen=True):
    """The result of an ended call came too late; its outcome is now "dropped"."""

    call: int
    reason: Prose


class CallSkipped(Event, frozen=True):
    plugin: str
    hook: str
    host: str
    reason: Prose
    job: int | None = None
    resource: str = ""


class Observed(Event, frozen=True):
    """Evidence for findings, gathered in a way that the script cannot see."""

    what: Literal[
        "global-absent",  # `name` was read as nil.
        "global-set",
        "global-read",  # One that an earlier call set; `detail` is that call's id.
        "field-absent",  # `name` is a path such as "job.username" or "slurm.FOO".
        "write-dropped",
        "proxy-listed",  # `pairs` or `next` on a proxy.
        "not-modelled",  # `name` is a Lua function; `detail` says how it differs here.
        "hang",
    ]
    name: str
    state: int
    call: int | None = None
    place: Place | None = None
    detail: Annotated[str, Explanatory(when=lambda event: event.what in ("not-modelled", "hang"))] = ""
    line_limit: bool = False  # The call counts as a hang because it exceeded `machine.limits.lines`.


class LinesCovered(Event, frozen=True):
    """At the end of a run that collected coverage."""

    file: str
    hits: dict[int, int]  # Every line that can run, with how often it did: up to 1,000 in each state.
