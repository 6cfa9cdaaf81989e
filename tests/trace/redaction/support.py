"""Builds small traces for the redaction tests."""

from workbench.trace.events import Printed
from workbench.trace.model import Setup, Trace, TraceHeader
from workbench.trace.redaction.redactor import Redaction


def trace_of(*texts, **files):
    """In a file's name, an underscore stands for a dot."""
    setup = Setup("site", {name.replace("_", "."): text.encode() for name, text in files.items()}, "")
    return Trace(TraceHeader(setup, (), "1", "Lua"), [Printed("n1", "stdout", text) for text in texts])


def hidden_values(trace):
    return [secret.value.decode() for secret in Redaction.of(trace).hidden]
