# Recorded on Slurm 26.11.0-0rc1, Lua 5.4.
title: A guard on _G is harmless until an edit removes a required hook
steps:
  - run: sbatch --wrap true
  - sleep: 2
  - copy: {from: edited.lua, to: job_submit.lua}
  - {run: sbatch --wrap true, exit: 1}
  - {run: scontrol ping, exit: 1, stdout_has: [is DOWN]}
  - log_lacks: [using previous script]
