"""Runs Slurm's Lua scripts in sandboxed states. This package knows nothing about jobs or plugin kinds."""
