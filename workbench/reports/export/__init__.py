"""A trace in other formats. Each shows the trace as it is given: redact it first."""

from collections.abc import Callable
from typing import NamedTuple

from workbench.reports.export import html_page, markdown, perfetto
from workbench.trace.model import Trace


class ExportFormat(NamedTuple):
    suffix: str
    render: Callable[[Trace], str]


FORMATS = {
    "perfetto": ExportFormat(".json", perfetto.render),
    "html": ExportFormat(".html", html_page.render),
    "markdown": ExportFormat(".md", markdown.render),
}
