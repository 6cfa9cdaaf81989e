"""Adapts a page of the manual to Qt's Markdown reader and to a small window."""

import re

_TABLE_OF_HOOKS = re.compile(r"^\| Hook \| When \|.*\n(?:\|.*\n)+", re.MULTILINE)


def readable_markdown(text: str) -> str:
    """Remove comments, and turn the table of hooks, which is too wide, into a section for each hook."""
    text = text.replace(
        "```\n\n|", "```\n\n&nbsp;\n\n|"
    )  # Qt misplaces the first cell of a table after code.
    return _TABLE_OF_HOOKS.sub(_as_sections, re.sub(r"<!--.*?-->", "", text, flags=re.DOTALL))


def _as_sections(table: re.Match[str]) -> str:
    header, _, *rows = (
        [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        for line in table[0].splitlines()
    )
    lines = []
    for name, when, *cells in rows:
        details = (f"- **{title}:** {cell}" for title, cell in zip(header[2:], cells, strict=True) if cell)
        lines += [f"### {name.strip('`')}", "", when, "", *details, ""]
    return "\n".join(lines)
