# Recorded on Slurm 23.11.11 with Lua 5.4.
title: A burst buffer script without the two test functions
slurm: "23.11"
steps:
  - log_count: {"Running as primary controller": 1, "missing required function": 0}
