# Recorded on Slurm 26.11.0-0rc1.
title: The forms of scontrol update for jobs and arrays, and its errors
steps:
  - run: "sbatch -H -t 30 -J first job.sh"
    stdout: Submitted batch job 1
  - run: "sbatch -H -a 1-4 job.sh"
    stdout: Submitted batch job 2
  - run: "scontrol update jobid 1 comment hello Nice"
    stdout: ''
  - run: "scontrol update JobName=first TimeLimit=20"
    stdout: ''
  - run: "scontrol update JobName=nosuch TimeLimit=20"
    exit: 1
    stdout: ''
    stderr_has: ["scontrol: error: No jobs with name 'nosuch'"]
  - run: "scontrol update JobId=1 TimeLimit-=25"
    exit: 1
    stdout: ''
    stderr_has:
      - 'scontrol: error: TimeLimit decrement larger than current time limit (25 > 20)'
  - run: "scontrol update TimeLimit+=5 JobId=1"
    exit: 1
    stdout: ''
    stderr_has: ['scontrol: error: JobId must precede TimeLimit increment or decrement']
  - run: "scontrol update JobId=1 Comment+=x"
    exit: 1
    stdout: ''
    stderr_has: ['scontrol: error: Option Comment+=x does not accept [+|-]= syntax']
  - run: "scontrol update JobId=1 NumCPUs=x"
    exit: 1
    stdout: ''
    stderr_has:
      - 'scontrol: error: Invalid numeric value "x" for NumCPUs.'
      - 'scontrol: error: Invalid NumCPUs value: x'
  - run: "scontrol update JobId=1 NumNodes=3-2"
    stdout: ''
    stderr_has:
      - 'scontrol: error: Maximum node count 2 is less than minimum node count 3'
  - run: "scontrol update JobId=1 MailType=sometimes"
    exit: 1
    stdout: ''
    stderr_has: ['Invalid MailType: sometimes']
  - run: "scontrol update JobId=1 BurstBuffer=x"
    exit: 1
    stdout: ''
    stderr_has: [Requested operation not supported on this system for job 1]
  - run: "scontrol update JobId=1 Comment"
    exit: 1
    stdout: ''
    stderr_has: ['Invalid input: Comment', Request aborted]
  - run: "scontrol update JobId=1 StartTime=soon"
    exit: 1
    stdout: ''
    stderr_has: ['Invalid time specification (pos=0): soon', No changes specified]
  - run: "scontrol update JobId=1 Comment=kept OverSubscribe=yes JobName=lost"
    exit: 1
    stdout: ''
    stderr_has: [Access/permission denied for job 1]
  - run: "squeue -h -j 1 -o '%j %k %l %y'"
    stdout: first kept 20:00 100
  - run: "scontrol update JobId=2 ArrayTaskThrottle=2"
    stdout: ''
  - run: "scontrol update JobId=2_2 TimeLimit=5"
    stdout: ''
  - run: "scontrol update JobId=2_3 ArrayTaskThrottle=1"
    exit: 1
    stdout: ''
    stderr_has:
      - '2_[3]: Requested operation not supported on this system (Update of ArrayTaskThrottle is only allowed on ArrayJobId)'
  - run: "scontrol update JobId=2 NumNodes=2"
    exit: 1
    stdout: ''
    stderr_has: ['scontrol: error: Job resizing not supported for job arrays']
  - run: "scontrol update JobId=2_[4-5] Comment=x"
    exit: 1
    stdout: ''
    stderr_has: ['2_[5]: Invalid job id specified']
  - run: "scontrol update JobId=[1-2] Priority=5"
    exit: 1
    stdout: ''
    stderr_has:
      - Job is in held state, pending scheduler release for job 1
      - '2_[1-4]: Job is in held state, pending scheduler release'
  - run: "scancel 2_2"
    stdout: ''
  - run: "scontrol hold 2"
    exit: 1
    stdout: ''
    stderr_has: ['2_[1,3-4]: No error', '2_[2]: Job has already finished']
  - run: "squeue -h -r -t all -S i -o '%i %T %l %k'"
    stdout: |-
      1 PENDING 20:00 kept
      2_2 CANCELLED 5:00 (null)
      2_3 PENDING UNLIMITED (null)
      2_4 PENDING UNLIMITED x
      2_1 PENDING UNLIMITED (null)
