"""The Jobs panel."""

from bisect import bisect_right
from collections.abc import Hashable, Sequence

from workbench.gui.cluster.job_details import JobDetails, call_keys
from workbench.gui.panel import TreePanel
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.trace_rows import call_row, cause_selection, change_row, history_until
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand, paged
from workbench.gui.workspace import Workspace
from workbench.reports import describe, values
from workbench.reports.payload_history import payload_hooks
from workbench.slurm.states import JobReason, JobState
from workbench.trace.events import JobChanged
from workbench.trace.journal import RunCommand
from workbench.trace.records import CallRecord, JobRecord

_JOBLESS = "jobless"
_STATE_ICONS: dict[str, tuple[str, str]] = {
    JobState.PENDING: ("circle-large", "muted"),
    JobState.CONFIGURING: ("sync", "violet"),
    JobState.RUNNING: ("play-circle", "green"),
    JobState.COMPLETING: ("sync", "amber"),
    JobState.STAGE_OUT: ("sync", "teal"),
    JobState.COMPLETED: ("pass", "blue"),
    JobState.CANCELLED: ("circle-slash", "slate"),
    JobState.SUSPENDED: ("debug-pause", "muted"),
}


def _state_icon(state: str) -> tuple[str, str]:
    return _STATE_ICONS.get(state, ("error", "error"))


class JobsPanel(TreePanel):
    """Shows each job's state and its cause, and the job's hosts, steps, tasks and hook calls."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Jobs")
        self._needs_reveal = True
        self._reset()
        self.recording.replaced.connect(self._reset)
        workspace.selection.changed.connect(self._on_selection)

    def _reset(self) -> None:
        self._jobless: list[CallRecord] = []
        self._calls_seen = 0
        self._has_payloads = any(map(payload_hooks, self.recording.index.header.declarations))

    def _on_selection(self, origin: object) -> None:
        if origin is not self:
            self._needs_reveal = True
            self.invalidate()

    def refresh(self) -> EmptyState | None:
        empty_state = super().refresh()
        if self._needs_reveal:
            self._needs_reveal = False
            self.tree.reveal(self._row_keys(self.workspace.selection.picked))
        return empty_state

    def _row_keys(self, picked: SelectionTarget) -> Sequence[Hashable]:
        call = self.recording.index.calls.get(picked.call) if picked.call is not None else None
        if call and call.started.job is not None and picked.job in (None, call.started.job):
            return call.started.job, *call_keys(self.recording.index, call)
        if picked.job is not None:
            return (picked.job,)
        return (_JOBLESS, ("call", call.id)) if call else ()

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        index, upto = self.recording.index, self.recording.upto
        self._jobless += [call for call in index.call_list[self._calls_seen :] if call.started.job is None]
        self._calls_seen = len(index.call_list)
        jobs = list(index.jobs.values())
        del jobs[bisect_right(jobs, upto, key=lambda job: job.position) :]
        rows = paged(jobs, self._job_row, lambda job: str(job.id), lambda job: job.id)
        if calls := self._jobless[: bisect_right(self._jobless, upto, key=lambda call: call.position)]:
            rows.append(self._jobless_row(calls))
        return rows or self.workspace.empty_state("list-tree", "No jobs yet.", self.shared_actions.submit)

    def _jobless_row(self, calls: list[CallRecord]) -> TreeRow:
        return TreeRow(
            _JOBLESS,
            [TextSpan("Calls without a job", "muted")],
            "server-process",
            tail=TextSpan(f"{len(calls):,}", "muted"),
            children=lambda: paged(
                calls,
                self._jobless_call_row,
                lambda call: values.clock(call.started.time_us, 0),
                lambda call: ("call", call.id),
            ),
        )

    def _jobless_call_row(self, call: CallRecord) -> TreeRow:
        """Return a call's row with its command, node or resource, which tells it apart from similar calls."""
        index, started = self.recording.index, call.started
        command = index.commands.get(started.command) if started.command is not None else None
        place = started.host if started.host in index.nodes else started.resource
        row = call_row(self.workspace, call)
        row.spans = [*row.spans, TextSpan(command.started.line if command else place, "muted")]
        return row

    def _job_row(self, job: JobRecord) -> TreeRow:
        index, upto = self.recording.index, self.recording.upto
        latest = job.history.at(upto)
        icon, role = _state_icon(latest.state) if latest else ("circle-large", "muted")
        reason = latest.reason if latest and latest.reason != JobReason.NONE else ""
        user, name = (job.submitted.user, job.submitted.name) if job.submitted else ("", "")
        wait = describe.job_wait(latest) if latest and latest.state == JobState.PENDING else ""
        return TreeRow(
            job.id,
            [
                TextSpan(str(job.id), bold=True),
                TextSpan(latest.state if latest else "not queued", role),
                TextSpan(wait or reason or (latest.nodes if latest else ""), "muted"),
            ],
            icon,
            role,
            tail=TextSpan(f"{reason} {user}" if wait and reason else user, "muted"),
            tail_is_optional=True,
            tooltip=f"{name}  {user}\n{describe.job_explanation(job, index, upto)}".strip(),
            picked=self._state_cause_selection(job) if latest else SelectionTarget(job=job.id),
            children=lambda: self._history_rows(job) + JobDetails(self.workspace, job).rows(),
            menu=self._payload_commands(job) + self._what_if_commands(job),
        )

    def _payload_commands(self, job: JobRecord) -> list[UiCommand]:
        def follow() -> None:
            if self.workspace.selection.picked.job != job.id:
                self.workspace.selection.pick(SelectionTarget(job=job.id))
            self.shared_actions.show_payload.trigger()

        return [UiCommand("Follow this job's payload", follow, "package")] if self._has_payloads else []

    def _state_cause_selection(self, job: JobRecord) -> SelectionTarget:
        position, latest = history_until(job.history, self.recording.upto)[-1]
        return cause_selection(self.recording.index, latest.cause, position, job.id)

    def _history_rows(self, job: JobRecord) -> list[TreeRow]:
        changes = history_until(job.history, self.recording.upto)

        def row(change: tuple[int, JobChanged]) -> TreeRow:
            position, event = change
            state = TextSpan(event.state, _state_icon(event.state)[1])
            return change_row(self.recording.index, position, state, event.cause, job.id)

        summary = TreeRow(
            "history",
            [TextSpan("State changes")],
            "history",
            tail=TextSpan(str(len(changes)), "muted"),
            children=lambda: paged(changes, row, lambda change: values.clock(change[1].time_us, 0)),
        )
        return [summary] if changes else []

    def _what_if_commands(self, job: JobRecord) -> list[UiCommand]:
        def command(title: str, line: str) -> UiCommand:
            return UiCommand(
                title, lambda: self.workspace.debugger.perform_action(RunCommand(f"{line} {job.id}", "root"))
            )

        if not self.session.is_alive:
            return []
        return [
            command("Cancel this job", "scancel"),
            command("Requeue this job", "scontrol requeue"),
            command("Release this job", "scontrol release"),
        ]
