"""`python -m tests.authoring.refresh_docs` rewrites the generated tables of the manual."""

from pathlib import Path

from workbench.authoring.manual_tables import refresh_tables
from workbench.plugins import KINDS

DOCS = Path(__file__).parents[2] / "docs"


def stale_pages():
    """Return the pages whose generated tables are out of date, each with its correct text."""
    pages = {page: page.read_text("utf-8") for page in sorted(DOCS.rglob("*.md"))}
    fresh = {page: refresh_tables(text, [kind.declaration for kind in KINDS]) for page, text in pages.items()}
    return {page: text for page, text in fresh.items() if text != pages[page]}


if __name__ == "__main__":
    for page, text in stale_pages().items():
        page.write_text(text, "utf-8")
        print("Refreshed", page.name)
