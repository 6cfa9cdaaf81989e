# Recorded on Slurm 26.11.0-0rc1 with slurmdbd.
title: Changes to limits, unknown QOS names and immediate allocations
steps:
  - run: sacctmgr -i add qos day MaxWall=1-0
    user: root
  - run: sacctmgr -i add qos cpu MaxTRES=cpu=1
    user: root
  - run: sacctmgr -i add account physics
    user: root
  - run: sacctmgr -i add account Mixed_Case-1.x,a,a-b,a_b,ab,0a
    user: root
  - run: sacctmgr -i add user alice account=physics comment="Some Text"
    user: root
  - run: sacctmgr -i add user Zed,a1,a_1 account=a
    user: root
  - run: sacctmgr -nP show assoc format=account,user,comment
    user: root
    stdout: |
      root||
      root|root|
      0a||
      a-b||
      a||
      a|a1|
      a|a_1|
      a|zed|
      a_b||
      ab||
      mixed_case-1.x||
      physics||
      physics|alice|some text
  - run: sacctmgr -nP show account format=account
    user: root
    stdout: |
      0a
      a
      a-b
      ab
      a_b
      mixed_case-1.x
      physics
      root
  - run: sacctmgr -nP show user format=user
    user: root
    stdout: |
      a1
      alice
      a_1
      root
      zed
  - run: sacctmgr -nP show assoc where user=alice account=physics cluster=cluster format=qos%-40
    user: root
    stdout: "normal"
  - run: sacctmgr -n list user where name=alice withassoc format=account%20,defaultaccount
    user: root
    stdout: "             physics    physics"
  - run: sacctmgr --noheader --parsable2 show associations where users=alice accounts=PHYSICS format=Account,MaxWall
    user: root
    stdout: "physics|"
  - run: sacctmgr -nP show qos where name=day,cpu format=name,maxjobs,maxsubmit,maxwall,maxcpus
    user: root
    stdout: |
      cpu||||1
      day|||1-00:00:00|
  - run: sacctmgr -P show qos day format=name,maxjobs,maxsubmit,user
    user: root
    stdout: |
      Name|MaxJobs|MaxSubmit|User
      day|||
  - run: sacctmgr -nP show assoc user=alice qos=normal format=user
    user: root
    stdout: "alice"
  - run: sacctmgr -nP show account where user=alice withassoc format=account,user
    user: root
    stdout: |
      0a|
      a|
      a-b|
      ab|
      a_b|
      mixed_case-1.x|
      physics|alice
      root|
  - run: sacctmgr -nP show user alice bob format=user
    user: root
    stdout: "alice"
  - run: sacctmgr -P show assoc user=alice format=account,qos,share wolimits
    user: root
    stdout: |
      Account|QOS|Share
      physics||1
  - run: sacctmgr -i add user bob account=physics defaultqos=nosuch
    user: root
    exit: 1
    stderr_has:
      - "You gave a bad default qos 'nosuch'.  Use 'list qos' to get complete list."
  - run: sacctmgr -i add user bob account=physics,nosuch
    user: root
  - run: sacctmgr -i add account bad defaultqos=day
    user: root
  - run: sacctmgr -i modify account physics set defaultqos=day
    user: root
    exit: 1
    stdout: " Modified account associations..."
    stderr_has:
      - "sacctmgr: error:"
      - "These associations don't have access to their default qos."
      - "Please give them access before they the default can be set to this."
      - "DefQOS = day        C = cluster    A = physics"
      - "DefQOS = day        C = cluster    A = physics              U = alice"
      - "DefQOS = day        C = cluster    A = physics              U = bob"
      - "Error with request: This request would make it so some associations would not have access to their default qos."
  - run: sacctmgr -i modify user alice set qos=normal,day defaultqos=day
    user: root
  - run: sacctmgr -i modify user alice set defaultqos=-1
    user: root
  - run: sacctmgr -i modify user alice set qos=
    user: root
  - run: sacctmgr -nP show assoc user=alice format=qos,defaultqos
    user: root
    stdout: "normal|"
  - run: sacctmgr -i modify user nosuch set adminlevel=operator
    user: root
    exit: 1
    stdout: |2
       Modified users...
        Nothing modified
  - run: sacctmgr -i modify user alice set fairshare=parent priority=5
    user: root
  - run: sacctmgr -nP show assoc user=alice format=share,priority
    user: root
    stdout: "parent|5"
  - sleep: 1
  - run: srun -I -q day -t 2-0 true
    exit: 1
    stderr_has:
      - "srun: error: Unable to allocate resources: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - run: srun -I -p bobs true
    exit: 1
    stderr_has:
      - "srun: error: Unable to allocate resources: Requested partition configuration not available now"
  - run: srun -I -q cpu -n 2 true
    exit: 1
    stderr_has:
      - "srun: error: Unable to allocate resources: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - run: srun -I -q day -p listed true
    exit: 1
    stderr_has:
      - "srun: error: Unable to allocate resources: Requested partition configuration not available now"
  - run: sbatch -J unknown -q nosuch job.sh
    stdout: "Submitted batch job 5"
  - run: sbatch -J unknown-listed -q nosuch -p listed job.sh
    stdout: "Submitted batch job 6"
  - run: sbatch -J list -q nosuch,day job.sh
    stdout: "Submitted batch job 7"
  - run: sbatch -J held -H -q day job.sh
    stdout: "Submitted batch job 8"
  - run: sbatch -J done --wrap true
    stdout: "Submitted batch job 9"
  - sleep: 6
  - run: squeue -h -S i -o "%j|%l|%T|%r"
    user: root
    stdout: |
      unknown|UNLIMITED|RUNNING|None
      unknown-listed|UNLIMITED|PENDING|Job's QOS not known, so it can't use this partition (listed allows normal)
      list|UNLIMITED|RUNNING|None
      held|1-00:00:00|PENDING|JobHeldUser
  - run: sacctmgr -i modify qos day set MaxWall=60
    user: root
  - sleep: 2
  - run: squeue -h -n held -o "%j|%q|%l"
    user: root
    stdout: "held|day|1:00:00"
  - run: sacctmgr -i modify qos day set MaxWall=-1
    user: root
  - sleep: 2
  - run: squeue -h -n held -o "%j|%q|%l"
    user: root
    stdout: "held|day|UNLIMITED"
  - run: sacctmgr -i modify account physics set MaxWall=15
    user: root
  - sleep: 2
  - run: squeue -h -n held -o "%j|%q|%l"
    user: root
    stdout: "held|day|15:00"
  - run: sbatch -J array -a 1-3 --wrap "exit 2"
    stdout: "Submitted batch job 10"
  - sleep: 15
  - run: sacct -nP -X -o JobID,JobName,QOS,State,ExitCode --name=array,unknown,done
    stdout: |
      5|unknown|Unknown|RUNNING|0:0
      9|done|normal|COMPLETED|0:0
      10_1|array|normal|FAILED|2:0
      10_2|array|normal|FAILED|2:0
      10_3|array|normal|FAILED|2:0
  - run: sacct -nP -X -o JobName,State,ExitCode,AllocCPUS,NodeList --name=true
    stdout: |
      true|FAILED|1:0|0|None assigned
      true|FAILED|1:0|0|None assigned
      true|FAILED|1:0|0|None assigned
      true|FAILED|1:0|0|None assigned
