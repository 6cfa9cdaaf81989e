# Recorded on Slurm 26.11.0-0rc1, Lua 5.4.
title: os.exit in slurm_bb_job_process ends slurmctld
steps:
  - {run: sbatch job.sh, exit: 1}
  - {run: scontrol ping, exit: 1, stdout_has: [is DOWN]}
