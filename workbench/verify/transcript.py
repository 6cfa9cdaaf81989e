"""What a cluster did in a scenario, in a form that a real and a simulated cluster can both provide."""

from msgspec import Struct


class StepOutcome(Struct, omit_defaults=True):
    """The result of one step. Times are Unix times on the clock of the cluster that ran it."""

    start: float = 0
    end: float = 0
    log_start: int = 0  # The number of lines in the log when the step started.
    log_end: int = 0
    status: int | None = None  # A command's exit status, or None if it did not exit.
    stdout: str = ""
    stderr: str = ""
    met: bool = True  # Whether the condition of an `until` or `until_idle` step or of a log step was met.
    found: str = ""  # What was found instead, if the condition was not met.
    job_state: str = ""  # On a real cluster, the state in which an `until` step last saw its job.
    job_reason: str = ""
    controller_died: bool = False  # Whether slurmctld was running before this step, and is not afterwards.
    not_modelled: list[str] = []  # The simulation's `not-modelled` findings during a command.


class LogEntry(Struct, frozen=True, array_like=True):
    """A line of a daemon's log, without its time stamp."""

    time: float
    text: str


class JobStateEntry(Struct, frozen=True, array_like=True):
    """The state that a job had from this time on."""

    time: float
    job: int
    state: str


class ClusterTranscript(Struct):
    """The results of a scenario on one cluster."""

    steps: list[StepOutcome] = []  # One for each step that was performed.
    log: list[LogEntry] = []
    jobs: list[JobStateEntry] = []  # A real cluster gives only the states at the end.
    start: float = 0
    last_step_end: float = 0
    end: float = 0  # Both clusters are observed for a while after the last step.
    controller_running: bool = True  # Whether a real slurmctld was running at the end.
    start_error: str = ""  # Why slurmctld did not start at the beginning, if it did not.
