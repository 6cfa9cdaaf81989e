# Recorded on Slurm 26.11.0-0rc1.
title: An added task count does not limit the nodes, and a failed update stores no GRES count of 0
steps:
  - run: "sbatch -H -p small -c 2 job.sh"
    stdout: Submitted batch job 1
  - run: "scontrol update JobId=1 NumTasks=3 CPUsPerTask=1"
    stdout: ''
  - run: "scontrol update JobId=1 Gres=gpu:0 TasksPerNode=2"
    exit: 1
    stdout: ''
    stderr_has: [Access/permission denied for job 1]
  - run: "squeue -h -o '%b'"
    stdout: N/A
  - run: "scontrol show job 1"
    stdout_has:
      - TresPerTask=cpu=1
      - JobId=1 JobName=job.sh
      - UserId=alice(1000) GroupId=alice(1000) MCS_label=N/A
      - Priority=0 Nice=0 Account=(null) QOS=(null)
      - JobState=PENDING Reason=JobHeldUser Dependency=(null)
      - Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0
      - RunTime=
      - TimeLimit=UNLIMITED TimeMin=N/A
      - SubmitTime=
      - EligibleTime=Unknown
      - AccrueTime=Unknown
      - StartTime=Unknown EndTime=Unknown Deadline=N/A
      - SuspendTime=None SecsPreSuspend=
      - LastSchedEval=
      - Scheduler=
      - Partition=small AllocNode:Sid=
      - ReqNodeList=(null) ExcNodeList=(null)
      - NodeList=
      - NumNodes=1-1 NumCPUs=2 NumTasks=2 CPUs/Task=1 ReqB:S:C:T=0:0:*:*
      - ReqTRES=cpu=3,mem=200M,node=1,billing=3
      - AllocTRES=(null)
      - Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*
      - MinCPUsNode=2 MinMemoryCPU=100M MinTmpDiskNode=0
      - Features=(null) DelayBoot=00:00:00
      - OverSubscribe=NO Exclusive=NO Contiguous=0 Licenses=(null) LicensesAlloc=(null) Network=(null)
      - Command=/etc/slurm/job.sh
      - SubmitLine=sbatch -H -p small -c 2 job.sh
      - WorkDir=/etc/slurm
      - StdErr=
      - StdIn=/dev/null
      - StdOut=/etc/slurm/slurm-1.out
