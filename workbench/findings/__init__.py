"""Rules over events or over source that name a mistake: its line, what Slurm makes of it, and the fix."""

from workbench.findings.analyser import Analyser
from workbench.findings.linter import lint

__all__ = ["Analyser", "lint"]
