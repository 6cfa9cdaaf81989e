# Recorded on Slurm 26.11.0-0rc1.
title: A job is purged after MinJobAge, and can then no longer be an afterok dependency
steps:
  - run: "sbatch -H job.sh"
    stdout: Submitted batch job 1
  - run: "scancel 1"
    stdout: ''
  - run: "squeue -h -t all -o '%i %T'"
    stdout: 1 CANCELLED
  - sleep: 25
  - run: "squeue -h -t all -o '%i %T'"
    stdout: ''
  - run: "scontrol show job 1"
    exit: 1
    stdout: ''
    stderr_has: ['slurm_load_jobs error: Invalid job id specified']
  - run: "sbatch -d afterok:1 job.sh"
    exit: 1
    stdout: ''
    stderr_has: ['sbatch: error: Batch job submission failed: Job dependency problem']
  - run: "sbatch -H -d afterany:1 job.sh"
    stdout: Submitted batch job 3
  - run: "squeue -h -o '%i %E'"
    stdout: 3 afterany:1(unfulfilled)
