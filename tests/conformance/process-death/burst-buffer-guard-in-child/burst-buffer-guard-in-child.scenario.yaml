# Recorded on Slurm 26.11.0-0rc1, Lua 5.4.
title: A panic in a child process fails the hook, and slurmctld keeps running
steps:
  - run: sbatch job.sh
  - sleep: 8
  - {run: scontrol show job 1, stdout_has: [JobState=PENDING]}
  - log_has: ["slurm_bb_setup exit status 0:6", "failed, status=-1, response=PANIC: unprotected error in call to Lua API"]
  - {run: scontrol ping, stdout_has: [is UP]}
