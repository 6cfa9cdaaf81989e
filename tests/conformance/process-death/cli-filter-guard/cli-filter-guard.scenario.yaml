# Recorded on Slurm 26.11.0-0rc1, Lua 5.4.
title: A guard on _G aborts sbatch if a hook is missing
steps:
  - run: sbatch --wrap true
    exit: 134  # SIGABRT, as a shell reports it.
    stderr_has: ["PANIC: unprotected error in call to Lua API (", undeclared slurm_cli_post_submit)]
  - {run: scontrol ping, stdout_has: [is UP]}
