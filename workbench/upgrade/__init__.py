"""Finds what changes for a project's scripts when Slurm or Lua is upgraded."""
