# Recorded on Slurm 26.11.0-0rc1.
title: A signal ends a batch script that is waiting for srun
steps:
  - run: "sbatch --wrap 'srun sleep 600'"
    stdout: Submitted batch job 1
  - until: {job: 1, state: RUNNING, within: 20}
  - sleep: 3
  - run: "scancel --batch --signal=USR1 1"
    stdout: ''
  - until: {job: 1, state: FAILED, within: 50}
  - run: "squeue -h -t all -o '%T %r'"
    stdout: FAILED RaisedSignal:10(User defined signal 1)
