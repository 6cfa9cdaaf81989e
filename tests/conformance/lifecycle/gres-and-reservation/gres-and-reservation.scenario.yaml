# Recorded on Slurm 26.11.0-0rc1.
title: scontrol shows which GPUs are in use, and all fields of a reservation
steps:
  - run: "sbatch -w n1 --gres=gpu:1,fpga:2 job.sh"
    stdout: Submitted batch job 1
  - until: {job: 1, state: RUNNING, within: 30}
  - run: "sbatch -w n[1-2] --gres=gpu:a100:1 job.sh"
    stdout: Submitted batch job 2
  - until: {job: 2, state: RUNNING, within: 30}
  - run: "scontrol -d show job"
    stdout_has:
      - JobId=1 JobName=job.sh
      - SLUID=
      - UserId=alice(1000) GroupId=alice(1000) MCS_label=N/A
      - Priority=1 Nice=0 Account=(null) QOS=(null)
      - JobState=RUNNING Reason=None Dependency=(null)
      - Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0
      - DerivedExitCode=0:0
      - RunTime=
      - TimeLimit=UNLIMITED TimeMin=N/A
      - SubmitTime=
      - EligibleTime=
      - AccrueTime=
      - StartTime=
      - EndTime=Unknown Deadline=N/A
      - SuspendTime=None SecsPreSuspend=
      - LastSchedEval=
      - Scheduler=
      - Partition=main AllocNode:Sid=
      - ReqNodeList=n1 ExcNodeList=(null)
      - NodeList=n1
      - BatchHost=n1
      - NumNodes=1 NumCPUs=1 NumTasks=1 CPUs/Task=1 ReqB:S:C:T=0:0:*:*
      - ReqTRES=cpu=1,mem=100M,node=1,billing=1
      - AllocTRES=cpu=1,mem=100M,node=1,billing=1
      - Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*
      - JOB_GRES=gpu:a100:1,fpga:2
      - Nodes=n1 CPU_IDs=0 Mem=100 GRES=gpu:a100:1(IDX:0),fpga(CNT:2)
      - MinCPUsNode=1 MinMemoryCPU=100M MinTmpDiskNode=0
      - Features=(null) DelayBoot=00:00:00
      - OverSubscribe=NO Exclusive=NO Contiguous=0 Licenses=(null) LicensesAlloc=(null) Network=(null)
      - Command=/etc/slurm/job.sh
      - SubmitLine=sbatch -w n1 --gres=gpu:1,fpga:2 job.sh
      - WorkDir=/etc/slurm
      - StdErr=
      - StdIn=/dev/null
      - StdOut=/etc/slurm/slurm-1.out
      - TresPerNode=gres/gpu:1,gres/fpga:2
      - JobId=2 JobName=job.sh
      - ReqNodeList=n[1-2] ExcNodeList=(null)
      - NodeList=n[1-2]
      - NumNodes=2 NumCPUs=2 NumTasks=2 CPUs/Task=1 ReqB:S:C:T=0:0:*:*
      - ReqTRES=cpu=2,mem=200M,node=2,billing=2
      - AllocTRES=cpu=2,mem=200M,node=2,billing=2
      - JOB_GRES=gpu:a100:2
      - Nodes=n1 CPU_IDs=1 Mem=100 GRES=gpu:a100:1(IDX:1)
      - Nodes=n2 CPU_IDs=0 Mem=100 GRES=gpu:a100:1(IDX:0)
      - SubmitLine=sbatch -w n[1-2] --gres=gpu:a100:1 job.sh
      - StdOut=/etc/slurm/slurm-2.out
      - TresPerNode=gres/gpu:a100:1
  - run: "scontrol -d show node n[1,3]"
    stdout_has:
      - NodeName=n1 Arch=
      - CoresPerSocket=1
      - CPUAlloc=2 CPUEfctv=4 CPUTot=4 CPULoad=
      - AvailableFeatures=(null)
      - ActiveFeatures=(null)
      - Gres=gpu:a100:2,fpga:3
      - GresDrain=N/A
      - GresUsed=gpu:a100:2(IDX:0-1),fpga:2
      - NodeAddr=
      - NodeHostName=
      - Version=
      - OS=
      - RealMemory=4000 AllocMem=200 FreeMem=
      - Sockets=4 Boards=1
      - State=MIXED ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A
      - Partitions=main
      - BootTime=
      - SlurmdStartTime=
      - LastBusyTime=
      - ResumeAfterTime=None SuspendTime=INFINITE
      - CfgTRES=cpu=4,mem=4000M,billing=4
      - AllocTRES=cpu=2,mem=200M
      - CurrentWatts=0 AveWatts=0
      - NodeName=n3 Arch=
      - CPUAlloc=0 CPUEfctv=4 CPUTot=4 CPULoad=
      - GresUsed=gpu:a100:0(IDX:N/A),fpga:0
      - RealMemory=4000 AllocMem=0 FreeMem=
      - State=IDLE ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A
      - AllocTRES=
  - run: scontrol create reservation ReservationName=service StartTime=2035-03-01T08:00:00 Duration=60 Users=root Flags=MAINT,IGNORE_JOBS,DAILY Nodes=n[1-2]
    user: root
    stdout: 'Reservation created: service'
  - run: "scontrol show reservation"
    stdout: |-
      ReservationName=service StartTime=2035-03-01T08:00:00 EndTime=2035-03-01T09:00:00 Duration=01:00:00
         Nodes=n[1-2] NodeCnt=2 CoreCnt=8 Features=(null) PartitionName=(null) Flags=MAINT,IGNORE_JOBS,DAILY,SPEC_NODES
         TRES=cpu=8
         AllowedPartitions=(null) QOS=(null)
         Users=root Groups=(null) Accounts=(null) Licenses=(null) State=INACTIVE BurstBuffer=(null)
         MaxStartDelay=(null)
  - run: "sinfo -T"
    stdout: |-
      RESV_NAME     STATE           START_TIME             END_TIME     DURATION  NODELIST
      service    INACTIVE  2035-03-01T08:00:00  2035-03-01T09:00:00     01:00:00  n[1-2]
