# Recorded on Slurm 26.11.0-0rc1, Lua 5.4.
title: A guard on _G aborts slurmctld at its start if the hook is missing
steps:
  - {run: scontrol ping, exit: 1, stdout_has: [is DOWN]}
  - log_lacks: [missing required function, Running as primary controller]
