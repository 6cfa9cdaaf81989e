"""Copies a recorded value to the clipboard."""

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication

from workbench.gui.session.worker_client import WorkerClient
from workbench.gui.workspace import Workspace
from workbench.trace.events import Value
from workbench.trace.snapshot_limits import TRACE_LIMITS, snapshot_text
from workbench.worker.whole_value_protocol import ValueAddress, WholeValue, WholeValueRequest


class ValueCopier(QObject):
    """Copies a whole value. If the trace has only a part of it, a worker process runs the scenario again."""

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._recording, self._notices = workspace.recording, workspace.notices
        self._partial_text = ""
        self._client = WorkerClient("whole_value", WholeValue)
        self._client.received.connect(self._on_answer)
        self._client.died.connect(lambda: self._on_answer(WholeValue(None)))

    def copy(self, value: Value, address: ValueAddress) -> None:
        self._client.close()
        self._partial_text, is_whole = snapshot_text(value, TRACE_LIMITS)
        QGuiApplication.clipboard().setText(self._partial_text)
        trace, call = self._recording.trace, self._recording.index.calls.get(address.call)
        if is_whole or not (trace and call):
            return
        event = call.ended if address.event == "ended" and call.ended else call.started
        self._notices.confirm("The trace has only a part of this value. Running again to copy all of it…")
        self._client.send(WholeValueRequest(trace.header.setup, tuple(trace.journal()), event.step, address))

    def _on_answer(self, answer: WholeValue) -> None:
        self._client.close()
        clipboard = QGuiApplication.clipboard()
        if clipboard.text() != self._partial_text:  # The user has copied something else in the meantime.
            self._notices.dismiss("done")
        elif answer.text is None:
            self._notices.confirm("Only a part of the value was copied, because the replay did not reach it.")
        else:
            clipboard.setText(answer.text)
            self._notices.confirm("The value was copied.")
