# Recorded on Slurm 26.11.0-0rc1 with slurmdbd.
title: Updates of a job are checked against the limits, unless an operator makes them
steps:
  - run: sacctmgr -i add qos strict MaxWall=30 MaxTRES=cpu=2 Flags=DenyOnLimit
    user: root
  - run: sacctmgr -i add qos lax MaxWall=30 MaxTRES=cpu=2
    user: root
  - run: sacctmgr -i add qos one MaxSubmit=1
    user: root
  - run: sacctmgr -i add qos other
    user: root
  - run: sacctmgr -i add account physics,chem,bio qos=normal,strict,lax,one
    user: root
  - run: sacctmgr -i add user alice account=physics,chem
    user: root
  - run: sacctmgr -i add user alice account=bio partition=other qos=other
    user: root
  - run: sacctmgr -i add user bob account=physics adminlevel=operator
    user: root
  - sleep: 1
  - run: sbatch -H -J long -t 60 job.sh
    stdout: "Submitted batch job 1"
  - run: scontrol update job 1 qos=strict
    stdout: ""
  - run: scontrol update job 1 qos=strict timelimit=40
    stdout: ""
  - run: scontrol update job 1 qos=LAX
    stdout: ""
  - run: sbatch -H -J wide -n 3 job.sh
    stdout: "Submitted batch job 2"
  - run: scontrol update job 2 qos=strict
    exit: 1
    stderr_has:
      - "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits) for job 2"
  - run: scontrol update job 2 qos=lax
    stdout: ""
  - run: sbatch -H -J small -q strict job.sh
    stdout: "Submitted batch job 3"
  - run: scontrol update job 3 numcpus=4
    stdout: ""
  - run: scontrol update job 3 numtasks=4
    stdout: ""
  - run: scontrol update job 3 timelimit=20
    stdout: ""
  - run: scontrol update job 3 timelimit=90
    user: bob
    stdout: ""
  - run: sbatch -H -J first -q one job.sh
    stdout: "Submitted batch job 4"
  - run: sbatch -H -J second job.sh
    stdout: "Submitted batch job 5"
  - run: scontrol update job 5 qos=one
    exit: 1
    stderr_has:
      - "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits) for job 5"
  - run: scontrol update job 4 comment=hello
    stdout: ""
  - run: scontrol update job 4 qos=
    stdout: ""
  - run: scontrol update job 5 qos=lax,normal
    stdout: ""
  - run: scontrol update job 5 account=bio
    exit: 1
    stderr_has:
      - "Invalid account or account/partition combination specified for job 5"
  - run: scontrol update job 5 account=bio partition=other
    stdout: ""
  - run: scontrol update job 5 partition=main
    exit: 1
    stderr_has:
      - "Invalid account or account/partition combination specified for job 5"
  - run: scontrol update job 4 partition=chemonly
    stdout: ""
  - run: scontrol update job 4 account=CHEM
    stdout: ""
  - run: squeue -h -S i -o "%i|%j|%a|%q|%P|%l|%C"
    user: root
    stdout: |
      1|long|physics|LAX|main|40:00|1
      2|wide|physics|lax|main|30:00|3
      3|small|physics|strict|main|1:30:00|4
      4|first|chem|normal|chemonly|UNLIMITED|1
      5|second|bio|lax,normal|other|30:00|1
  - run: sbatch -J exempt -q lax -n 3 -t 60 job.sh
    stdout: "Submitted batch job 6"
  - run: sbatch -J upper -q NORMAL job.sh
    stdout: "Submitted batch job 7"
  - run: sbatch -J either -q lax,normal -n 3 job.sh
    stdout: "Submitted batch job 8"
  - sleep: 5
  - run: squeue -h -S i -j 6,7,8 -o "%i|%q|%l|%T|%r"
    user: root
    stdout: |
      6|lax|1:00:00|PENDING|QOSMaxWallDurationPerJobLimit
      7|normal|UNLIMITED|RUNNING|None
      8|normal|30:00|RUNNING|None
  - run: scontrol update job 6 timelimit=50
    user: root
    stdout: ""
  - sleep: 35
  - run: squeue -h -S i -j 6 -o "%i|%q|%l|%T|%r"
    user: root
    stdout: "6|lax|50:00|PENDING|QOSMaxCpuPerJobLimit"
  - run: scontrol update job 6 numcpus=4
    user: root
    stdout: ""
  - sleep: 35
  - run: squeue -h -S i -j 6 -o "%i|%q|%l|%T|%r"
    user: root
    stdout: "6|lax|50:00|RUNNING|None"
  - run: scontrol update job 7 qos=normal
    stdout: ""
  - run: scontrol update job 7 qos=lax
    exit: 1
    stderr_has:
      - "Job is no longer pending execution for job 7"
  - run: scontrol update job 7 qos=other
    exit: 1
    stderr_has:
      - "Invalid qos specification for job 7"
  - run: scontrol update job 7 account=chem
    exit: 1
    stderr_has:
      - "Job is no longer pending execution for job 7"
  - run: scontrol update partition=main maxtime=100
    user: bob
    exit: 1
    stderr_has:
      - "slurm_update error: Invalid user id"
  - run: scontrol update nodename=n1 state=drain reason=x
    user: bob
    exit: 1
    stderr_has:
      - "slurm_update error: Invalid user id"
  - run: scancel 7
    user: bob
    stdout: ""
  - run: sacctmgr -i add account byoperator
    user: bob
  - run: sacctmgr -i delete user alice account=chem
    user: root
    exit: 1
    stderr_has:
      - "Error with request: Job(s) active, cancel job(s) before remove"
      - "JobID = 4          C = cluster    A = chem       U = alice     Q = normal"
  - run: sacctmgr -i modify user alice where account=chem set qos=normal
    user: root
  - run: sacctmgr -i modify account chem set qos+=other
    user: root
  - run: sacctmgr -i modify account physics set qos-=lax
    user: root
  - run: sacctmgr -nP show assoc user=alice format=account,qos
    user: root
    stdout: |
      bio|other
      chem|normal
      physics|normal,one,strict
  - run: sacctmgr -i add user carol account=chem
    user: root
  - run: sacctmgr -Qi delete user carol account=chem
    user: root
    stdout: |2
       Deleting user associations...
        C = cluster    A = chem       U = carol
       Deleting users (No Associations)...
        carol
  - run: sacctmgr -nP show user carol
    user: root
    stdout: ""
