"""The panel that lists what an upgrade of Slurm or Lua changes."""
