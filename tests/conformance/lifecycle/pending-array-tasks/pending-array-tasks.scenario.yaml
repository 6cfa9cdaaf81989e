# Recorded on Slurm 26.11.0-0rc1.
title: Cancelling, requeuing and updating some tasks of a pending array
steps:
  - run: "sbatch -H -a 1-7%3 job.sh"
    stdout: Submitted batch job 1
  - run: "sbatch -d afterok:1 job.sh"
    stdout: Submitted batch job 2
  - run: "sbatch -d afternotok:1 job.sh"
    stdout: Submitted batch job 3
  - run: "sbatch -d afterok:1_5 job.sh"
    stdout: Submitted batch job 4
  - run: "sbatch -d afterany:1_6 job.sh"
    stdout: Submitted batch job 5
  - run: "scancel 1_[5-6]"
    stdout: ''
  - run: "scancel 1_4"
    user: bob
    exit: 210
    stdout: ''
    stderr_has: ['scancel: error: Kill job error on job id 1_4: Access/permission denied']
  - run: "scontrol requeue 1_3"
    exit: 1
    stdout: ''
    stderr_has: ['1_[1-4,7]: Job is pending execution']
  - run: "scontrol suspend 1_3"
    user: root
    exit: 1
    stdout: ''
    stderr_has: ['1_[1-4,7]: Job is pending execution']
  - run: "scontrol update job 1_9 comment=x"
    exit: 1
    stdout: ''
    stderr_has: ['1_[9]: Invalid job id specified']
  - run: "scontrol hold 77_1"
    exit: 1
    stdout: ''
    stderr_has: ['77_[1]: Invalid job id specified']
  - run: "scontrol requeue 77_1"
    exit: 1
    stdout: ''
    stderr_has: ['77_[1]: Invalid job id specified']
  - run: "scontrol update job 1_7 comment=x"
    user: bob
    exit: 1
    stdout: ''
    stderr_has: ['1_[7]: Invalid user id']
  - run: "scontrol update job 1_2 comment=two"
    stdout: ''
  - run: "squeue -h -j 1 -o '%i %T'"
    stdout: 1_[1-4,7] PENDING
  - run: "sbatch -H -d afterok:1_5 job.sh"
    exit: 1
    stdout: ''
    stderr_has: ['sbatch: error: Batch job submission failed: Job dependency problem']
  - run: "sbatch -H job.sh"
    stdout: Submitted batch job 9
  - run: "squeue -h -S A"
    exit: 1
    stdout: ''
    stderr_has: ['squeue: error: Invalid sort specification: A']
  - run: "squeue -h -j 1 -S b,n,cluster -o %i"
    stdout: 1_[1-4,7]
    stderr_has: ['squeue: Invalid sort specification: b']
  - run: "scontrol release 1"
    stdout: ''
  - until: {job: 1, state: COMPLETED, within: 50}
  - until: {job: 3, state: COMPLETED, within: 50}
  - sleep: 5
  - run: "squeue -h -r -t all -S i -o '%i %T %l %k %E'"
    stdout: |-
      1_1 COMPLETED 2:00:00 (null) (null)
      1_2 COMPLETED 2:00:00 two (null)
      1_3 COMPLETED 2:00:00 (null) (null)
      1_4 COMPLETED 2:00:00 (null) (null)
      1_7 COMPLETED 2:00:00 (null) (null)
      2 PENDING 2:00:00 (null) afterok:1_*(failed)
      3 COMPLETED 2:00:00 (null) (null)
      4 COMPLETED 2:00:00 (null) (null)
      5 COMPLETED 2:00:00 (null) (null)
      9 PENDING 2:00:00 (null) (null)
  - log_count:
      'lua: job 5 ended in state 32771 with status 0': 1
      'lua: job 10 ended in state 32771 with status 0': 1
      'lua: job 6 ended in state 32771 with status 0': 1
      'lua: job 7 ended in state 32771 with status 0': 1
      'lua: job 4 ended in state 32771 with status 0': 1
      'lua: job 11 ended in state 32771 with status 0': 1
      'lua: job 1 ended in state 32771 with status 0': 1
      'lua: job 3 ended in state 32771 with status 0': 1
