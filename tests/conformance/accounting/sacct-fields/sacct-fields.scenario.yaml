# Recorded on Slurm 26.11.0-0rc1 with slurmdbd.
title: The fields, filters and steps of sacct
steps:
  - run: sacctmgr -i add account physics
    user: root
  - run: sacctmgr -i add user alice,bob account=physics
    user: root
  - sleep: 1
  - run: sbatch -J steps -N 2 -n 3 --comment=hello --mem=512 --wrap "srun true; srun -n 1 -N 1 false"
    stdout: "Submitted batch job 1"
  - run: sbatch -J running -p short -c 2 --mem-per-cpu=768 job.sh
    stdout: "Submitted batch job 2"
  - run: sbatch -J killed -t 5 job.sh
    user: bob
    stdout: "Submitted batch job 3"
  - run: sbatch -J held -H -p short,main job.sh
    stdout: "Submitted batch job 4"
  - sleep: 6
  - run: srun -J interactive true
    stdout: ""
  - run: sbatch -J waiting -N 2 -c 4 job.sh
    stdout: "Submitted batch job 6"
  - sleep: 4
  - run: scancel 3
    user: bob
    stdout: ""
  - sleep: 8
  - run: sacct
    stdout: |
      JobID           JobName  Partition    Account  AllocCPUS      State ExitCode
      ------------ ---------- ---------- ---------- ---------- ---------- --------
      1                 steps       main    physics          3     FAILED      1:0
      1.batch           batch               physics          2     FAILED      1:0
      1.0                true               physics          3  COMPLETED      0:0
      1.1               false               physics          2     FAILED      1:0
      2               running      short    physics          2    RUNNING      0:0
      2.batch           batch               physics          2    RUNNING      0:0
      5            interacti+       main    physics          1  COMPLETED      0:0
      5.0          interacti+               physics          1  COMPLETED      0:0
      6               waiting       main    physics          0    PENDING      0:0
  - run: sacct -b -X
    stdout: |
      JobID             State ExitCode
      ------------ ---------- --------
      1                FAILED      1:0
      2               RUNNING      0:0
      5             COMPLETED      0:0
      6               PENDING      0:0
  - run: sacct -nP -o JobID,JobIDRaw,JobName,User,UID,Group,GID,Account,Cluster,Partition,QOS,State,ExitCode,DerivedExitCode
    user: root
    stdout: |
      1|1|steps|alice|1000|alice|1000|physics|cluster|main|normal|FAILED|1:0|1:0
      1.batch|1.batch|batch|||||physics|cluster|||FAILED|1:0|
      1.0|1.0|true|||||physics|cluster|||COMPLETED|0:0|
      1.1|1.1|false|||||physics|cluster|||FAILED|1:0|
      2|2|running|alice|1000|alice|1000|physics|cluster|short|normal|RUNNING|0:0|0:0
      2.batch|2.batch|batch|||||physics|cluster|||RUNNING|0:0|
      3|3|killed|bob|1001|bob|1001|physics|cluster|main|normal|CANCELLED by 1001|0:0|0:0
      3.batch|3.batch|batch|||||physics|cluster|||CANCELLED|0:15|
      5|5|interactive|alice|1000|alice|1000|physics|cluster|main|normal|COMPLETED|0:0|0:0
      5.0|5.0|interactive|||||physics|cluster|||COMPLETED|0:0|
      6|6|waiting|alice|1000|alice|1000|physics|cluster|main|normal|PENDING|0:0|0:0
  - run: sacct -nP -o JobID,NNodes,NCPUS,AllocCPUS,AllocNodes,ReqCPUS,ReqNodes,NTasks,NodeList,ReqMem,AllocTRES,ReqTRES
    user: root
    stdout: |
      1|2|3|3|2|3|2||n[1-2]|1G|billing=3,cpu=3,mem=1G,node=2|billing=3,cpu=3,mem=1G,node=2
      1.batch|1|2|2|1|2|1|1|n1||cpu=2,mem=512M,node=1|
      1.0|2|3|3|2|3|2|3|n[1-2]||cpu=3,mem=1G,node=2|
      1.1|1|2|2|1|2|1|1|n1||cpu=2,mem=512M,node=1|
      2|1|2|2|1|2|1||n1|1.50G|billing=2,cpu=2,mem=1.50G,node=1|billing=2,cpu=2,mem=1.50G,node=1
      2.batch|1|2|2|1|2|1|1|n1||cpu=2,mem=1.50G,node=1|
      3|1|1|1|1|1|1||n2|100M|billing=1,cpu=1,mem=100M,node=1|billing=1,cpu=1,mem=100M,node=1
      3.batch|1|1|1|1|1|1|1|n2||cpu=1,mem=100M,node=1|
      5|1|1|1|1|1|1||n1|100M|billing=1,cpu=1,mem=100M,node=1|billing=1,cpu=1,mem=100M,node=1
      5.0|1|1|1|1|1|1|1|n1||cpu=1,mem=100M,node=1|
      6|2|0|0|0|8|2||None assigned|800M||billing=8,cpu=8,mem=800M,node=2
  - run: sacct -P -j 1,2,4,5,6 -o JobID,Timelimit,TimelimitRaw,Comment,AdminComment,Constraints,Reservation,Priority,Partition
    user: root
    stdout: |
      JobID|Timelimit|TimelimitRaw|Comment|AdminComment|Constraints|Reservation|Priority|Partition
      1|UNLIMITED|UNLIMITED|hello||||1|main
      1.batch||||||||
      1.0||||||||
      1.1||||||||
      2|00:50:00|50|||||1|short
      2.batch||||||||
      4|Partition_Limit|Partition_Limit|||||0|short,main
      5|UNLIMITED|UNLIMITED|||||1|main
      5.0||||||||
      6|Partition_Limit|Partition_Limit|||||1|main
  - run: sacct -nP -j 4,6 -o JobID,Start,End,Elapsed,ElapsedRaw
    user: root
    stdout: |
      4|Unknown|Unknown|00:00:00|0
      6|Unknown|Unknown|00:00:00|0
  - run: sacct -nP -j 4 -o Eligible
    user: root
    stdout: "Unknown"
  - run: sacct -nP -j 1.0,2.batch -o JobID
    user: root
    stdout: |
      1.0
      2.batch
  - run: sacct -nP -X -s R -o JobID
    user: root
    stdout: "2"
  - run: sacct -nP -X -s PD -o JobID
    user: root
    stdout: "6"
  - run: sacct -nP -X -s CD,F -o JobID
    user: root
    stdout: ""
  - run: sacct -nP -X -s CA -S now-1hour -o JobID
    user: root
    stdout: ""
  - run: sacct -nP -X -s CA -S now-1hour -E now -o JobID
    user: root
    stdout: "3"
  - run: sacct -nP -X -s R -S now-1hour -E now -o JobID
    user: root
    stdout: |
      1
      2
      3
      5
  - run: sacct -nP -X -s PD -S now-1hour -E now -o JobID
    user: root
    stdout: |
      1
      2
      3
      5
      6
  - run: sacct -nP -X -s F -j 1,2 -o JobID
    user: root
    stdout: "1"
  - run: sacct -nP -X -u bob -o JobID
    user: root
    stdout: "3"
  - run: sacct -nP -X -u nosuch -o JobID
    user: root
    exit: 1
    stderr_has:
      - "sacct: error: Invalid user id: nosuch"
  - run: sacct -nP -X --name=running,killed -o JobID
    user: root
    stdout: |
      2
      3
  - run: sacct -nP -X -q normal -N n2 -o JobID
    user: root
    stdout: |
      1
      3
  - run: sacct -nP -X -s nosuch -o JobID
    user: root
    exit: 1
    stderr_has:
      - "sacct: fatal: unrecognized job state value 'nosuch'"
  - run: sacct -nP -X -j x -o JobID
    user: root
    exit: 1
    stderr_has:
      - "sacct: fatal: Bad job/step specified: x"
  - run: sacct -nP -X -j 1 -o JobID
    user: bob
    stdout: "1"
  - run: sacct -nP -X -A physics -o JobID
    user: bob
    stdout: "3"
  - run: sacct -X -j 1 -o jobid%-6,jobn%4,user,acc,part,qos,state%12,timelimit,nnodes,ncpus,nodelist,reqmem,reqtres,exit
    stdout: |
      JobID  JobN      User    Account  Partition        QOS        State  Timelimit   NNodes      NCPUS        NodeList     ReqMem    ReqTRES ExitCode
      ------ ---- --------- ---------- ---------- ---------- ------------ ---------- -------- ---------- --------------- ---------- ---------- --------
      1      ste+     alice    physics       main     normal       FAILED  UNLIMITED        2          3          n[1-2]         1G billing=3+      1:0
  - run: sacct -X -j 4 -o jobidraw,uid,gid,group,cluster,timelimitraw,comment,allocnodes,reqcpus,reqnodes,ntasks,alloctres,submitline,derivedexitcode,priority,start,end,elapsed,elapsedraw,eligible,constraints
    stdout: |
      JobIDRaw        UID    GID     Group    Cluster TimelimitR        Comment AllocNodes  ReqCPUS ReqNodes   NTasks  AllocTRES           SubmitLine DerivedExitCode   Priority               Start                 End    Elapsed ElapsedRaw            Eligible         Constraints
      ------------ ------ ------ --------- ---------- ---------- -------------- ---------- -------- -------- -------- ---------- -------------------- --------------- ---------- ------------------- ------------------- ---------- ---------- ------------------- -------------------
      4              1000   1000     alice    cluster Partition+                         0        1        1                     sbatch -J held -H -+             0:0          0             Unknown             Unknown   00:00:00          0             Unknown
