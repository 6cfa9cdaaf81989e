"""What a hook call is for."""

from typing import NamedTuple


class CallSite(NamedTuple):
    """The job, step, task or resource that a call is for. `CallStarted` describes the fields."""

    job: int | None = None
    job_step: str = ""
    task: int | None = None
    resource: str = ""
    payload: bytes | None = None
    locked: bool = False
    built_in: bool = False
