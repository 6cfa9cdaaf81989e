# Recorded on Slurm 26.11.0-0rc1.
title: The components of a heterogeneous job start together, and are suspended and requeued together
steps:
  - run: "sbatch -w n1 : -w n2 : -w n3 job.sh"
    stdout: Submitted batch job 1
  - until: {job: 3, state: RUNNING, within: 50}
  - sleep: 2
  - run: "squeue -h -t all -S i -o '%A %i %T %N'"
    stdout: |-
      1 1+0 RUNNING n1
      2 1+1 RUNNING n2
      3 1+2 RUNNING n3
  - run: "squeue -h -s -o %i"
    stdout: 1.batch
  - run: "srun --jobid=1 --het-group=0,1 true"
    stdout: ''
  - run: "srun --jobid=1 --het-group=3 true"
    exit: 1
    stdout: ''
    stderr_has:
      - 'srun: error: Requested het-group offset exceeds highest hetjob index (3 > 2)'
  - run: scontrol suspend 2
    user: root
    exit: 1
    stdout: ''
    stderr_has:
      - Operation not permitted on individual component of heterogeneous job for job 2
  - run: "scancel 1+2"
    stdout: ''
  - sleep: 3
  - run: "squeue -h -t all -S i -o '%A %i %T %N'"
    stdout: |-
      1 1+0 RUNNING n1
      2 1+1 RUNNING n2
      3 1+2 CANCELLED n3
  - run: scontrol update NodeName=n2 State=DOWN Reason=test
    user: root
    stdout: ''
  - sleep: 4
  - run: "squeue -h -t all -S i -o '%A %i %T %N'"
    stdout: |-
      1 1+0 PENDING
      2 1+1 PENDING
      3 1+2 CANCELLED n3
  - log_count:
      'lua: T record 3 state=32772 exit=0 het=1+2 set=1-3 nodes=n3;': 1
      'lua: T record 1 state=7 exit=1 het=1+0 set=1-3 nodes=n1;': 1
      'lua: T record 2 state=7 exit=1 het=1+1 set=1-3 nodes=n2;': 1
