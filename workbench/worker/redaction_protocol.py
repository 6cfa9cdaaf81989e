"""The messages between the window and the server that checks a redacted trace."""

from msgspec import Struct

from workbench.trace.model import TraceHeader
from workbench.trace.redaction.secrets import Secret
from workbench.util.problems import Problem
from workbench.worker.protocol import AnyEvent


class RedactionCheckRequest(Struct, frozen=True):
    """The original trace and the values to hide in it. It is answered by `RedactionVerdict`."""

    header: TraceHeader
    events: list[AnyEvent]
    findings: list[Problem]
    hidden: list[Secret]


class RedactionCheckProgress(Struct, frozen=True, tag=True):
    """How far the current replay is, and what it is for."""

    percent: int
    purpose: str


class RedactionVerdict(Struct, frozen=True, tag=True):
    """The result of the check. Its sentences never contain a hidden value."""

    problems: list[str] = []  # It is empty if the redacted trace replays like the original.
    causes: list[bytes] = []  # The values whose placeholders change the run.
