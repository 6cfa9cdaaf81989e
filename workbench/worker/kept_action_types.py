"""The user's commands and what-ifs that the window keeps, so that later runs can repeat them."""

from typing import Literal

from msgspec import Struct

from workbench.trace.journal import Action


class CallKey(Struct, frozen=True, omit_defaults=True):
    """Identifies a hook call in another run of the same scenario, where its id may be different."""

    hook: str
    host: str
    job: int | None
    task: int | None
    resource: str
    occurrence: int = 0  # Counts the calls that are equal in all other fields, from 1.


class Moment(Struct, frozen=True, omit_defaults=True):
    """When the user entered an action, in terms that still apply after an edit of the script."""

    # "end": the run had ended. "previous": the previous command had just exited.
    when: Literal["end", "previous", "time", "call"]
    delay_us: int = 0  # For "time": the time since the run started, or since it last ended.
    call: CallKey | None = None
    lines: int = 0  # For "call": the number of lines that the call had reached.


class JobReference(Struct, frozen=True):
    """Identifies a job by the command that submitted it, because an edit can change its id."""

    job: int  # The id that the kept action uses.
    user: str
    line: str  # The job ids in it are replaced with 0.
    occurrence: int  # Counts the commands with this user and line, from 1.
    position: int  # Counts the jobs of that command, from 0.


class KeptAction(Struct, frozen=True):
    """A command or what-if that the user entered, and that later runs repeat."""

    id: int  # The window assigns it. It is 0 for an action that the user has just entered.
    action: Action
    moment: Moment
    jobs: tuple[JobReference, ...] = ()  # The jobs that the command line or the moment's call names.
