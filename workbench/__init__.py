"""Slurm Lua Workbench: Slurm's Lua plugin scripts, run unchanged in a simulated cluster."""

__version__ = "1.1.0"
