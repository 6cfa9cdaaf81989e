"""Exports a trace in other formats. The exporters do not hide secrets, so redact the trace first."""

from collections.abc import Callable
from typing import NamedTuple

from workbench.reports.export import html_page, markdown, perfetto
from workbench.trace.model import Trace


class ExportFormat(NamedTuple):
    """A format's file name suffix, and the function that produces the file's text."""

    suffix: str
    render: Callable[[Trace], str]


FORMATS = {
    "perfetto": ExportFormat(".json", perfetto.render),
    "html": ExportFormat(".html", html_page.render),
    "markdown": ExportFormat(".md", markdown.render),
}
