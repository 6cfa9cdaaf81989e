import re
from pathlib import Path

from workbench.util.problems import RuleId

MANUAL = Path(__file__).parents[2] / "docs"


def test_the_manual_lists_exactly_the_rules_that_exist():
    pages = "\n".join(page.read_text("utf-8") for page in MANUAL.rglob("findings.md"))
    tables = re.findall(r"^\| rule \|.*\n((?:\|.*\n)+)", pages, re.MULTILINE | re.IGNORECASE)
    listed = re.findall(r"^\| `([a-z-]+)` \|", "".join(tables), re.MULTILINE)
    assert sorted(listed) == sorted(RuleId)
