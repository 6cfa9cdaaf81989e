# Recorded on Slurm 26.11.0-0rc1.
title: srun runs one step across the components of a heterogeneous job, and all of them get its exit code
steps:
  - run: "srun -Q -w n1 true : -w n2 -n2 false"
    exit: 1
    stdout: ''
    stderr_has: ['srun: error: n2: tasks 0-1: Exited with exit code 1']
  - sleep: 3
  - run: "squeue -h -t all -S i -o '%i %j %T'"
    stdout: |-
      1+0 true FAILED
      1+1 true FAILED
  - log_count:
      'lua: T record 1 state=32773 exit=256 het=1+0 set=1-2 nodes=n1;': 1
      'lua: T record 2 state=32773 exit=256 het=1+1 set=1-2 nodes=n2;': 1
