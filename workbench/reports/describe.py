"""Events and calls in words, the same in the terminal, the window and the exports.

The text may hold whatever a script wrote: show it as plain text, and in a terminal through `printable`.
"""

from workbench.reports import values
from workbench.slurm.declarations import Field
from workbench.slurm.states import JobReason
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
    "caught": "pcall swallowed the timeout",
    "outlived": "a blocking call outlived the deadline",
    "killed": "its process was ended at the deadline",
}
_OBSERVATIONS = {
    "global-absent": "read the global {}, which is nil",
    "global-set": "set the global {}",
    "global-read": "read the global {}, which an earlier call set",
    "field-absent": "read {}, which does not exist",
    "write-dropped": "set {}, which Slurm does not take back",
    "proxy-listed": "iterated over {}, which lists nothing",
    "hang": "{} never returns",
}
_ENDINGS = {
    "idle": "the cluster is idle",
    "finished": "the scenario's steps are over",
    "stopped": "the run was stopped",
    "limit": "the run reached a limit",
}
_ANSWERED_BY = {"stub": "stub", "shell": "real shell", "nobody": "no such command here"}
_FILE_EFFECTS = {"folder": "made the folder", "link": "made the link", "gone": "removed"}


def _joined(separator: str, *parts: object) -> str:
    return separator.join(str(part) for part in parts if part)


def run_size(index: TraceIndex) -> str:
    return f"{counted(len(index.calls), 'call')} in {values.duration(index.end_us)} of cluster time"


def outcome(result: ev.Outcome | None) -> str:
    return _OUTCOMES[result]


def call_subject(started: ev.CallStarted) -> str:
    """What a call is about: "job 1.0 task 2, qpu"."""
    job = "" if started.job is None else _joined(".", f"job {started.job}", started.job_step)
    return _joined(
        ", ", _joined(" ", job, started.task is not None and f"task {started.task}"), started.resource
    )


def call_title(call: CallRecord) -> str:
    """Such as "hres_node_job_prolog on n2 (job 1, qpu)"."""
    subject = call_subject(call.started)
    return _joined(" ", call.started.hook, "on", call.started.host, subject and f"({subject})")


def call_result(call: CallRecord, upto: int = NOW, success: str = _OUTCOMES["ok"]) -> str:
    """Such as `ok, payload "r-17" (4 bytes)` or "failed with -1 (ERROR)"."""
    if call.dropped and call.drop_position <= upto:
        return f"{outcome('dropped')}: {call.dropped.reason}"
    return call_ending(call.ended, success) if call.ended and call.end_position <= upto else outcome(None)


def call_ending(ended: ev.CallEnded, success: str = _OUTCOMES["ok"]) -> str:
    words = success if ended.outcome == "ok" else outcome(ended.outcome)
    if ended.outcome == "failed":
        words += f" with {values.code(ended.rc)}"
    elif ended.failure and ended.outcome == "error":
        words += f": {ended.failure.message}"
    left = ended.payload is not None and f"payload {values.payload_summary(ended.payload)}"
    return _joined(", ", words, left, _OVERRUNS.get(ended.overrun))


def deadline(call: CallRecord, now_us: int) -> str:
    """Such as "6 s of 10 s used, 4 s left"; empty for a call without one."""
    started = call.started
    if started.deadline_us is None:
        return ""
    now_us = min(now_us, call.ended.time_us) if call.ended else now_us
    used, allowed = max(now_us - started.time_us, 0), started.deadline_us - started.time_us
    rest = f"{values.duration(abs(allowed - used))} {'left' if used <= allowed else 'over'}"
    return f"{values.duration(used)} of {values.duration(allowed)} used, {rest}"


def cause(why: ev.Cause, index: TraceIndex) -> str:
    """The words, and the call with its line or the command behind them."""
    behind = ""
    if why.call in index.calls:
        call = index.calls[why.call]
        hook = "" if call.started.hook in why.text else call.started.hook
        behind = _joined(", ", _joined(" ", hook, f"call {call.id}"), values.place(call.last_place))
    elif why.command in index.commands:
        command = index.commands[why.command].started
        parts = (command.user, command.line)
        behind = _joined(": ", *(one_line(part, 80) for part in parts if part not in why.text))
    return _joined(" ", why.text, behind and f"[{behind}]")


def command_result(ended: ev.CommandEnded) -> str:
    """Such as "exited with 0 (stub)"."""
    by = "answered afresh" if ended.afresh else _ANSWERED_BY.get(ended.answered_by)
    return _joined(" ", f"exited with {ended.status}", by and f"({by})")


def job_state(change: ev.JobChanged) -> str:
    """Such as "RUNNING on n[1-2]" or "PENDING (JobHeldAdmin)"."""
    reason = _joined(": ", change.reason != JobReason.NONE and change.reason, change.description)
    return _joined(" ", change.state, change.nodes and f"on {change.nodes}", reason and f"({reason})")


def job_explanation(job: JobRecord, index: TraceIndex, upto: int = NOW) -> str:
    """Why a job is as it is, in one line."""
    change = job.history.at(upto)
    if change is None:
        return f"job {job.id} was never queued"
    return f"job {job.id} is {job_state(change)}: {cause(change.cause, index)}"


def layer_name(change: ev.LayerChanged) -> str:
    return _joined("/", change.resource, change.layer)


def layer_use(change: ev.LayerChanged) -> str:
    """Such as "3/4" or "0/unlimited, disabled"."""
    total = "unlimited" if change.total is None else change.total
    return _joined(", ", f"{change.used}/{total}", change.disabled and "disabled")


def field_review(field: ev.FieldReview) -> str:
    """Such as "time_limit: 4294967294.0 (NO_VAL, not given) → 60.0"."""
    became = field.left != field.got and f"→ {values.explain_marker(field.left)}"
    dropped = field.dropped and f"(Slurm dropped the write of {field.dropped})"
    return _joined(" ", f"{field.name}:", values.explain_marker(field.got), became, dropped)


def field_description(declared: Field) -> str:
    """What a hook's parameter or field means, and what stands for "not given"."""
    marker = f"`slurm.{declared.unset}`" if declared.unset.isidentifier() else declared.unset
    return _joined(" ", *declared.doc.split(), declared.unset and f"{marker} if not given.")


def problem_place(problem: Problem) -> str:
    return _joined(":", problem.file, problem.line)


def action(done: journal.Action) -> str:
    match done:
        case journal.RunCommand():
            return f"{done.user} typed: {done.line}"
        case journal.RestartController():
            return "slurmctld was made to crash" if done.crash else "slurmctld was restarted"
        case journal.FailNode():
            return f"node {done.node} was made to fail"
        case journal.SaveFile():
            return f"{done.file} was saved"
        case journal.HoldThread():
            return f"thread {done.thread} was {'held' if done.held else 'released'}"
        case journal.ForceResult():
            return f"call {done.call} was made to return {done.results or 'nothing'}"
        case journal.SlowCall():
            return f"call {done.call} was slowed by {values.duration(done.extra_us)}"
        case journal.RunLua():
            return f"typed at the Lua prompt: {done.source}"
        case journal.InjectCommandFault():
            return f"the next stubbed command {'fails' if done.fails else f'takes {done.slowdown}x as long'}"
        case journal.ShellResult():
            return f"a real shell answered with status {done.status}: {done.line}"


def event(happened: ev.Event, index: TraceIndex) -> str:
    """One event without its time. A change of state ends with its cause."""
    words = change(happened) or _of_lua(happened, index) or _of_host(happened, index) or _of_run(happened)
    why = getattr(happened, "cause", None)
    return _joined(": ", words, why and cause(why, index))


def change(e: ev.Event) -> str:
    """A change in the cluster, without its cause; empty for any other event."""
    match e:
        case ev.DaemonChanged():
            return f"{e.daemon} on {e.host} {'refused to start' if e.state == 'refused' else e.state}"
        case ev.JobSubmitted():
            asks = e.licenses and f", asking for {e.licenses}"
            return f"job {e.job} ({e.name}) submitted by {e.user} to {e.partition}{asks}"
        case ev.JobChanged():
            return f"job {e.job} {job_state(e)}"
        case ev.JobRequeued():
            return f"job {e.job} requeued"
        case ev.StepChanged():
            return f"step {e.job}.{e.job_step} {e.state} on {e.nodes}"
        case ev.TaskChanged():
            return f"task {e.task} of step {e.job}.{e.job_step} on {e.node} {task_state(e)}"
        case ev.ContainerChanged():
            holds = "destroyed" if e.pids is None else f"holds {_joined(', ', *e.pids) or 'no process'}"
            return f"container {e.container} of step {e.job}.{e.job_step} on {e.node} {holds}"
        case ev.NodeChanged():
            return _joined(" ", f"node {e.node} {e.state}", e.reason and f"({e.reason})")
        case ev.LayerChanged():
            share = e.job is not None and f", job {e.job} holds {e.share or 'none'}"
            return f"{layer_name(e)} {layer_use(e)}{share or ''}"
    return ""


def task_state(change: ev.TaskChanged) -> str:
    """For example "started as pid 1042" or "exited with 0"."""
    if (status := change.status) is None:
        return f"started as pid {change.pid}"
    return f"died of signal {status & 0x7F}" if status & 0x7F else f"exited with {status >> 8}"


def skipped_call(skipped: ev.CallSkipped, with_host: bool) -> str:
    subject = _joined(", ", skipped.job is not None and f"job {skipped.job}", skipped.resource)
    host = with_host and f"on {skipped.host}"
    return _joined(" ", skipped.hook, host, subject and f"({subject})", f"skipped: {skipped.reason}")


def file_change(change: ev.FileChanged) -> str:
    """For example "wrote 12 bytes to /tmp/state"."""
    effect = change.effect
    if change.kept and not effect.content:
        return f"changed the mode, owner or time of {effect.path}"
    size = counted(len(effect.content), "byte")
    did = _FILE_EFFECTS.get(effect.kind) or f"{'appended' if change.kept else 'wrote'} {size} to"
    return f"{did} {effect.path}"


def _title(call: int, index: TraceIndex) -> str:
    return call_title(index.calls[call]) if call in index.calls else f"call {call}"


def _of_lua(e: ev.Event, index: TraceIndex) -> str:
    match e:
        case ev.CallStarted():
            return f"{_title(e.call, index)} called"
        case ev.CallEnded():
            return f"{_title(e.call, index)}: {call_ending(e)}"
        case ev.CallDropped():
            return f"{_title(e.call, index)}: {outcome('dropped')}: {e.reason}"
        case ev.CallSkipped():
            return skipped_call(e, with_host=True)
        case ev.RequestReviewed():
            changed = (field_review(f) for f in e.fields if f.left != f.got or f.dropped)
            verdict = _joined(" at ", "accepted" if e.accepted else "refused", values.place(e.place))
            return _joined("; ", f"request {verdict}", *changed)
        case ev.StateOpened():
            return f"Lua state {e.state} ({e.kind}) on {e.host} loads {e.file}"
        case ev.StateClosed():
            return f"Lua state {e.state} closed"
        case ev.LoadFailed():
            kept = e.kept_previous and "the previous script still answers"
            return _joined("; ", f"{e.file} did not load: {e.failure.message}", kept)
        case ev.Observed():
            said = _OBSERVATIONS.get(e.what, e.what + " {}").format(e.name)
            return _joined(" ", values.place(e.place) or "the script", said)
        case ev.LinesCovered():
            return f"{e.file}: {sum(map(bool, e.hits.values()))} of {counted(len(e.hits), 'line')} ran"
    return ""


def _of_host(e: ev.Event, index: TraceIndex) -> str:
    match e:
        case ev.Logged():
            return f"{e.host} {e.daemon}: {e.text}"
        case ev.Printed():
            return f"{e.host} {e.stream}: {e.text.rstrip()}"
        case ev.CommandStarted():
            return f"{e.user}@{e.host}$ {e.line}"
        case ev.CommandEnded():
            line = index.commands[e.command].started.line if e.command in index.commands else "a command"
            return _joined(": ", f"{line} {command_result(e)}", (e.stdout + e.stderr).rstrip())
        case ev.StubWanted():
            return f"nothing here answers the {e.kind} {e.name}"
        case ev.FileChanged():
            return f"{e.host}: {file_change(e)}"
    return ""


def _of_run(e: ev.Event) -> str:
    match e:
        case ev.Journaled():
            return action(e.action)
        case ev.ProjectFileChanged():
            return f"{e.file} was replaced"
        case ev.ExpectationChecked():
            found = "held" if e.ok else f"failed; actual: {e.actual}"
            return f"{e.file}:{e.line}: expected {e.expected}: {found}"
        case ev.ProblemFound():
            return f"{e.problem.rule}: {e.problem}"
        case ev.RunEnded():
            return _joined(": ", _ENDINGS.get(e.reason, e.reason), e.detail)
    return type(e).__name__
