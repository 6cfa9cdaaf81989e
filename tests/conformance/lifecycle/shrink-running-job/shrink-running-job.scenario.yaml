# Recorded on Slurm 26.11.0-0rc1.
title: A running job can be made smaller, but not larger
steps:
  - run: "sbatch -N3 job.sh"
    stdout: Submitted batch job 1
  - until: {job: 1, state: RUNNING, within: 30}
  - sleep: 2
  - run: "scontrol update JobId=1 NumNodes=2"
    stdout: ''
  - run: "scontrol update JobId=1 NumNodes=3"
    exit: 1
    stdout: ''
    stderr_has: [Requested operation not supported on this system for job 1]
  - run: "scontrol update JobId=1 NodeList=n2"
    exit: 1
    stdout: ''
    stderr_has: [Invalid node name specified for job 1]
  - run: "squeue -h -o '%T %N %D %C'"
    stdout: RUNNING n[1-2] 2 2
  - run: "scontrol update JobId=1 NodeList=n1"
    stdout: ''
  - run: "scontrol update JobId=1 MinMemoryNode=50"
    exit: 1
    stdout: ''
    stderr_has: [Requested operation requires extern step for job 1]
  - sleep: 2
  - run: "squeue -h -o '%T %N %D %C'"
    stdout: RUNNING n1 1 1
  - run: "sinfo -h -N -o '%N %T'"
    stdout: |-
      n1 mixed
      n2 idle
      n3 idle
  - run: "scancel 1"
    stdout: ''
  - sleep: 2
  - log_count:
      'lua: T record 1 state=8193 exit=0 het=0+0 set=nil nodes=n[1-3];': 1
      'lua: T record 1 state=8193 exit=0 het=0+0 set=nil nodes=n[1-2];': 1
      'lua: T record 1 state=32772 exit=0 het=0+0 set=nil nodes=n1;': 1
