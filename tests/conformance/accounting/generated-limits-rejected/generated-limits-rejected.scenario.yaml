# Recorded on Slurm 26.11.0-0rc1 with slurmdbd.
title: Generated combinations of QOS, partition and association limits with EnforcePartLimits=ALL
steps:
  - run: sacctmgr -i add qos a0 Flags=DenyOnLimit,PartitionTimeLimit
    user: root
  - run: sacctmgr -i add qos b0 MaxTRESPerNode=cpu=2 Flags=PartitionTimeLimit
    user: root
  - run: sacctmgr -i add qos p0 MaxTRESPerUser=cpu=4,mem=600 GrpSubmitJobs=5
    user: root
  - run: sacctmgr -i add account top0 qos=a0,b0 defaultqos=a0
    user: root
  - run: sacctmgr -i add account sub0 parent=top0
    user: root
  - run: sacctmgr -i add user alice account=sub0 MaxJobs=2
    user: root
  - run: sacctmgr -i add user bob account=sub0
    user: root
  - run: scontrol update partition=main qos=p0
    user: root
    stdout: ""
  - run: scontrol update partition=short AllowQos=ALL AllowAccounts=ALL
    user: root
    stdout: ""
  - sleep: 1
  - run: sbatch -Q -A sub0 -J j0-0 -p short -t 30 -N 2 -c 2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub0 -J j0-1 job.sh
    stdout: ""
  - run: sbatch -Q -A sub0 -J j0-2 -q b0 -t 30 -N 2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub0 -J j0-3 job.sh
    stdout: ""
  - run: sbatch -Q -A sub0 -J j0-4 job.sh
    stdout: ""
  - run: sbatch -Q -A sub0 -J j0-5 -t 100 -n 3 -N 1 job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub0 -J j0-6 -p short -n 2 --mem-per-cpu=300 -L tool:1 job.sh
    stdout: ""
  - run: sbatch -Q -A sub0 -J j0-7 -p timed -t 30 --mem-per-cpu=300 -a 1-2 -H job.sh
    stdout: ""
  - sleep: 5
  - run: squeue -h -t PD,R -S i -o "%j|%q|%P|%l|%T|%r"
    user: root
    stdout: |
      j0-0|a0|short|30:00|RUNNING|None
      j0-1|a0|main|UNLIMITED|RUNNING|None
      j0-2|b0|main|30:00|PENDING|AssocMaxJobsLimit
      j0-3|a0|main|UNLIMITED|PENDING|AssocMaxJobsLimit
      j0-4|a0|main|UNLIMITED|PENDING|AssocMaxJobsLimit
      j0-5|a0|main|1:40:00|RUNNING|None
      j0-6|a0|short|50:00|PENDING|AssocMaxJobsLimit
      j0-7|a0|timed|30:00|PENDING|JobHeldUser
  - run: scancel -u alice
    user: root
    stdout: ""
  - run: scancel -u bob
    user: root
    stdout: ""
  - sleep: 2
  - run: sacctmgr -i add qos a1 GrpTRES=cpu=2 Flags=DenyOnLimit,PartitionTimeLimit
    user: root
  - run: sacctmgr -i add qos b1 Flags=OverPartQOS
    user: root
  - run: sacctmgr -i add qos p1 MaxSubmitJobs=4 Flags=DenyOnLimit
    user: root
  - run: sacctmgr -i add account top1 qos=a1,b1 defaultqos=a1 MaxTRESPerJob=cpu=2
    user: root
  - run: sacctmgr -i add account sub1 parent=top1
    user: root
  - run: sacctmgr -i add user alice account=sub1 MaxTRESMinsPerJob=cpu=60
    user: root
  - run: sacctmgr -i add user bob account=sub1
    user: root
  - run: scontrol update partition=main qos=p1
    user: root
    stdout: ""
  - run: scontrol update partition=short AllowQos=a1
    user: root
    stdout: ""
  - sleep: 1
  - run: sbatch -Q -A sub1 -J j1-0 job.sh
    stdout: ""
  - run: sbatch -Q -A sub1 -J j1-1 -p short,main -t 10 -n 3 -N 1 job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: QOSGrpCpuLimit"
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - run: sbatch -Q -A sub1 -J j1-2 -q b1 -p short,main job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: Batch job submission failed: Invalid qos specification"
  - run: sbatch -Q -A sub1 -J j1-3 -q b1 -p timed -n 2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub1 -J j1-4 -q b1 --mem=700 job.sh
    stdout: ""
  - run: sbatch -Q -A sub1 -J j1-5 -q b1 -p short,main -n 2 --mem=400 -L tool:1 job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: Batch job submission failed: Invalid qos specification"
  - run: sbatch -Q -A sub1 -J j1-6 -t 30 job.sh
    stdout: ""
  - run: sbatch -Q -A sub1 -J j1-7 -a 1-2 -H job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: QOSMaxSubmitJobPerUserLimit"
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - sleep: 5
  - run: squeue -h -t PD,R -S i -o "%j|%q|%P|%l|%T|%r"
    user: root
    stdout: |
      j1-0|a1|main|1:00:00|RUNNING|None
      j1-3|b1|timed|45:00|PENDING|AssocMaxCpuMinutesPerJobLimit
      j1-4|b1|main|1:00:00|RUNNING|None
      j1-6|a1|main|30:00|RUNNING|None
  - run: scancel -u alice
    user: root
    stdout: ""
  - run: scancel -u bob
    user: root
    stdout: ""
  - sleep: 2
  - run: sacctmgr -i add qos a2 MaxTRESPerNode=mem=300
    user: root
  - run: sacctmgr -i add qos b2
    user: root
  - run: sacctmgr -i add qos p2 Flags=OverPartQOS
    user: root
  - run: sacctmgr -i add account top2 qos=a2,b2 defaultqos=a2 GrpTRES=cpu=2 MaxWall=40
    user: root
  - run: sacctmgr -i add account sub2 parent=top2
    user: root
  - run: sacctmgr -i add user alice account=sub2 MaxTRESPerNode=cpu=2
    user: root
  - run: sacctmgr -i add user bob account=top2
    user: root
  - run: scontrol update partition=main qos=normal
    user: root
    stdout: ""
  - run: scontrol update partition=short AllowQos=b2
    user: root
    stdout: ""
  - sleep: 1
  - run: sbatch -Q -A sub2 -J j2-0 -p timed -t 60 -n 2 --mem=400 -L tool:3 job.sh
    stdout: ""
  - run: sbatch -Q -A sub2 -J j2-1 -p short,main -t 10 job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: Batch job submission failed: Invalid qos specification"
  - run: sbatch -Q -A sub2 -J j2-2 -q b2 -N 2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub2 -J j2-3 --mem-per-cpu=300 job.sh
    stdout: ""
  - run: sbatch -Q -A sub2 -J j2-4 -q b2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub2 -J j2-5 -q b2 -p short,main job.sh
    stdout: ""
  - run: sbatch -Q -A top2 -J j2-6 -t 60 -N 2 -c 2 --mem=400 job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub2 -J j2-7 -p short,main -n 2 job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: Batch job submission failed: Invalid qos specification"
  - sleep: 5
  - run: squeue -h -t PD,R -S i -o "%j|%q|%P|%l|%T|%r"
    user: root
    stdout: |
      j2-0|a2|timed|1:00:00|PENDING|AssocMaxWallDurationPerJobLimit
      j2-2|b2|main|40:00|RUNNING|None
      j2-3|a2|main|40:00|PENDING|AssocGrpCpuLimit
      j2-4|b2|main|40:00|PENDING|AssocGrpCpuLimit
      j2-5|b2|short,main|40:00|PENDING|AssocGrpCpuLimit
      j2-6|a2|main|1:00:00|PENDING|AssocMaxWallDurationPerJobLimit
  - run: scancel -u alice
    user: root
    stdout: ""
  - run: scancel -u bob
    user: root
    stdout: ""
  - sleep: 2
  - run: sacctmgr -i add qos a3 MaxSubmitJobs=3 MaxWall=40
    user: root
  - run: sacctmgr -i add qos b3 GrpJobs=2 MaxSubmitJobs=4
    user: root
  - run: sacctmgr -i add qos p3 MaxSubmitJobs=4 Flags=DenyOnLimit
    user: root
  - run: sacctmgr -i add account top3 qos=a3,b3 defaultqos=a3
    user: root
  - run: sacctmgr -i add account sub3 parent=top3 MaxJobs=2
    user: root
  - run: sacctmgr -i add user alice account=sub3 MaxWall=20
    user: root
  - run: sacctmgr -i add user bob account=sub3
    user: root
  - run: scontrol update partition=main qos=normal
    user: root
    stdout: ""
  - run: scontrol update partition=short AllowQos=ALL AllowAccounts=ALL
    user: root
    stdout: ""
  - sleep: 1
  - run: sbatch -Q -A sub3 -J j3-0 -p short -t 30 -N 2 -c 2 job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub3 -J j3-1 -t 30 -n 3 -N 1 job.sh
    stdout: ""
  - run: sbatch -Q -A sub3 -J j3-2 -t 100 job.sh
    stdout: ""
  - run: sbatch -Q -A sub3 -J j3-3 -q b3 -t 100 -n 3 -N 1 --mem=700 job.sh
    stdout: ""
  - run: sbatch -Q -A sub3 -J j3-4 -q b3 -N 2 -c 2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub3 -J j3-5 -q b3 -t 60 -c 5 job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub3 -J j3-6 -n 3 -N 1 job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub3 -J j3-7 -p short -L tool:1 job.sh
    user: bob
    stdout: ""
  - sleep: 5
  - run: squeue -h -t PD,R -S i -o "%j|%q|%P|%l|%T|%r"
    user: root
    stdout: |
      j3-0|a3|short|30:00|RUNNING|None
      j3-1|a3|main|30:00|RUNNING|None
      j3-2|a3|main|1:40:00|PENDING|QOSMaxWallDurationPerJobLimit
      j3-3|b3|main|1:40:00|PENDING|QOSGrpJobsLimit
      j3-4|b3|main|20:00|RUNNING|None
      j3-5|b3|main|1:00:00|RUNNING|None
      j3-6|a3|main|40:00|PENDING|AssocMaxJobsLimit
      j3-7|a3|short|40:00|PENDING|AssocMaxJobsLimit
  - run: scancel -u alice
    user: root
    stdout: ""
  - run: scancel -u bob
    user: root
    stdout: ""
  - sleep: 2
  - run: sacctmgr -i add qos a4 MaxJobsPerAccount=2 GrpJobs=1 Flags=OverPartQOS
    user: root
  - run: sacctmgr -i add qos b4 MaxJobs=2 Flags=PartitionTimeLimit
    user: root
  - run: sacctmgr -i add qos p4 MaxTRESPerUser=mem=500 GrpTRES=mem=1G Flags=DenyOnLimit
    user: root
  - run: sacctmgr -i add account top4 qos=a4,b4 defaultqos=a4 MaxTRESPerJob=mem=1G
    user: root
  - run: sacctmgr -i add account sub4 parent=top4 MaxTRESPerJob=node=1
    user: root
  - run: sacctmgr -i add user alice account=sub4 MaxSubmitJobs=4
    user: root
  - run: sacctmgr -i add user bob account=sub4
    user: root
  - run: scontrol update partition=main qos=p4
    user: root
    stdout: ""
  - run: scontrol update partition=short AllowAccounts=top4
    user: root
    stdout: ""
  - sleep: 1
  - run: sbatch -Q -A sub4 -J j4-0 -t 60 job.sh
    stdout: ""
  - run: sbatch -Q -A sub4 -J j4-1 -q b4 -p timed -t 60 job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub4 -J j4-2 -q b4 -p short -t 30 -N 2 --mem=700 job.sh
    stdout: ""
  - run: sbatch -Q -A sub4 -J j4-3 -n 3 -N 1 -L tool:1 job.sh
    stdout: ""
  - run: sbatch -Q -A sub4 -J j4-4 -q b4 -p short -t 30 -L tool:3 job.sh
    stdout: ""
  - run: sbatch -Q -A sub4 -J j4-5 -q b4 -p short -t 60 -N 2 -c 2 -L tool:3 job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub4 -J j4-6 -N 2 -c 2 job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: AssocMaxNodePerJobLimit"
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - run: sbatch -Q -A sub4 -J j4-7 -t 100 -N 2 --mem=400 job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: QOSMaxMemoryPerUser"
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - sleep: 5
  - run: squeue -h -t PD,R -S i -o "%j|%q|%P|%l|%T|%r"
    user: root
    stdout: |
      j4-0|a4|main|1:00:00|RUNNING|None
      j4-1|b4|timed|1:00:00|RUNNING|None
      j4-2|b4|short|30:00|PENDING|AssocMaxNodePerJobLimit
      j4-3|a4|main|UNLIMITED|PENDING|QOSGrpJobsLimit
      j4-4|b4|short|30:00|RUNNING|None
      j4-5|b4|short|1:00:00|PENDING|AssocMaxNodePerJobLimit
  - run: scancel -u alice
    user: root
    stdout: ""
  - run: scancel -u bob
    user: root
    stdout: ""
  - sleep: 2
  - run: sacctmgr -i add qos a5
    user: root
  - run: sacctmgr -i add qos b5
    user: root
  - run: sacctmgr -i add qos p5 MaxWall=90 Flags=OverPartQOS,PartitionTimeLimit
    user: root
  - run: sacctmgr -i add account top5 qos=a5,b5 defaultqos=a5
    user: root
  - run: sacctmgr -i add account sub5 parent=top5 MaxJobs=1
    user: root
  - run: sacctmgr -i add user alice account=sub5 GrpTRES=billing=3 MaxWall=20
    user: root
  - run: sacctmgr -i add user bob account=top5
    user: root
  - run: scontrol update partition=main qos=p5
    user: root
    stdout: ""
  - run: scontrol update partition=short AllowQos=ALL AllowAccounts=ALL
    user: root
    stdout: ""
  - sleep: 1
  - run: sbatch -Q -A top5 -J j5-0 -q b5 -t 60 -L tool:3 -a 1-2 -H job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub5 -J j5-1 -q b5 job.sh
    stdout: ""
  - run: sbatch -Q -A top5 -J j5-2 -n 3 -N 1 job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub5 -J j5-3 -q b5 -t 60 job.sh
    stdout: ""
  - run: sbatch -Q -A sub5 -J j5-4 -p short,main -t 10 -N 2 -c 2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub5 -J j5-5 -L tool:1 job.sh
    stdout: ""
  - run: sbatch -Q -A top5 -J j5-6 -q b5 -t 30 --mem-per-cpu=300 job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub5 -J j5-7 -p timed -N 2 -c 2 job.sh
    stdout: ""
  - sleep: 5
  - run: squeue -h -t PD,R -S i -o "%j|%q|%P|%l|%T|%r"
    user: root
    stdout: |
      j5-0|b5|main|1:00:00|PENDING|JobHeldUser
      j5-1|b5|main|1:30:00|RUNNING|None
      j5-2|a5|main|1:30:00|RUNNING|None
      j5-3|b5|main|1:00:00|PENDING|AssocMaxJobsLimit
      j5-4|a5|short,main|10:00|PENDING|AssocMaxJobsLimit
      j5-5|a5|main|1:30:00|PENDING|AssocMaxJobsLimit
      j5-6|b5|main|30:00|RUNNING|None
      j5-7|a5|timed|45:00|PENDING|AssocMaxJobsLimit
  - run: scancel -u alice
    user: root
    stdout: ""
  - run: scancel -u bob
    user: root
    stdout: ""
  - sleep: 2
  - run: sacctmgr -i add qos a6 Flags=PartitionTimeLimit
    user: root
  - run: sacctmgr -i add qos b6 MaxSubmitJobsPerAccount=4 Flags=DenyOnLimit
    user: root
  - run: sacctmgr -i add qos p6 MaxTRESMinsPerJob=cpu=60 MaxSubmitJobs=3
    user: root
  - run: sacctmgr -i add account top6 qos=a6,b6 defaultqos=a6 MaxJobs=2 GrpJobs=2
    user: root
  - run: sacctmgr -i add account sub6 parent=top6 MaxTRESMinsPerJob=cpu=60
    user: root
  - run: sacctmgr -i add user alice account=sub6 MaxJobs=2 GrpTRES=mem=1G
    user: root
  - run: sacctmgr -i add user bob account=sub6
    user: root
  - run: scontrol update partition=main qos=p6
    user: root
    stdout: ""
  - run: scontrol update partition=short AllowAccounts=top6
    user: root
    stdout: ""
  - sleep: 1
  - run: sbatch -Q -A sub6 -J j6-0 -L tool:3 job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub6 -J j6-1 -p short -c 5 --mem-per-cpu=300 job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub6 -J j6-2 -p timed -N 2 -c 2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub6 -J j6-3 -t 60 job.sh
    stdout: ""
  - run: sbatch -Q -A sub6 -J j6-4 -N 2 -c 2 job.sh
    stdout: ""
  - run: sbatch -Q -A sub6 -J j6-5 --mem=400 -L tool:3 job.sh
    user: bob
    stdout: ""
  - run: sbatch -Q -A sub6 -J j6-6 -p timed -n 3 -N 1 --mem-per-cpu=300 job.sh
    stdout: ""
  - run: sbatch -Q -A sub6 -J j6-7 -t 100 -N 2 -c 2 --mem=700 job.sh
    user: bob
    stdout: ""
  - sleep: 5
  - run: squeue -h -t PD,R -S i -o "%j|%q|%P|%l|%T|%r"
    user: root
    stdout: |
      j6-0|a6|main|UNLIMITED|PENDING|QOSMaxCpuMinutesPerJobLimit
      j6-1|a6|short|50:00|PENDING|AssocMaxCpuMinutesPerJobLimit
      j6-2|a6|timed|45:00|PENDING|AssocMaxCpuMinutesPerJobLimit
      j6-3|a6|main|1:00:00|RUNNING|None
      j6-4|a6|main|UNLIMITED|PENDING|QOSMaxCpuMinutesPerJobLimit
      j6-5|a6|main|UNLIMITED|PENDING|QOSMaxCpuMinutesPerJobLimit
      j6-6|a6|timed|45:00|PENDING|AssocMaxCpuMinutesPerJobLimit
      j6-7|a6|main|1:40:00|PENDING|QOSMaxCpuMinutesPerJobLimit
  - run: scancel -u alice
    user: root
    stdout: ""
  - run: scancel -u bob
    user: root
    stdout: ""
  - sleep: 2
