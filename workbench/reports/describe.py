"""Describes events and calls in words, for the terminal, the window and the exports.

A description may contain any text that a script wrote. Show it as plain text, and pass it through
`escape_controls` before it reaches a terminal.
"""

from workbench.reports import values
from workbench.slurm.declarations import Field
from workbench.slurm.states import PARTITION_REASONS, JobReason
from workbench.trace import events as ev
from workbench.trace import journal
from workbench.trace.index import TraceIndex
from workbench.trace.records import NOW, CallRecord, JobRecord
from workbench.util.problems import Problem
from workbench.util.text import counted, one_line

_OUTCOMES = {
    None: "running",
    "ok": "ok",
    "failed": "failed",
    "error": "Lua error",
    "timeout": "timed out",
    "dropped": "result dropped",
    "killed": "killed",
}
_OVERRUNS = {
    "caught": "pcall caught the timeout",
    "outlived": "a blocking call ran past the deadline",
    "killed": "its process was killed at the deadline",
}
_OBSERVATIONS = {
    "global-absent": "read the global {}, which is nil",
    "global-set": "set the global {}",
    "global-read": "read the global {}, which an earlier call set",
    "field-absent": "read {}, which does not exist",
    "write-dropped": "set {}, but Slurm ignores the change",
    "proxy-listed": "iterated over the proxy {}, which gives no fields",
    "not-modelled": "used {}, which is not fully simulated",
    "hang": "{} never returns",
}
_ENDINGS = {
    "idle": "the cluster is idle",
    "finished": "all steps of the scenario have run",
    "stopped": "the run was stopped",
    "limit": "the run reached a limit",
}
# For these pending reasons, the cause of the job's last change names what is missing.
_SHORTAGES = (
    JobReason.RESOURCES,
    JobReason.LICENSES,
    JobReason.REQ_NODE_NOT_AVAIL,
    JobReason.BURST_BUFFER_RESOURCES,
)
_HELD_UNTIL: dict[str, str] = {
    JobReason.JOB_HELD_ADMIN: "root releases it",
    JobReason.JOB_HELD_USER: "it is released",
    JobReason.JOB_HOLD_MAX_REQUEUE: "it is released",
    JobReason.BURST_BUFFER_OPERATION: "root releases it",
}
_WAITS_FOR: dict[str, str] = {
    JobReason.NONE: "the scheduler",
    JobReason.PRIORITY: "jobs ahead of it",
    JobReason.DEPENDENCY: "another job",
    JobReason.BEGIN_TIME: "its start time",
    JobReason.JOB_ARRAY_TASK_LIMIT: "other tasks of its array",
    JobReason.BURST_BUFFER_STAGE_IN: "its stage-in",
    **dict.fromkeys(PARTITION_REASONS, "its partition to allow it"),
}
_ANSWERED_BY = {"stub": "stub", "shell": "real shell", "nobody": "command not available in the simulation"}
_FILE_EFFECTS = {"folder": "created the folder", "link": "created the link", "gone": "removed"}


def _join_nonempty(separator: str, *parts: object) -> str:
    return separator.join(str(part) for part in parts if part)


def run_size(index: TraceIndex) -> str:
    return f"{counted(len(index.calls), 'call')} in {values.duration(index.end_us)} of simulated time"


def outcome(result: ev.Outcome | None) -> str:
    return _OUTCOMES[result]


def call_subject(started: ev.CallStarted) -> str:
    """Return what a call is about, for example "job 1.0 task 2, qpu"."""
    job = "" if started.job is None else _join_nonempty(".", f"job {started.job}", started.job_step)
    return _join_nonempty(
        ", ", _join_nonempty(" ", job, started.task is not None and f"task {started.task}"), started.resource
    )


def call_title(call: CallRecord) -> str:
    """Return a title such as "hres_node_job_prolog on n2 (job 1, qpu)"."""
    subject = call_subject(call.started)
    return _join_nonempty(" ", call.started.hook, "on", call.started.host, subject and f"({subject})")


def call_result(call: CallRecord, upto: int = NOW, success: str = _OUTCOMES["ok"]) -> str:
    """Return the result at position `upto`, such as `ok, payload "r-17" (4 bytes)` or "running"."""
    if call.dropped and call.drop_position <= upto:
        return f"{outcome('dropped')}: {call.dropped.reason}"
    return call_ending(call.ended, success) if call.ended and call.end_position <= upto else outcome(None)


def call_ending(ended: ev.CallEnded, success: str = _OUTCOMES["ok"]) -> str:
    words = success if ended.outcome == "ok" else outcome(ended.outcome)
    if ended.outcome == "failed":
        words += f" with {values.code(ended.rc)}"
    elif ended.failure and ended.outcome == "error":
        words += f": {ended.failure.message}"
    payload = ended.payload is not None and f"payload {values.payload_summary(ended.payload)}"
    return _join_nonempty(", ", words, payload, _OVERRUNS.get(ended.overrun))


def deadline(call: CallRecord, now_us: int) -> str:
    """Return a text such as "6 s of 10 s used, 4 s left", or "" if the call has no deadline."""
    started = call.started
    if started.deadline_us is None:
        return ""
    now_us = min(now_us, call.ended.time_us) if call.ended else now_us
    used, allowed = max(now_us - started.time_us, 0), started.deadline_us - started.time_us
    rest = f"{values.duration(abs(allowed - used))} {'left' if used <= allowed else 'over'}"
    return f"{values.duration(used)} of {values.duration(allowed)} used, {rest}"


def cause(origin: ev.Cause, index: TraceIndex) -> str:
    """Return the cause's text, followed in brackets by the call or command that is responsible."""
    source = ""
    if origin.call in index.calls:
        call = index.calls[origin.call]
        hook = "" if call.started.hook in origin.text else call.started.hook
        source = _join_nonempty(
            ", ", _join_nonempty(" ", hook, f"call {call.id}"), values.place(call.last_place)
        )
    elif origin.command in index.commands:
        command = index.commands[origin.command].started
        parts = (command.user, command.line)
        source = _join_nonempty(": ", *(one_line(part, 80) for part in parts if part not in origin.text))
    return _join_nonempty(" ", origin.text, source and f"[{source}]")


def command_result(ended: ev.CommandEnded) -> str:
    """Return a text such as "exited with 0 (stub)"."""
    handler = (
        "not in the trace, so it ran in a real shell" if ended.afresh else _ANSWERED_BY.get(ended.answered_by)
    )
    return _join_nonempty(" ", f"exited with {ended.status}", handler and f"({handler})")


def job_state(change: ev.JobChanged) -> str:
    """Return a text such as "RUNNING on n[1-2]" or "PENDING (JobHeldAdmin)"."""
    reason = _join_nonempty(": ", change.reason != JobReason.NONE and change.reason, change.description)
    return _join_nonempty(" ", change.state, change.nodes and f"on {change.nodes}", reason and f"({reason})")


def job_wait(change: ev.JobChanged) -> str:
    """Return what a pending job waits for, such as "waits for jobs ahead of it"."""
    if change.reason in _HELD_UNTIL:
        return f"held until {_HELD_UNTIL[change.reason]}"
    if change.reason in _WAITS_FOR:
        return f"waits for {_WAITS_FOR[change.reason]}"
    return change.cause.text if change.reason in _SHORTAGES else f"waits because of {change.reason}"


def job_explanation(job: JobRecord, index: TraceIndex, upto: int = NOW) -> str:
    """Return one line with the job's state and the reason for it."""
    change = job.history.at(upto)
    if change is None:
        return f"job {job.id} was never queued"
    return f"job {job.id} is {job_state(change)}: {cause(change.cause, index)}"


def layer_name(change: ev.LayerChanged) -> str:
    return _join_nonempty("/", change.resource, change.layer)


def layer_use(change: ev.LayerChanged) -> str:
    """Return the used and total amounts, such as "3/4" or "0/unlimited, disabled"."""
    total = "unlimited" if change.total is None else change.total
    return _join_nonempty(", ", f"{change.used}/{total}", change.disabled and "disabled")


def field_review(field: ev.FieldReview) -> str:
    """Return a text such as "time_limit: 4294967294.0 (NO_VAL, not given) → 60.0"."""
    became = field.left != field.got and f"→ {values.explain_special_value(field.left)}"
    dropped = field.dropped and f"(Slurm ignored the value {field.dropped})"
    return _join_nonempty(" ", f"{field.name}:", values.explain_special_value(field.got), became, dropped)


def field_description(declared: Field) -> str:
    """Return the documentation of a hook's parameter or field, including its unset value."""
    unset = f"`slurm.{declared.unset}`" if declared.unset.isidentifier() else declared.unset
    return _join_nonempty(" ", *declared.doc.split(), declared.unset and f"{unset} if not given.")


def problem_place(problem: Problem) -> str:
    return _join_nonempty(":", problem.file, problem.line)


def action(entry: journal.Action) -> str:
    match entry:
        case journal.RunCommand():
            return f"{entry.user} typed: {entry.line}"
        case journal.RestartController():
            return "slurmctld was made to crash" if entry.crash else "slurmctld was restarted"
        case journal.FailNode():
            return f"node {entry.node} was made to fail"
        case journal.SaveFile():
            return f"{entry.file} was saved"
        case journal.HoldThread():
            return f"thread {entry.thread} was {'held' if entry.held else 'released'}"
        case journal.ForceResult():
            return f"call {entry.call} was forced to return {entry.results or 'nothing'}"
        case journal.SlowCall():
            return f"call {entry.call} was slowed by {values.duration(entry.extra_us)}"
        case journal.RunLua():
            return f"ran in the paused script: {entry.source}"
        case journal.InjectCommandFault():
            effect = "fails" if entry.fails else f"takes {entry.slowdown}x as long"
            return f"the next stubbed command {effect}"
        case journal.ShellResult():
            return f"a real shell exited with {entry.status}: {entry.line}"


def event(any_event: ev.Event, index: TraceIndex) -> str:
    """Describe one event, without its time. A change of state is followed by its cause."""
    words = (
        change(any_event)
        or _lua_event(any_event, index)
        or _host_event(any_event, index)
        or _run_event(any_event)
    )
    origin = getattr(any_event, "cause", None)
    return _join_nonempty(": ", words, origin and cause(origin, index))


def change(e: ev.Event) -> str:
    """Describe a change in the cluster without its cause. Return "" for any other event."""
    match e:
        case ev.DaemonChanged():
            return f"{e.daemon} on {e.host} {'failed to start' if e.state == 'refused' else e.state}"
        case ev.JobSubmitted():
            licenses = e.licenses and f", requesting {e.licenses}"
            return f"job {e.job} ({e.name}) submitted by {e.user} to {e.partition}{licenses}"
        case ev.JobChanged():
            return f"job {e.job} {job_state(e)}"
        case ev.JobRequeued():
            return f"job {e.job} requeued"
        case ev.StepChanged():
            return f"step {e.job}.{e.job_step} {e.state} on {e.nodes}"
        case ev.TaskChanged():
            return f"task {e.task} of step {e.job}.{e.job_step} on {e.node} {task_state(e)}"
        case ev.ContainerChanged():
            contents = (
                "destroyed"
                if e.pids is None
                else f"contains {_join_nonempty(', ', *e.pids) or 'no processes'}"
            )
            return f"container {e.container} of step {e.job}.{e.job_step} on {e.node} {contents}"
        case ev.NodeChanged():
            return _join_nonempty(" ", f"node {e.node} {e.state}", e.reason and f"({e.reason})")
        case ev.LayerChanged():
            share = e.job is not None and f", job {e.job} holds {e.share or 'none'}"
            return f"{layer_name(e)} {layer_use(e)}{share or ''}"
    return ""


def task_state(change: ev.TaskChanged) -> str:
    """Return a text such as "started as pid 1042" or "exited with 0"."""
    if (status := change.status) is None:
        return f"started as pid {change.pid}"
    return f"killed by signal {status & 0x7F}" if status & 0x7F else f"exited with {status >> 8}"


def skipped_call(skipped: ev.CallSkipped, with_host: bool) -> str:
    subject = _join_nonempty(", ", skipped.job is not None and f"job {skipped.job}", skipped.resource)
    host = with_host and f"on {skipped.host}"
    return _join_nonempty(" ", skipped.hook, host, subject and f"({subject})", f"skipped: {skipped.reason}")


def file_change(change: ev.FileChanged) -> str:
    """Return a text such as "wrote 12 bytes to /tmp/state"."""
    effect = change.effect
    if change.kept and not effect.content:
        return f"changed the mode, owner or time of {effect.path}"
    size = counted(len(effect.content), "byte")
    verb = _FILE_EFFECTS.get(effect.kind) or f"{'appended' if change.kept else 'wrote'} {size} to"
    return f"{verb} {effect.path}"


def _call_title_by_id(call: int, index: TraceIndex) -> str:
    return call_title(index.calls[call]) if call in index.calls else f"call {call}"


def _lua_event(e: ev.Event, index: TraceIndex) -> str:
    match e:
        case ev.CallStarted():
            return f"{_call_title_by_id(e.call, index)} called"
        case ev.CallEnded():
            return f"{_call_title_by_id(e.call, index)}: {call_ending(e)}"
        case ev.CallDropped():
            return f"{_call_title_by_id(e.call, index)}: {outcome('dropped')}: {e.reason}"
        case ev.CallSkipped():
            return skipped_call(e, with_host=True)
        case ev.RequestReviewed():
            changed = (field_review(f) for f in e.fields if f.left != f.got or f.dropped)
            decision = _join_nonempty(" at ", "accepted" if e.accepted else "rejected", values.place(e.place))
            return _join_nonempty("; ", f"request {decision}", *changed)
        case ev.StateOpened():
            return f"Lua state {e.state} ({e.kind}) on {e.host} loads {e.file}"
        case ev.StateClosed():
            return f"Lua state {e.state} closed"
        case ev.LoadFailed():
            kept = e.kept_previous and "Slurm keeps using the previous version"
            return _join_nonempty("; ", f"{e.file} failed to load: {e.failure.message}", kept)
        case ev.Observed():
            observation = _OBSERVATIONS[e.what].format(e.name)
            return _join_nonempty(" ", values.place(e.place) or "the script", observation)
        case ev.LinesCovered():
            return f"{e.file}: {sum(map(bool, e.hits.values()))} of {counted(len(e.hits), 'line')} ran"
    return ""


def _host_event(e: ev.Event, index: TraceIndex) -> str:
    match e:
        case ev.Logged():
            return f"{e.host} {e.daemon}: {e.text}"
        case ev.Printed():
            return f"{e.host} {e.stream}: {e.text.rstrip()}"
        case ev.CommandStarted():
            return f"{e.user}@{e.host}$ {e.line}"
        case ev.CommandEnded():
            line = index.commands[e.command].started.line if e.command in index.commands else "a command"
            return _join_nonempty(": ", f"{line} {command_result(e)}", (e.stdout + e.stderr).rstrip())
        case ev.StubWanted():
            return f"the {e.kind} {e.name} is not available and needs a stub"
        case ev.FileChanged():
            return f"{e.host}: {file_change(e)}"
    return ""


def _run_event(e: ev.Event) -> str:
    match e:
        case ev.Journaled():
            return action(e.action)
        case ev.ProjectFileChanged():
            return f"{e.file} was replaced"
        case ev.ExpectationChecked():
            found = "passed" if e.ok else f"failed; actual: {e.actual}"
            return f"{e.file}:{e.line}: expected {e.expected}: {found}"
        case ev.ProblemFound():
            return f"{e.problem.rule}: {e.problem}"
        case ev.RunEnded():
            return _join_nonempty(": ", _ENDINGS.get(e.reason, e.reason), e.detail)
    return type(e).__name__
