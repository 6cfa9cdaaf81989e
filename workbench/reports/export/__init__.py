"""A trace in other formats. Each shows the trace as it is given: redact it first."""

from collections.abc import Callable
from typing import NamedTuple

from workbench.reports.export import markdown, page, perfetto
from workbench.trace.model import Trace


class Format(NamedTuple):
    suffix: str
    render: Callable[[Trace], str]


FORMATS = {
    "perfetto": Format(".json", perfetto.render),
    "html": Format(".html", page.render),
    "markdown": Format(".md", markdown.render),
}
