"""Lua states as Slurm hosts them: loading, the slurm table, calls and stepping."""
