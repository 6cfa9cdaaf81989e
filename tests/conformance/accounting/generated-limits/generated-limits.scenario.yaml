# Recorded on Slurm 26.11.0-0rc1 with slurmdbd.
title: Generated combinations of QOS, partition and association limits
steps:
  - run: sacctmgr -i add qos a0 MaxTRESMinsPerJob=cpu=60
    user: root
  - run: sacctmgr -i add qos b0
    user: root
  - run: sacctmgr -i add qos p0 GrpTRES=billing=3
    user: root
  - run: sacctmgr -i add account top0 qos=a0,b0 defaultqos=a0 GrpTRES=cpu=6
    user: root
  - run: sacctmgr -i add account sub0 parent=top0 MaxWall=90
    user: root
  - run: sacctmgr -i add user alice account=sub0
    user: root
  - run: sacctmgr -i add user bob account=sub0
    user: root
  - run: scontrol update partition=main qos=normal
    user: root
    stdout: ""
  - run: scontrol update partition=short AllowAccounts=top0
    user: root
    stdout: ""
  - sleep: 1
  - run: sbatch -Q -A sub0 -J j0-0 -t 100 -N 2 -c 2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub0 -J j0-1 -q b0 -p short,main -t 60 -N 2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub0 -J j0-2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub0 -J j0-3 --mem-per-cpu=300 job.sh
    stdout: ""
  - run: sbatch -Q -A sub0 -J j0-4 -t 10 -n 3 -N 1 --mem=700 job.sh
    stdout: ""
  - run: sbatch -Q -A sub0 -J j0-5 -t 60 job.sh
    stdout: ""
  - run: sbatch -Q -A sub0 -J j0-6 -q b0 -p short,main -t 30 --mem=700 -a 1-2 -H job.sh
    stdout: ""
  - run: sbatch -Q -A sub0 -J j0-7 -p timed -t 100 job.sh
    stdout: ""
  - sleep: 5
  - run: squeue -h -t PD,R -S i -o "%j|%q|%P|%l|%T|%r"
    user: root
    stdout: |
      j0-0|a0|main|1:40:00|PENDING|AssocMaxWallDurationPerJobLimit
      j0-1|b0|main|1:00:00|RUNNING|None
      j0-2|a0|main|1:30:00|PENDING|QOSMaxCpuMinutesPerJobLimit
      j0-3|a0|main|1:30:00|PENDING|QOSMaxCpuMinutesPerJobLimit
      j0-4|a0|main|10:00|RUNNING|None
      j0-5|a0|main|1:00:00|RUNNING|None
      j0-6|b0|short,main|30:00|PENDING|JobHeldUser
      j0-7|a0|timed|1:40:00|PENDING|AssocMaxWallDurationPerJobLimit
  - run: scancel -u alice
    user: root
    stdout: ""
  - run: scancel -u bob
    user: root
    stdout: ""
  - sleep: 2
  - run: sacctmgr -i add qos a1 GrpSubmitJobs=4
    user: root
  - run: sacctmgr -i add qos b1 MaxSubmitJobs=3 Flags=DenyOnLimit
    user: root
  - run: sacctmgr -i add qos p1 Flags=PartitionTimeLimit
    user: root
  - run: sacctmgr -i add account top1 qos=a1,b1 defaultqos=a1 MaxJobs=2
    user: root
  - run: sacctmgr -i add account sub1 parent=top1 MaxTRESMinsPerJob=cpu=120
    user: root
  - run: sacctmgr -i add user alice account=sub1 MaxWall=90 MaxTRESMinsPerJob=cpu=60
    user: root
  - run: sacctmgr -i add user bob account=sub1
    user: root
  - run: scontrol update partition=main qos=p1
    user: root
    stdout: ""
  - run: scontrol update partition=short AllowAccounts=sub1
    user: root
    stdout: ""
  - sleep: 1
  - run: sbatch -Q -A sub1 -J j1-0 -p timed -t 60 --mem=700 -L tool:1 job.sh
    stdout: ""
  - run: sbatch -Q -A sub1 -J j1-1 -p short -c 5 --mem=700 job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub1 -J j1-2 -q b1 -t 30 -n 3 -N 1 job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub1 -J j1-3 -q b1 -p short,main -t 60 -n 2 job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: AssocMaxCpuMinutesPerJobLimit"
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - run: sbatch -Q -A sub1 -J j1-4 -t 100 -N 2 -c 2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub1 -J j1-5 -N 2 -c 2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub1 -J j1-6 job.sh
    user: bob
    exit: 1
    stderr_has:
      - "sbatch: error: QOSGrpSubmitJobsLimit"
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - run: sbatch -Q -A sub1 -J j1-7 -p short -t 30 -a 1-2 -H job.sh
    user: bob
    exit: 1
    stderr_has:
      - "sbatch: error: QOSGrpSubmitJobsLimit"
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - sleep: 5
  - run: squeue -h -t PD,R -S i -o "%j|%q|%P|%l|%T|%r"
    user: root
    stdout: |
      j1-0|a1|timed|1:00:00|RUNNING|None
      j1-1|a1|short|50:00|PENDING|AssocMaxCpuMinutesPerJobLimit
      j1-2|b1|main|30:00|RUNNING|None
      j1-4|a1|main|1:40:00|PENDING|AssocMaxWallDurationPerJobLimit
      j1-5|a1|main|1:30:00|PENDING|AssocMaxCpuMinutesPerJobLimit
  - run: scancel -u alice
    user: root
    stdout: ""
  - run: scancel -u bob
    user: root
    stdout: ""
  - sleep: 2
  - run: sacctmgr -i add qos a2 MaxSubmitJobs=3 Flags=DenyOnLimit,OverPartQOS
    user: root
  - run: sacctmgr -i add qos b2
    user: root
  - run: sacctmgr -i add qos p2 MaxJobsPerAccount=2 Flags=PartitionTimeLimit
    user: root
  - run: sacctmgr -i add account top2 qos=a2,b2 defaultqos=a2 GrpTRES=cpu=4
    user: root
  - run: sacctmgr -i add account sub2 parent=top2
    user: root
  - run: sacctmgr -i add user alice account=sub2 GrpTRES=mem=500
    user: root
  - run: sacctmgr -i add user bob account=top2
    user: root
  - run: scontrol update partition=main qos=normal
    user: root
    stdout: ""
  - run: scontrol update partition=short AllowQos=a2
    user: root
    stdout: ""
  - sleep: 1
  - run: sbatch -Q -A sub2 -J j2-0 -t 60 -N 2 -c 2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub2 -J j2-1 -t 10 -n 2 -L tool:3 job.sh
    stdout: ""
  - run: sbatch -Q -A sub2 -J j2-2 -q b2 -n 3 -N 1 job.sh
    stdout: ""
  - run: sbatch -Q -A sub2 -J j2-3 -p short -N 2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub2 -J j2-4 -t 100 job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: QOSMaxSubmitJobPerUserLimit"
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - run: sbatch -Q -A sub2 -J j2-5 -q b2 -t 100 -n 3 -N 1 job.sh
    stdout: ""
  - run: sbatch -Q -A top2 -J j2-6 -p timed job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub2 -J j2-7 -N 2 -c 2 job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: QOSMaxSubmitJobPerUserLimit"
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - sleep: 5
  - run: squeue -h -t PD,R -S i -o "%j|%q|%P|%l|%T|%r"
    user: root
    stdout: |
      j2-0|a2|main|1:00:00|RUNNING|None
      j2-1|a2|main|10:00|PENDING|AssocGrpMemLimit
      j2-2|b2|main|UNLIMITED|PENDING|AssocGrpMemLimit
      j2-3|a2|short|50:00|PENDING|PartitionConfig
      j2-5|b2|main|1:40:00|PENDING|AssocGrpMemLimit
      j2-6|a2|timed|45:00|PENDING|AssocGrpCpuLimit
  - run: scancel -u alice
    user: root
    stdout: ""
  - run: scancel -u bob
    user: root
    stdout: ""
  - sleep: 2
  - run: sacctmgr -i add qos a3 MaxWall=20 MaxSubmitJobs=4 Flags=DenyOnLimit,PartitionTimeLimit
    user: root
  - run: sacctmgr -i add qos b3 Flags=PartitionTimeLimit
    user: root
  - run: sacctmgr -i add qos p3
    user: root
  - run: sacctmgr -i add account top3 qos=a3,b3 defaultqos=a3 MaxWall=20
    user: root
  - run: sacctmgr -i add account sub3 parent=top3 MaxWall=90
    user: root
  - run: sacctmgr -i add user alice account=sub3
    user: root
  - run: sacctmgr -i add user bob account=top3
    user: root
  - run: scontrol update partition=main qos=p3
    user: root
    stdout: ""
  - run: scontrol update partition=short AllowQos=ALL AllowAccounts=ALL
    user: root
    stdout: ""
  - sleep: 1
  - run: sbatch -Q -A sub3 -J j3-0 -p short -N 2 --mem-per-cpu=300 job.sh
    stdout: ""
  - run: sbatch -Q -A sub3 -J j3-1 -p short -n 3 -N 1 job.sh
    stdout: ""
  - run: sbatch -Q -A top3 -J j3-2 -p timed -n 2 job.sh
    user: bob
    exit: 1
    stderr_has:
      - "sbatch: error: QOSMaxWallDurationPerJobLimit"
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - run: sbatch -Q -A sub3 -J j3-3 -t 30 -N 2 -c 2 job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: QOSMaxWallDurationPerJobLimit"
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - run: sbatch -Q -A sub3 -J j3-4 job.sh
    stdout: ""
  - run: sbatch -Q -A sub3 -J j3-5 -p short -N 2 -L tool:3 job.sh
    stdout: ""
  - run: sbatch -Q -A sub3 -J j3-6 job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: QOSMaxSubmitJobPerUserLimit"
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - run: sbatch -Q -A sub3 -J j3-7 -t 30 -a 1-2 -H job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: QOSMaxWallDurationPerJobLimit"
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - sleep: 5
  - run: squeue -h -t PD,R -S i -o "%j|%q|%P|%l|%T|%r"
    user: root
    stdout: |
      j3-0|a3|short|20:00|RUNNING|None
      j3-1|a3|short|20:00|RUNNING|None
      j3-4|a3|main|20:00|RUNNING|None
      j3-5|a3|short|20:00|RUNNING|None
  - run: scancel -u alice
    user: root
    stdout: ""
  - run: scancel -u bob
    user: root
    stdout: ""
  - sleep: 2
