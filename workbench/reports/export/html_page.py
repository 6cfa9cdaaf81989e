"""Exports a trace as one self-contained web page. The scripts in resources/report draw the embedded data.

The data is split into blocks, and the page decodes a block only when it needs it.
"""

import base64
import gzip
import hashlib
import json
from string import Template

from workbench.reports.export.html_data import Block, PageData
from workbench.reports.palette import DARK, LIGHT, Colors
from workbench.trace.model import Trace
from workbench.util.bundled import RESOURCES

MAX_PAGE_BYTES = 10_000_000
# A page with less data than this is not compressed, so that its text can be searched before it is shared.
MAX_UNCOMPRESSED_BYTES = 2_000_000
_SCRIPTS = ("data.js", "row_list.js", "timeline.js", "page.js")


def render(trace: Trace) -> str:
    script = '"use strict";\n' + "".join(map(_resource, _SCRIPTS))
    parts = {
        "style": f":root {{ {_variables(LIGHT)} }}\n"
        f"@media (prefers-color-scheme: dark) {{ :root {{ {_variables(DARK)} }} }}\n{_resource('page.css')}",
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    page = Template(_resource("page.html"))
    room = MAX_PAGE_BYTES - len(page.substitute(parts, data="").encode())
    return page.substitute(parts, data="".join(_elements(PageData(trace).blocks(), room)))


def _resource(name: str) -> str:
    return (RESOURCES / "report" / name).read_text("utf-8")


def _variables(colors: Colors) -> str:
    """Return the window's colours as CSS variables, such as `--error-tint`, `--teal` and `--teal-fill`."""
    roles = {role: value for role, value in colors._asdict().items() if isinstance(value, str)}
    for name, hue in colors.hues.items():
        roles |= {name: hue.stroke, f"{name}-fill": hue.fill}
    return " ".join(f"--{role.replace('_', '-')}: {value};" for role, value in roles.items())


def _elements(blocks: list[Block], room: int) -> list[str]:
    """Return an HTML element for each block that fits. The page reports the blocks that are missing."""
    texts = [json.dumps(block.content, separators=(",", ":")) for block in blocks]
    compress = sum(map(len, texts)) > MAX_UNCOMPRESSED_BYTES
    elements = []
    for block, text in sorted(zip(blocks, texts, strict=True), key=lambda pair: pair[0].priority):
        element = _element(block.name, text, compress)
        if block.is_required or len(element) <= room:
            elements.append(element)
            room -= len(element)
    return elements


def _element(name: str, text: str, compress: bool) -> str:
    """Neither encoding contains "<", so a script's text cannot end the element or start another."""
    if compress:
        kind, content = "gzip", base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
    else:
        kind, content = "json", text.replace("<", "\\u003c").replace(">", "\\u003e")
    return f'<script id="data-{name}" type="application/{kind}">{content}</script>\n'
