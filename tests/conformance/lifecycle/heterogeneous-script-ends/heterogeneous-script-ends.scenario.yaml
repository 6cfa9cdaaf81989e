# Recorded on Slurm 26.11.0-0rc1.
title: All components end with the batch script, whose steps can use any of them
steps:
  - run: "sbatch steps.sh"
    stdout: Submitted batch job 1
  - until: {job: 2, state: FAILED, within: 55}
  - sleep: 2
  - run: "squeue -h -t all -S i -o '%A %i %T %N'"
    stdout: |-
      1 1+0 FAILED n1
      2 1+1 FAILED n[2-3]
  - log_count:
      'lua: T record 1 state=32773 exit=768 het=1+0 set=1-2 nodes=n1;': 1
      'lua: T record 2 state=32773 exit=768 het=1+1 set=1-2 nodes=n[2-3];': 1
