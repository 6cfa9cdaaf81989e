"""The terminal-only distribution stays consistent with the full one."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
FULL, TERMINAL = (
    tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    for folder in (ROOT, ROOT / "packaging/terminal")
)
WINDOW_PACKAGES = ("numpy", "PySide6-Essentials", "qasync", "QtAwesome")


def test_the_terminal_distribution_omits_only_the_dependencies_of_the_window():
    expected = [line for line in FULL["dependencies"] if not line.startswith(WINDOW_PACKAGES)]
    assert TERMINAL["dependencies"] == expected
    for key in ("requires-python", "scripts"):
        assert TERMINAL[key] == FULL[key]


def test_every_dependency_has_a_lowest_version_that_ci_can_install():
    assert [line for line in FULL["dependencies"] if not re.match(r"[\w.-]+[>=]=\d", line)] == []
