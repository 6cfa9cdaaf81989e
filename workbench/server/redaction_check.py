"""The process that checks a redacted trace for the window's export dialog."""

from workbench.engine.redaction_check import check_redaction
from workbench.trace.model import Trace
from workbench.trace.redaction.redactor import Redaction
from workbench.trace.redaction.secrets import SecretSearch
from workbench.worker.framing import Channel
from workbench.worker.process import serve_window
from workbench.worker.redaction_protocol import RedactionCheckProgress, RedactionCheckRequest


def _serve(window: Channel[RedactionCheckRequest]) -> None:
    for request in window:
        redaction = Redaction(
            SecretSearch(Trace(request.header, request.events, request.findings)), request.hidden
        )
        window.send(
            check_redaction(redaction, lambda *progress: window.send(RedactionCheckProgress(*progress)))
        )


if __name__ == "__main__":
    serve_window(_serve, RedactionCheckRequest)
