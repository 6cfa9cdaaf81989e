# Recorded on Slurm 26.11.0-0rc1.
title: A pending job ends when it can no longer finish before its deadline
steps:
  - run: "sbatch -H -t 60 job.sh"
    stdout: Submitted batch job 1
  - run: scontrol update JobId=1 Deadline=now+30minutes
    user: root
    stdout: ''
  - until: {job: 1, state: DEADLINE, within: 70}
  - run: "squeue -h -t all -o '%T %r'"
    stdout: DEADLINE DeadLine
