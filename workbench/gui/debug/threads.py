"""The Threads and call stack panel."""

from collections.abc import Sequence

from workbench.gui.panel import TreePanel
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.trace_rows import call_selection
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand, note_row, paged
from workbench.gui.workspace import Workspace
from workbench.reports import describe, values
from workbench.reports.hook_names import short_hook_name
from workbench.trace.journal import HoldThread
from workbench.trace.records import CallRecord
from workbench.worker.protocol import FrameView, ThreadView


class ThreadsPanel(TreePanel):
    """Lists the threads with their Lua call stacks, and lets the user hold or release a thread."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Threads and call stack")

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        halt = self.session.halt if self.recording.cursor is None and self.session.is_alive else None
        if halt is None:
            calls = self.recording.index.running(self.recording.upto)
            rows = paged(calls, self._recorded_row, lambda call: call.started.thread)
        else:
            paused = self.session.pause.thread if self.session.pause else ""
            threads = sorted(halt.threads, key=lambda thread: thread.name != paused)
            busy = [thread for thread in threads if thread.name == paused or thread.held or thread.frames]
            rows = paged(busy, self._thread_row, lambda thread: thread.name)
            shown = {thread.name for thread in busy}
            if others := [thread for thread in threads if thread.name not in shown]:
                rows = [*(rows or [note_row("No hook is running.")]), self._others_row(others)]
        return rows or self.workspace.empty_state(
            "type-hierarchy-sub", "No hook is running.", self.shared_actions.next_hook
        )

    def _others_row(self, threads: list[ThreadView]) -> TreeRow:
        return TreeRow(
            ("others",),
            [TextSpan("Other threads", "muted")],
            tail=TextSpan(str(len(threads)), "muted"),
            children=lambda: paged(threads, self._thread_row, lambda thread: thread.name),
        )

    def _recorded_row(self, call: CallRecord) -> TreeRow:
        started = call.started
        return TreeRow(
            started.thread,
            [
                TextSpan(started.thread),
                TextSpan(short_hook_name(self.recording.index, started.plugin, started.hook), "muted"),
            ],
            "debug-stackframe",
            "accent",
            tail=TextSpan(values.duration(max(self.recording.now_us - started.time_us, 0)), "muted"),
            tooltip=describe.call_title(call),
            picked=call_selection(call),
        )

    def _thread_row(self, thread: ThreadView) -> TreeRow:
        pause = self.session.pause
        is_paused = bool(pause and pause.thread == thread.name)
        frames = pause.frames if pause and is_paused else thread.frames
        call = self.recording.index.calls.get(thread.call or 0)
        status = "held" if thread.held else "paused" if is_paused else self._wait_description(thread)
        hold = UiCommand(
            "Release this thread" if thread.held else "Hold this thread while the others run",
            lambda: self.workspace.debugger.perform_action(HoldThread(thread.name, not thread.held)),
            "unlock" if thread.held else "lock",
        )
        return TreeRow(
            thread.name,
            [TextSpan(thread.name, bold=is_paused), TextSpan(status, "warning" if thread.held else "muted")],
            "lock" if thread.held else "debug-pause" if is_paused else "watch",
            "warning" if thread.held else "changed" if is_paused else "muted",
            tooltip="\n".join(
                filter(None, (f"{thread.name}: {status}", describe.call_title(call) if call else ""))
            ),
            picked=call_selection(call) if call else None,
            choose=(lambda: self.session.choose_frame(thread.name)) if frames else None,
            children=(lambda: self._frame_rows(thread, frames)) if frames else None,
            starts_open=is_paused,
            menu=[hold],
        )

    def _wait_description(self, thread: ThreadView) -> str:
        if not thread.waiting_for:
            return "ready"
        # A hook's command runs on a separate thread of the same call, and that thread has the wake time.
        same_call = self.session.halt.threads if self.session.halt and thread.call is not None else ()
        wake_times = [
            other.until_us
            for other in (thread, *same_call)
            if other.call == thread.call and other.until_us is not None
        ]
        remaining = wake_times and f" {values.duration(max(min(wake_times) - self.recording.now_us, 0))} more"
        holder = thread.blocked_by and f", held by {thread.blocked_by}"
        return f"waiting{remaining or ''} for {thread.waiting_for}{holder}"

    def _frame_rows(self, thread: ThreadView, frames: Sequence[FrameView]) -> list[TreeRow]:
        session = self.session
        call = self.recording.index.calls.get(thread.call or 0)

        def row(number: int) -> TreeRow:
            frame = frames[number]
            is_chosen = (session.thread_name, session.frame_number) == (thread.name, number)
            return TreeRow(
                len(frames) - number,
                [TextSpan(frame.function, "text" if frame.place else "muted")],
                "debug-stackframe" if is_chosen else "blank",
                "changed",
                tail=TextSpan(values.place(frame.place), "muted"),
                picked=call_selection(call) if call else SelectionTarget(),
                choose=lambda: session.choose_frame(thread.name, number),
            )

        return paged(range(len(frames)), row)
