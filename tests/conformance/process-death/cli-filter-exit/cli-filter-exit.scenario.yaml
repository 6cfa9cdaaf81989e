# Recorded on Slurm 26.11.0-0rc1, Lua 5.4.
title: os.exit at the top level ends sbatch with that status
steps:
  - {run: sbatch --wrap true, exit: 7}
  - {run: scontrol ping, stdout_has: [is UP]}
