# Recorded on Slurm 26.11.0-0rc1.
title: The components of a pending heterogeneous job are listed, updated and cancelled
steps:
  - run: "sbatch -H -t 10 -N2 -J both : -n3 -c2 job.sh"
    stdout: Submitted batch job 1
  - run: "squeue -h -S i -O jobarrayid:6,hetjobid:3,hetjoboffset:3,hetjobidset:5,name:6,numcpus:3,timelimit"
    stdout: |-
      1+0   1  0  1-2  both  2  10:00
      1+1   1  1  1-2  both  6  10:00
  - run: "scontrol update JobId=1+1 TimeLimit=5"
    stdout: ''
  - run: "scontrol update JobId=1 Comment=all"
    stdout: ''
  - run: "scontrol update JobId=1 TimeLimit=+5"
    exit: 1
    stdout: ''
    stderr_has:
      - 'scontrol: error: TimeLimit increment/decrement not supported for job arrays'
  - run: "squeue -h -j 1 -S i -o '%i %l %k %r'"
    stdout: |-
      1+0 10:00 all JobHeldUser
      1+1 5:00 all JobHeldUser
  - run: "squeue -h -j 2 -o %i"
    stdout: 1+1
  - run: "squeue -h -j 1+1 -o %i"
    stdout: |-
      1+1
      1+0
  - run: "scancel 1+1"
    exit: 60
    stdout: ''
    stderr_has:
      - 'scancel: error: Kill job error on job id 1+1: Operation not permitted on individual component of heterogeneous job'
  - run: "scancel 2"
    exit: 60
    stdout: ''
    stderr_has:
      - 'scancel: error: Kill job error on job id 2: Operation not permitted on individual component of heterogeneous job'
  - run: "scontrol requeue 2"
    exit: 1
    stdout: ''
    stderr_has: [Job not heterogeneous job leader for job 2]
  - run: "scancel 1"
    stdout: ''
  - run: "sbatch -H -N1 : -L seat job.sh"
    exit: 1
    stdout: ''
    stderr_has:
      - 'sbatch: error: 1: license request allowed only on leader job'
      - 'sbatch: error: Batch job submission failed: Invalid license specification'
  - run: "sbatch -N1 : --mem=9000 job.sh"
    exit: 1
    stdout: ''
    stderr_has:
      - 'sbatch: error: Memory specification can not be satisfied'
      - 'sbatch: error: Batch job submission failed: Requested node configuration is not available'
  - run: "sbatch --test-only -w n1 : -w n2 job.sh"
    stdout: ''
    stderr_has: ['sbatch: Job 4 to start at', 'using 2 processors on n[1-2]']
  - run: "squeue -h -t all -S i -o '%A %i %T %N'"
    stdout: |-
      1 1+0 CANCELLED
      2 1+1 CANCELLED
      3 3 FAILED
  - log_count:
      'lua: T record 1 state=4 exit=0 het=1+0 set=1-2 nodes=nil;': 1
      'lua: T record 2 state=4 exit=0 het=1+1 set=1-2 nodes=nil;': 1
      'lua: T record 3 state=5 exit=1 het=0+0 set=nil nodes=nil;': 1
