"""The rows of the Payload panel: resources, attempts, hooks and calls."""

from collections.abc import Hashable
from functools import partial

from workbench.gui.state.selection import SelectionTarget
from workbench.gui.trace_rows import call_row, call_selection, outcome_icon
from workbench.gui.widgets.rows import TextSpan, TreeRow, paged
from workbench.gui.workspace import Workspace
from workbench.reports import describe, values
from workbench.reports.hook_names import call_location, short_hook_name
from workbench.reports.payload_history import PayloadAttempt, PayloadHistory, PayloadStage
from workbench.reports.payload_text import call_note, readers_note, received_note, stored_payload
from workbench.slurm import hostlist
from workbench.trace.events import CallSkipped
from workbench.trace.records import CallRecord
from workbench.util.text import counted, one_line

_MAX_NAMED_HOSTS = 8
_MAX_RESULT_LENGTH = 160
_MARK_ICONS = {
    "set": ("package", "accent"),
    "replaced": ("arrow-swap", "violet"),
    "dropped": ("warning", "warning"),
}


def _stage_key(stage: PayloadStage) -> Hashable:
    return stage.role.hook.name, stage.received, bool(stage.skipped)


class PayloadRows:
    """Builds the rows for one job's payloads. A row's tooltip explains it in complete sentences."""

    def __init__(self, workspace: Workspace, history: PayloadHistory) -> None:
        self._workspace, self._history = workspace, history
        self._index, self._job = history.index, history.job

    def rows(self) -> list[TreeRow]:
        return [self._resource_row(key, attempts) for key, attempts in self._history.attempts.items()]

    def call_keys(self, call: CallRecord) -> list[Hashable]:
        """Return the keys of the rows that lead to a call, or no keys if the call has no row."""
        if (found := self._history.locate(call.id)) is None:
            return []
        resource = call.started.plugin, call.started.resource
        attempts = self._history.attempts[resource]
        attempt_keys = [attempts.index(found[0])] if len(attempts) > 1 else []
        return [resource, *attempt_keys, _stage_key(found[1]), ("call", call.id)]

    def _resource_row(self, key: tuple[str, str], attempts: list[PayloadAttempt]) -> TreeRow:
        plugin, resource = key
        row = self._attempt_row(plugin, attempts, len(attempts) - 1)
        row.key = key
        row.spans = [TextSpan(resource or plugin, bold=True), *row.spans[1:]]
        if len(attempts) > 1:
            row.spans = [row.spans[0], TextSpan(counted(len(attempts), "attempt"), "muted")]
            row.children = lambda: paged(
                range(len(attempts)),
                partial(self._attempt_row, plugin, attempts),
                lambda number: f"attempt {number + 1}",
                lambda number: number,
            )
        return row

    def _attempt_row(self, plugin: str, attempts: list[PayloadAttempt], number: int) -> TreeRow:
        attempt = attempts[number]
        stages = list(attempt.stages.values())
        payload = stored_payload(attempt.payload, stages[0].role.name)
        dropped = sum(len(stage.dropped) for stage in stages)
        requeued = " The job was then requeued." if attempt.requeued else ""
        return TreeRow(
            number,
            [
                TextSpan(f"attempt {number + 1}", bold=True),
                TextSpan(payload, "muted"),
                TextSpan("then requeued" if attempt.requeued else "", "muted"),
                TextSpan(f"{counted(dropped, 'value')} dropped" if dropped else "", "warning"),
            ],
            tooltip=f"In attempt {number + 1} to start the job, Slurm stored {payload}.{requeued}",
            picked=call_selection(stages[0].calls[0]),
            children=lambda: paged(
                stages, partial(self._stage_row, plugin), partial(self._hook_name, plugin), _stage_key
            ),
            starts_open=number == len(attempts) - 1,
        )

    def _hook_name(self, plugin: str, stage: PayloadStage) -> str:
        return short_hook_name(self._index, plugin, stage.role.hook.name)

    def _stage_row(self, plugin: str, stage: PayloadStage) -> TreeRow:
        if len(stage.calls) + len(stage.skipped) > 1:
            row = self._skipped_group_row(stage) if stage.skipped else self._call_group_row(stage)
        else:
            row = (
                self._skipped_row(stage.skipped[0])
                if stage.skipped
                else self._call_row(stage, stage.calls[0])
            )
        row.key = _stage_key(stage)
        row.spans = [TextSpan(self._hook_name(plugin, stage)), *row.spans]
        if stage.calls:
            readers = readers_note(stage, self._job)
            row.tail = TextSpan(readers.summary, "text" if stage.exposed else "muted")
            row.tooltip = f"{row.tooltip} {readers.explanation}".strip()
        return row

    def _call_row(self, stage: PayloadStage, call: CallRecord) -> TreeRow:
        started, note = call.started, call_note(stage, call)
        upto = self._workspace.recording.upto
        outcome = call.outcome_at(upto)
        place = [
            call_location(self._index, started),
            started.job_step and f"step {started.job_step}",
            "" if started.task is None else f"task {started.task}",
        ]
        row = call_row(self._workspace, call)
        is_explained = outcome == "ok" or stage.effects.get(call.id) == "late"
        status = TextSpan("" if is_explained else describe.outcome(outcome), row.icon_role)
        row.icon, row.icon_role = _MARK_ICONS.get(note.mark, (row.icon, row.icon_role))
        row.spans = [
            TextSpan(" ".join(filter(None, place)), "muted"),
            TextSpan(note.summary, row.icon_role if note.mark else "text"),
            status,
        ]
        row.tail, row.tail_is_optional = None, False
        row.tooltip = f"Called at {values.clock(started.time_us, 1)}. {note.explanation}"
        if outcome and not is_explained:
            result = one_line(describe.call_result(call, upto), _MAX_RESULT_LENGTH)
            row.tooltip += f" {result[0].upper()}{result[1:].removesuffix('.')}."
        return row

    def _call_group_row(self, stage: PayloadStage) -> TreeRow:
        """Return one row for many calls. Choosing it selects the call that most needs attention."""
        note, first = received_note(stage), (stage.dropped or stage.failed or stage.calls)[0]
        replaced = sum(effect == "replaced" for effect in stage.effects.values()) if stage.role.returns else 0
        icon, role = outcome_icon("failed" if stage.failed else None if stage.running else "ok")
        if stage.dropped:
            icon, role = _MARK_ICONS["dropped"]
        counts = (
            (replaced, "replaced", "violet"),
            (len(stage.dropped), "dropped", "warning"),
            (len(stage.failed), "failed", "error"),
            (stage.running, "running", "accent"),
        )
        where = self._hosts(stage) if stage.role.on_node else call_location(self._index, first.started)
        return TreeRow(
            None,
            [
                TextSpan(f"{where}, {counted(len(stage.calls), 'call')}", "muted"),
                TextSpan(note.summary),
                *(TextSpan(f"{count:,} {word}", color) for count, word, color in counts if count),
            ],
            icon,
            role,
            tooltip=f"On {first.started.host}: {call_note(stage, first).explanation}",
            picked=call_selection(first),
            children=lambda: paged(
                stage.calls,
                partial(self._call_row, stage),
                lambda call: f"call {call.id} on {call.started.host}",
                lambda call: ("call", call.id),
            ),
        )

    def _hosts(self, stage: PayloadStage) -> str:
        """Name a few hosts, and only count many, because their list would fill the row."""
        if len(stage.hosts) > _MAX_NAMED_HOSTS:
            return counted(len(stage.hosts), "node")
        return hostlist.compress(sorted(stage.hosts, key=hostlist.node_sort_key))

    def _skipped_row(self, position: int) -> TreeRow:
        skipped = self._index.events[position]
        assert isinstance(skipped, CallSkipped)
        return TreeRow(
            ("skipped", position),
            [
                TextSpan(call_location(self._index, skipped), "muted"),
                TextSpan(f"skipped: {skipped.reason}", "muted"),
            ],
            "debug-step-over",
            tooltip=describe.event(skipped, self._index),
            picked=SelectionTarget(job=self._job.id, event=position),
        )

    def _skipped_group_row(self, stage: PayloadStage) -> TreeRow:
        row = self._skipped_row(stage.skipped[0])
        row.spans = [TextSpan(f"{self._hosts(stage)}, skipped {len(stage.skipped):,} times", "muted")]
        row.children = lambda: paged(stage.skipped, self._skipped_row, lambda position: f"event {position}")
        return row
