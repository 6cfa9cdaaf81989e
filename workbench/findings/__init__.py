"""Finds mistakes in a script from a run's events and from its source code, and suggests fixes."""

from workbench.findings.analyser import Analyser
from workbench.findings.linter import lint

__all__ = ["Analyser", "lint"]
