"""The colours of the window and the HTML report, by role. Red is reserved for failures and breakpoints."""

from collections.abc import Mapping
from typing import NamedTuple

from workbench.slurm.states import JobState


class Hue(NamedTuple):
    """Two shades of a hue. `Colors.text` is readable on `fill`, and `stroke` on any background."""

    stroke: str
    fill: str


class Colors(NamedTuple):
    """The colour of each role in one theme."""

    # Backgrounds.
    window: str
    base: str
    stripe: str
    hover: str
    selection: str
    border: str  # The line between panes. It is decorative, so it may have low contrast.
    outline: str  # The line around an input field.
    # Text and marks.
    text: str
    muted: str
    disabled: str
    accent: str
    on_accent: str
    error: str
    warning: str
    success: str
    changed: str
    breakpoint: str
    pointer: str  # The fill of the debugger's arrow.
    # Tints behind text.
    error_tint: str
    warning_tint: str
    accent_tint: str
    current_line: str
    caller_line: str
    match: str
    # Status bar backgrounds, and their text colour `on_status`.
    status_running: str
    status_paused: str
    status_history: str
    status_failed: str
    on_status: str
    # Syntax highlighting.
    keyword: str
    string: str
    number: str
    comment: str
    function: str
    builtin: str
    hues: Mapping[str, Hue]


_FAMILY_HUES = {
    "daemon": "slate",
    "submit": "pink",
    "start": "blue",
    "async": "violet",
    "node": "teal",
    "task": "green",
    "end": "amber",
}
_JOB_STATE_HUES: dict[str, str] = {
    JobState.CONFIGURING: "violet",
    JobState.RUNNING: "green",
    JobState.COMPLETING: "amber",
    JobState.COMPLETED: "blue",
    JobState.STAGE_OUT: "teal",
    JobState.CANCELLED: "slate",
    **dict.fromkeys((JobState.FAILED, JobState.TIMEOUT, JobState.DEADLINE, JobState.OUT_OF_MEMORY), "red"),
    **dict.fromkeys((JobState.NODE_FAIL, JobState.BOOT_FAIL), "red"),
}

LIGHT = Colors(
    window="#f3f4f6",
    base="#ffffff",
    stripe="#f8f9fb",
    hover="#e8ebef",
    selection="#d9e8fc",
    border="#d9dde3",
    outline="#858d99",
    text="#1c2128",
    muted="#57606c",
    disabled="#9aa1ab",
    accent="#0a5dc2",
    on_accent="#ffffff",
    error="#bf1d2b",
    warning="#855700",
    success="#17702f",
    changed="#9a4500",
    breakpoint="#dc2626",
    pointer="#ffcc33",
    error_tint="#fdecec",
    warning_tint="#fff5d6",
    accent_tint="#e9f2fe",
    current_line="#fff3bf",
    caller_line="#e3f5e6",
    match="#ffe9c2",
    status_running="#0a5dc2",
    status_paused="#a84b00",
    status_history="#6639ba",
    status_failed="#b3202c",
    on_status="#ffffff",
    keyword="#7d2fbd",
    string="#136c35",
    number="#9a4500",
    comment="#5b6571",
    function="#0a55b5",
    builtin="#08687a",
    hues={
        "grey": Hue("#5a626d", "#e5e7eb"),
        "slate": Hue("#48607f", "#d2dcea"),
        "pink": Hue("#a3277d", "#f7d0ec"),
        "blue": Hue("#1a5cc4", "#c5dcfd"),
        "violet": Hue("#6a3fcf", "#ddd1fc"),
        "teal": Hue("#086b70", "#b5e8e6"),
        "green": Hue("#216e27", "#c6ebc2"),
        "amber": Hue("#855700", "#fbe1a6"),
        "red": Hue("#bf1d2b", "#fccfcf"),
    },
)

DARK = Colors(
    window="#17191e",
    base="#1e2127",
    stripe="#22262d",
    hover="#2b3039",
    selection="#223a5c",
    border="#323741",
    outline="#6f7886",
    text="#e1e5eb",
    muted="#a3adba",
    disabled="#626b78",
    accent="#6cb0ff",
    on_accent="#0c1524",
    error="#ff8b87",
    warning="#e5b94e",
    success="#6fd088",
    changed="#ffb070",
    breakpoint="#f4544f",
    pointer="#ffcc33",
    error_tint="#3d2327",
    warning_tint="#37301b",
    accent_tint="#1e2c42",
    current_line="#3d381b",
    caller_line="#203627",
    match="#4a3517",
    status_running="#1a5cb8",
    status_paused="#9c4a08",
    status_history="#6141ad",
    status_failed="#a52a32",
    on_status="#ffffff",
    keyword="#d3a4fb",
    string="#98d48f",
    number="#f5b07c",
    comment="#9da8b6",
    function="#82bcff",
    builtin="#63cfdc",
    hues={
        "grey": Hue("#a3abb7", "#363b45"),
        "slate": Hue("#9db4d4", "#38475e"),
        "pink": Hue("#f094d3", "#642b54"),
        "blue": Hue("#7db4ff", "#234a85"),
        "violet": Hue("#b9a0ff", "#4a378a"),
        "teal": Hue("#52d0cc", "#135559"),
        "green": Hue("#7fd47c", "#26562b"),
        "amber": Hue("#e9bb55", "#624812"),
        "red": Hue("#ff8b87", "#77282c"),
    },
)


def family_hue(family: str) -> str:
    return _FAMILY_HUES.get(family, "grey")


def job_state_hue(state: str) -> str:
    return _JOB_STATE_HUES.get(state, "grey")
