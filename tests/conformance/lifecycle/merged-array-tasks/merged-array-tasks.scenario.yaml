# Recorded on Slurm 26.11.0-0rc1.
title: squeue lists pending tasks on the line of their array, unless their name or partition differs
steps:
  - run: "sbatch -H -a 1-5 job.sh"
    stdout: Submitted batch job 1
  - run: "scontrol update JobId=1_2 TimeLimit=5"
    stdout: ''
  - run: "scontrol update JobId=1_3 JobName=other"
    stdout: ''
  - run: scontrol hold 1_4
    user: root
    stdout: ''
  - run: "squeue -h -S i -o '%i %j %r'"
    stdout: |-
      1_3 other JobHeldUser
      1_[1-2,4-5] job.sh JobHeldUser,JobHeldAdmin
