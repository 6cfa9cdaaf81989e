"""The `Problem` record, which represents findings, lint warnings and input errors."""

from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Struct

from workbench.util.field_markers import AddedIn, Prose, QuotedProse

Severity = Literal["error", "warning", "note"]


class RuleId(StrEnum):
    """The id of every rule that a `Problem` can have. docs/reference/findings.md describes each one."""

    LUA_ERROR = "lua-error"
    PROCESS_DIED = "process-died"
    UNRELIABLE_HOOK = "unreliable-hook"
    OLD_SCRIPT = "old-script"
    SCRIPT_NOT_CALLED = "script-not-called"
    NON_NUMERIC_RETURN = "non-numeric-return"
    PAYLOAD_DROPPED = "payload-dropped"
    VALUE_REFUSED = "value-refused"
    STATE_NOT_SHARED = "state-not-shared"
    GLOBAL_LEAK = "global-leak"
    TIMEOUT = "timeout"
    HANG = "hang"
    CONTROLLER_STALL = "controller-stall"
    REQUEUE_LOOP = "requeue-loop"
    UNKNOWN_NAME = "unknown-name"
    WRONG_PARAMETERS = "wrong-parameters"
    WRITE_DROPPED = "write-dropped"
    ENV_MISUSE = "env-misuse"
    PROXY_LISTED = "proxy-listed"
    UNSET_MARKER = "unset-marker"
    SHELL_INJECTION = "shell-injection"
    PERMISSION_DENIED = "permission-denied"
    SECRET_EXPOSED = "secret-exposed"
    FORMAT_STRING = "format-string"
    LUA_VERSION = "lua-version"
    RELEASE_DEPENDENT = "release-dependent"
    RESULT_IGNORED = "result-ignored"
    BARE_CODE = "bare-code"
    STALE_RECORD = "stale-record"
    UNBALANCED = "unbalanced"
    RULE_UNUSED = "rule-unused"
    RULE_AMBIGUOUS = "rule-ambiguous"
    NOT_MODELLED = "not-modelled"
    FILE_LEFT = "file-left"
    END_STATE = "end-state"
    LIMIT = "limit"
    BAD_INPUT = "bad-input"
    ACTION_SKIPPED = "action-skipped"
    NO_RULE = "no-rule"
    POLICY_BYPASS = "policy-bypass"
    EXPECTATION = "expectation"
    PROJECT_GONE = "project-gone"
    ENGINE_FAILURE = "engine-failure"
    ENGINE_DIED = "engine-died"


class Problem(Struct, frozen=True, omit_defaults=True):
    """A finding, a lint warning or the reason why an input was rejected."""

    rule: str  # A `RuleId`. A file from a newer release can contain others, so compare it with `==`.
    message: QuotedProse  # What happened, and how Slurm reacts to it.
    file: str | None = None  # Relative to the project folder, if the file is inside it.
    line: int | None = None
    fix: Prose = ""
    severity: Severity = "error"
    call: int | None = None
    job: int | None = None
    count: int = 1  # The number of times that it occurred in the run.
    # The name, path or log text that the problem is about, for the rules whose readers need it.
    subject: Annotated[str, AddedIn(revision=1)] = ""
    summary: Prose = ""  # A clause for the explorer's reports, if the message's first sentence is too long.

    @property
    def is_gap(self) -> bool:
        """Whether it is about a command, module or function that failed because it is not simulated."""
        return self.rule == RuleId.NOT_MODELLED and bool(self.subject)

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return " ".join(part for part in (place and f"{place}:", self.message, self.fix) if part)


class BadInput(Exception):
    """The user's input is invalid. The command line exits with status 2, and the window shows the problem."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None, fix: str = "") -> None:
        super().__init__(message, file, line, fix)
        self.problem = Problem(RuleId.BAD_INPUT, message, file, line, fix)

    def __str__(self) -> str:
        return str(self.problem)
