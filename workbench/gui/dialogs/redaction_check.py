"""The row of the export dialog that shows the replay of the redacted trace while it runs."""

from asyncio import Future

from PySide6.QtWidgets import QProgressBar, QPushButton, QWidget

from workbench.gui.session.tasks import event_loop
from workbench.gui.session.worker_client import WorkerClient
from workbench.gui.widgets.labels import plain_label
from workbench.gui.widgets.layout import hbox
from workbench.trace.redaction.redactor import Redaction
from workbench.worker.redaction_protocol import (
    RedactionCheckProgress,
    RedactionCheckRequest,
    RedactionVerdict,
)

_WORKER_DIED = RedactionVerdict(
    ["The redacted trace could not be checked, because the worker process ended."]
)


class RedactionCheckBar(QWidget):
    """A progress bar with a button that skips the check. It is visible only during a check."""

    def __init__(self) -> None:
        super().__init__()
        self.purpose = plain_label()
        self.bar = QProgressBar(textVisible=False)
        self.bar.setAccessibleName("Progress of the check")
        self.bar.setFixedHeight(6)
        self.skip = QPushButton("&Skip check", autoDefault=False)
        hbox(self, self.purpose, self.bar, self.skip, stretch=self.bar)
        self.hide()

    async def check(self, redaction: Redaction) -> RedactionVerdict | None:
        """Check the redaction in a worker process. Return None if the user skips the check."""
        answer: Future[RedactionVerdict | None] = event_loop().create_future()

        def on_report(report: RedactionCheckProgress | RedactionVerdict | None) -> None:
            if isinstance(report, RedactionCheckProgress):
                self.purpose.setText(f"{report.purpose}…")
                self.bar.setValue(report.percent)
            elif not answer.done():
                answer.set_result(report)

        client = WorkerClient("redaction_check", RedactionCheckProgress | RedactionVerdict)
        client.received.connect(on_report)
        client.died.connect(lambda: on_report(_WORKER_DIED))
        skipping = self.skip.clicked.connect(lambda: on_report(None))
        on_report(RedactionCheckProgress(0, "Replaying the redacted trace"))
        self.show()
        trace = redaction.original
        try:
            client.send(
                RedactionCheckRequest(trace.header, trace.events, trace.findings, list(redaction.hidden))
            )
            verdict = await answer
        finally:
            client.close()
        self.skip.clicked.disconnect(skipping)
        self.hide()
        return verdict
