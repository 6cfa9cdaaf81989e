"""The Commands panel."""

from collections.abc import Hashable, Sequence
from functools import partial

from workbench.gui.panel import TreePanel
from workbench.gui.session.command_history import MAX_SCENARIO_REQUESTS, ComparedCommand
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.widgets.labels import ElidedLabel
from workbench.gui.widgets.notices import link_button
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.rows import RowEdit, TextSpan, TreeRow, UiCommand, group_row, paged
from workbench.gui.workspace import Workspace
from workbench.reports import describe, submissions, values
from workbench.reports.command_results import ResultChange, one_line_result
from workbench.trace import journal
from workbench.util.text import counted, one_line
from workbench.worker.kept_action_types import KeptAction, Moment

_ICONS = {"success": "pass", "warning": "warning", "error": "error", "muted": "terminal"}
# These are fractions of the panel's width. They keep the new result visible next to a long command.
_RESULT_START = 0.4
_COMMAND_END = 0.5
_OLD_VALUE_END = 0.7


def change_summary(commands: Sequence[ComparedCommand]) -> str:
    """Return a sentence that says how many results the last edit changed, or "" if none can be compared."""
    compared = [command for command in commands if command.changes is not None]
    changed = sum(bool(command.changes) for command in compared)
    total = counted(len(compared), "command")
    return f"The last edit changed the result of {changed or 'none'} of {total}." if compared else ""


class CommandsPanel(TreePanel):
    """Lists the commands and what-ifs that each run repeats, with the results before and after an edit."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Commands")
        self.summary = ElidedLabel("muted")
        self.run_again = link_button(UiCommand("Run again", workspace.actions.run_again.trigger))
        self.clear = link_button(UiCommand("Clear your commands", workspace.kept.clear))
        self.add_footer(self.summary, self.run_again, self.clear)
        self.refresh_on(workspace.kept.changed)

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        kept = self.workspace.kept.items
        compared = {} if self.session.is_running else self.workspace.command_history.compare()
        hint = "Each run repeats your commands. F2 edits one, and Delete removes it." if kept else ""
        self.summary.show_text(change_summary(list(compared.values())) or hint)
        self.clear.setEnabled(bool(kept))
        self.run_again.setEnabled(self.shared_actions.run_again.isEnabled())
        rows = [self._kept_row(item, compared.pop(item.id, None)) for item in kept]
        if compared:
            changed = sum(bool(command.changes) for command in compared.values())
            title = "The scenario's requests" + (
                f" (the first {len(compared)})" if len(compared) == MAX_SCENARIO_REQUESTS else ""
            )
            children = partial(paged, list(compared.items()), lambda item: _command_row(*item), _line_of)
            rows.append(group_row(title, children, f"{changed} changed" if changed else ""))
        return rows or self.workspace.empty_state(
            "terminal", "Your commands and what-ifs are kept here, and each new run repeats them."
        )

    def _kept_row(self, kept: KeptAction, command: ComparedCommand | None) -> TreeRow:
        action, all_kept = kept.action, self.workspace.kept
        if command:
            row = _command_row(kept.id, command)
        elif isinstance(action, journal.RunCommand):
            spans = [*_line_spans(action.user, action.line), _result_span(self._status(kept))]
            row = TreeRow(kept.id, spans, "circle-large")
        else:
            status = "" if kept.id in all_kept.steps else self._status(kept)
            row = TreeRow(
                kept.id,
                [TextSpan(_what_if_text(kept), "violet"), _result_span(status)],
                "beaker",
                "violet",
            )
        row.tooltip = f"{row.tooltip or row.text}\nRepeated {_moment_text(kept.moment)}."
        row.remove = partial(all_kept.remove, kept)
        if isinstance(action, journal.RunCommand):
            row.edit = RowEdit(
                action.line, partial(all_kept.set_line, kept), f"{action.user}$", "Edit command"
            )
        return row

    def _status(self, kept: KeptAction) -> str:
        all_kept = self.workspace.kept
        if all_kept.is_edited(kept):
            return "Run again to see its result."
        if kept.id in all_kept.steps:
            return "No result yet."
        if self.session.is_running or self.session.pause:
            return f"Waits to run {_moment_text(kept.moment)}."
        return "Not applied, because it was not possible in this run."


def _line_of(item: tuple[Hashable, ComparedCommand]) -> str:
    return one_line(item[1].request.command.started.line, 40)


def _line_spans(user: str, line: str) -> list[TextSpan]:
    return [TextSpan(f"{user}$", "accent"), TextSpan(line, right=_COMMAND_END)]


def _result_span(text: str) -> TextSpan:
    return TextSpan(text, "muted", left=_RESULT_START)


def _change_spans(change: ResultChange, with_name: bool = True, left: float = 0) -> list[TextSpan]:
    name = f"{change.what}: " if with_name else ""
    before, after = change.before.splitlines(), change.after.splitlines()
    # Of a longer output, only the lines that differ are shown.
    old = " ".join(line for line in before if line not in after) or "nothing"
    new = " ".join(line for line in after if line not in before) or "nothing"
    if old == new:
        old, new = change.before, change.after
    return [
        TextSpan(name + old, "muted", left=left, right=_OLD_VALUE_END if left else _COMMAND_END),
        TextSpan(f"→ {new}", "changed", bold=True),
    ]


def _change_row(change: ResultChange) -> TreeRow:
    text = f"{change.what}\nBefore: {change.before}\nAfter: {change.after}"
    return TreeRow(change.what, _change_spans(change), tooltip=text, clipboard_text=text)


def _command_row(key: Hashable, command: ComparedCommand) -> TreeRow:
    request, result, changes = command
    started, call = request.command.started, submissions.verdict(request).call
    if changes:
        first = changes[0]
        spans = _change_spans(first, with_name=first.after != result.verdict, left=_RESULT_START)
    else:
        spans = [_result_span(one_line_result(result))]
    details = [f"{change.what}: {change.before} → {change.after}" for change in changes or ()]
    return TreeRow(
        key,
        [*_line_spans(started.user, started.line), *spans],
        _ICONS[result.tone],
        result.tone,
        tail=None
        if changes is None
        else TextSpan(
            counted(len(changes), "change") if changes else "same", "changed" if changes else "muted"
        ),
        tail_is_optional=True,
        tooltip="\n".join([started.line, *(details or [one_line_result(result)])]),
        clipboard_text=started.line,
        picked=SelectionTarget(
            call.id if call else None,
            request.job,
            command=started.command,
            place=submissions.deciding_place(call) if call else None,
        ),
        children=(lambda: [_change_row(change) for change in changes]) if changes else None,
    )


def _what_if_text(kept: KeptAction) -> str:
    action, call = kept.action, kept.moment.call
    if call and isinstance(action, journal.ForceResult):
        return f"{call.hook} returns {action.results or 'nothing'}"
    if call and isinstance(action, journal.SlowCall):
        return f"{call.hook} takes {values.duration(action.extra_us)} longer"
    return describe.action(action)


def _moment_text(moment: Moment) -> str:
    if call := moment.call:
        return f"during {call.hook} on {call.host}" + (f" for job {call.job}" if call.job else "")
    if moment.when == "time":
        return f"{values.duration(moment.delay_us)} after the run starts or resumes"
    return "after the previous command" if moment.when == "previous" else "when the cluster is idle"
