# Recorded on Slurm 26.11.0-0rc1 with slurmdbd.
title: sacct lists the components of a heterogeneous job that has started
steps:
  - run: "sbatch -n1 : -n2 job.sh"
    stdout: Submitted batch job 1
  - until: {job: 1, state: RUNNING, within: 35}
  - sleep: 7
  - run: sacct -nXP -j 1 -o jobid,jobidraw,state
    stdout: |-
      1+0|1|RUNNING
      1+1|2|RUNNING
  - run: sacct -nP -j 1+0 -o jobid,jobidraw
    stdout: |-
      1+0|1
      1+0.batch|1.batch
  - run: scancel 1
    stdout: ''
