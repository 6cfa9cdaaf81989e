# Recorded on Slurm 26.11.0-0rc1, Lua 5.4.
title: In a child process, the exit status is the result of the hook
steps:
  - run: sbatch job.sh
  - until: {job: 1, state: COMPLETED, within: 70}
  - run: sbatch job.sh
  - until: {job: 2, state: PENDING, reason: BurstBufferOperation, within: 70}
  - log_has: ["slurm_bb_data_in exit status 3:0"]
  - {run: scontrol ping, stdout_has: [is UP]}
