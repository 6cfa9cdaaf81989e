# Recorded on Slurm 26.11.0-0rc1.
title: scancel --batch kills only the script of a running job
steps:
  - run: "sbatch wait.sh"
    stdout: Submitted batch job 1
  - run: "sbatch -H wait.sh"
    stdout: Submitted batch job 2
  - run: "salloc --no-shell"
    stdout: ''
    stderr_has: ['salloc: Granted job allocation 3']
  - run: "sbatch --wrap 'srun sleep 300'"
    stdout: Submitted batch job 4
  - run: "sbatch wait.sh"
    stdout: Submitted batch job 5
  - run: "sbatch wait.sh"
    stdout: Submitted batch job 6
  - until: {job: 6, state: RUNNING, within: 50}
  - sleep: 3
  - run: "scancel -b 1"
    stdout: ''
  - run: "scancel -b 2"
    stdout: ''
  - run: "scancel -b 3"
    exit: 217
    stdout: ''
    stderr_has: ['scancel: error: Kill job error on job id 3: Job script not specified']
  - run: "scancel -b -s USR1 3"
    exit: 217
    stdout: ''
    stderr_has: ['scancel: error: Kill job error on job id 3: Job script not specified']
  - run: "scancel 3.batch"
    exit: 1
    stdout: ''
    stderr_has: ['scancel: error: Invalid job id 3.batch']
  - run: "scancel -b 4"
    stdout: ''
  - run: "scancel -f 5"
    stdout: ''
  - run: "scontrol suspend 6"
    user: root
    stdout: ''
  - sleep: 3
  - run: "scancel -b 6"
    stdout: ''
  - sleep: 5
  - run: "squeue -h -r -t all -S i -o '%i %T %l %k %E'"
    stdout: |-
      1 FAILED 2:00:00 (null) (null)
      2 CANCELLED 2:00:00 (null) (null)
      3 RUNNING 2:00:00 (null) (null)
      4 FAILED 2:00:00 (null) (null)
      5 CANCELLED 2:00:00 (null) (null)
      6 CANCELLED 2:00:00 (null) (null)
  - run: "scancel 3"
    stdout: ''
  - sleep: 2
  - log_count:
      'lua: job 1 ended in state 32773 with status 9': 1
      'lua: job 2 ended in state 4 with status 0': 1
      'lua: job 4 ended in state 32773 with status 9': 1
      'lua: job 5 ended in state 32772 with status 0': 1
      'lua: job 6 ended in state 32772 with status 0': 1
      'lua: job 3 ended in state 32772 with status 0': 1
