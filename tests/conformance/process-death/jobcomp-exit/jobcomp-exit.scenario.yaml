# Recorded on Slurm 26.11.0-0rc1, Lua 5.4.
title: os.exit in slurm_jobcomp_log_record ends slurmctld
steps:
  - run: sbatch --wrap true
  - sleep: 8
  - {run: scontrol ping, exit: 1, stdout_has: [is DOWN]}
