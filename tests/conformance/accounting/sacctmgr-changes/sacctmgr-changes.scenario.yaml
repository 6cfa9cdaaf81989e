# Recorded on Slurm 26.11.0-0rc1 with slurmdbd.
title: What sacctmgr prints for changes, and what it shows afterwards
steps:
  - run: sacctmgr -i add qos high Priority=10 MaxWall=90 MaxTRES=cpu=8,mem=1500,gres/gpu=2 Flags=DenyOnLimit,OverPartQOS MaxJobs=3 MaxSubmit=4 GrpCPUs=9 Description="Fast Jobs"
    user: root
    stdout: |2
       Adding QOS(s)
        high
       Settings
        Description    = fast jobs
        Flags                    = DenyOnLimit,OverPartQOS
        GrpTRES                  = cpu=9
        MaxJobsPerUser = 3
        MaxSubmitJobsPerUser     = 4
        MaxTRESPerJob            = cpu=8,gres/gpu=2,mem=1500M
        MaxWall                  = 01:30:00
        Priority                 = 10
  - run: sacctmgr -i add qos Low,mid
    user: root
    stdout: |2
       Adding QOS(s)
        low
        mid
       Settings
        Description    = mid
  - run: sacctmgr -i create qos name=low,extra UsageFactor=2 GraceTime=70
    user: root
    stdout: |2
       Adding QOS(s)
        extra
       Settings
        Description    = extra
        GraceTime                = 70
        UsageFactor              = 2.0000
  - run: sacctmgr -i add qos bad MaxTRES=gres/foo=1
    user: root
    exit: 1
    stderr_has:
      - "sacctmgr: error: slurmdb_format_tres_str: no TRES known by type gres/foo"
  - run: sacctmgr -i add qos bad Flags=nosuch
    user: root
    exit: 1
    stdout: |2
       Unknown QOS flag used in:
        'nosuch'
       Valid QOS flags are
        'DenyOnLimit,EnforceUsageThreshold,PartitionMinNodes,PartitionMaxNodes,PartitionTimeLimit,RequiresReservation,OverPartQOS,NoReserve,NoDecay,Relative,UsageFactorSafe'
  - run: sacctmgr -i add qos bad nosuch=1
    user: root
    exit: 1
    stdout: |2
       Unknown option: nosuch=1
       Use keyword 'where' to modify condition
  - run: sacctmgr -i add qos bad MaxJobs=x
    user: root
    stdout: |2
       Adding QOS(s)
        bad
       Settings
        Description    = bad
    stderr_has:
      - "sacctmgr: error: Invalid value for MaxJobsPU (x)"
  - run: sacctmgr -i add qos bad MaxWall=x
    user: root
    exit: 1
    stderr_has:
      - "Bad MaxWall time format: MaxWall=x"
  - run: sacctmgr -i add qos
    user: root
    exit: 1
    stderr_has:
      - "Need name of qos to add."
  - run: sacctmgr -i add account Science MaxWall=120 GrpTRES=cpu=6 MaxTRES=cpu=4,node=2 qos=normal,high defaultqos=high fairshare=5
    user: root
    stdout: |2
       Adding Account(s)
        science
       Settings
        Description     = Account Name
        Organization    = Parent/Account Name
       Associations =
        C = cluster    A = science
       Settings
        Fairshare     = 5
        GrpTRES       = cpu=6
        MaxTRES       = cpu=4,node=2
        MaxWall       = 02:00:00
        QOS           = high,normal
        DefQOS        = high
  - run: sacctmgr -i add account physics,chem parent=science
    user: root
    stdout: |2
       Adding Account(s)
        physics
        chem
       Settings
        Description     = Account Name
        Organization    = Parent/Account Name
       Associations =
        C = cluster    A = physics
        C = cluster    A = chem
       Settings
        Parent        = science
  - run: sacctmgr -i add account name=bio,chem
    user: root
    stdout: |2
       Adding Account(s)
        bio
       Settings
        Description     = Account Name
        Organization    = Parent/Account Name
       Associations =
        C = cluster    A = bio
      Already existing account chem on cluster cluster
  - run: sacctmgr -i add account arts organization=Humanities cluster=cluster
    user: root
    stdout: |2
       Adding Account(s)
        arts
       Settings
        Description     = Account Name
        Organization    = humanities
       Associations =
        C = cluster    A = arts
       Settings
  - run: sacctmgr -i add account x cluster=other
    user: root
    exit: 1
    stderr_has:
      - "error: Cluster 'other' has not been added yet, please contact your admin before adding accounts to it"
  - run: sacctmgr -i add account
    user: root
    exit: 1
    stderr_has:
      - "Need name of account to add."
  - run: sacctmgr -i add user alice account=physics,chem MaxJobs=2 MaxTRES=cpu=2
    user: root
    stdout: |2
       Adding User(s)
        alice
       Settings
       Associations =
        C = cluster    A = physics              U = alice
        C = cluster    A = chem                 U = alice
       Non Default Settings
        MaxJobs       = 2
        MaxTRES       = cpu=2
  - run: sacctmgr -i add user name=bob defaultaccount=bio
    user: root
    stdout: |2
       Adding User(s)
        bob
       Settings
        Default Account = bio
       Associations =
        C = cluster    A = bio                  U = bob
  - run: sacctmgr -i add user bob account=physics partition=main,big qos+=low
    user: root
    stdout: |2
       Associations =
        C = cluster    A = physics              U = bob       P = main
        C = cluster    A = physics              U = bob       P = big
       Non Default Settings
        QOS           = +low
  - run: sacctmgr -i add user carol account=bio adminlevel=operator
    user: root
    stdout: |2
       Adding User(s)
        carol
       Settings
        Admin Level     = Operator
       Associations =
        C = cluster    A = bio                  U = carol
  - run: sacctmgr -i add user bob account=arts defaultaccount=arts
    user: root
    stdout: |2
       Associations =
        C = cluster    A = arts                 U = bob
  - run: sacctmgr -iQ add user alice account=bio
    user: root
    stdout: |2
       Associations =
        C = cluster    A = bio                  U = alice
  - run: sacctmgr -i add user alice account=arts nosuch=1
    user: root
    exit: 1
    stderr_has:
      - "Unknown option: nosuch=1"
  - run: sacctmgr -P show user
    user: root
    stdout: |
      User|Def Acct|Admin
      alice|physics|None
      bob|arts|None
      carol|bio|Operator
      root|root|Administrator
  - run: sacctmgr -P show assoc
    user: root
    stdout: |
      Cluster|Account|User|Partition|Share|Priority|GrpJobs|GrpTRES|GrpSubmit|GrpWall|GrpTRESMins|MaxJobs|MaxTRES|MaxTRESPerNode|MaxSubmit|MaxWall|MaxTRESMins|QOS|Def QOS|GrpTRESRunMins
      cluster|root|||1|||||||||||||normal||
      cluster|root|root||1|||||||||||||normal||
      cluster|arts|||1|||||||||||||normal||
      cluster|arts|bob||1|||||||||||||normal||
      cluster|bio|||1|||||||||||||normal||
      cluster|bio|alice||1|||||||||||||normal||
      cluster|bio|bob||1|||||||||||||normal||
      cluster|bio|carol||1|||||||||||||normal||
      cluster|science|||5|||cpu=6|||||cpu=4,node=2|||02:00:00||high,normal|high|
      cluster|chem|||1||||||||cpu=4,node=2|||02:00:00||high,normal|high|
      cluster|chem|alice||1|||||||2|cpu=2,node=2|||02:00:00||high,normal|high|
      cluster|physics|||1||||||||cpu=4,node=2|||02:00:00||high,normal|high|
      cluster|physics|alice||1|||||||2|cpu=2,node=2|||02:00:00||high,normal|high|
      cluster|physics|bob|big|1||||||||cpu=4,node=2|||02:00:00||high,low,normal|high|
      cluster|physics|bob|main|1||||||||cpu=4,node=2|||02:00:00||high,low,normal|high|
  - run: sacctmgr -P show qos
    user: root
    stdout: |
      Name|Priority|GraceTime|Preempt|PreemptExemptTime|PreemptMode|Flags|UsageThres|UsageFactor|GrpTRES|GrpTRESMins|GrpTRESRunMins|GrpJobs|GrpSubmit|GrpWall|MaxTRES|MaxTRESPerNode|MaxTRESMins|MaxWall|MaxTRESPU|MaxJobsPU|MaxSubmitPU|MaxTRESPA|MaxTRESRunMinsPA|MaxTRESRunMinsPU|MaxJobsPA|MaxSubmitPA|MinTRES
      normal|0|00:00:00|||cluster|||1.000000|||||||||||||||||||
      high|10|00:00:00|||cluster|DenyOnLimit,OverPartQOS||1.000000|cpu=9||||||cpu=8,gres/gpu=2,mem=1500M|||01:30:00||3|4||||||
      low|0|00:00:00|||cluster|||1.000000|||||||||||||||||||
      mid|0|00:00:00|||cluster|||1.000000|||||||||||||||||||
      extra|0|00:01:10|||cluster|||2.000000|||||||||||||||||||
      bad|0|00:00:00|||cluster|||1.000000|||||||||||||||||||
  - run: sacctmgr show qos high
    user: root
    stdout: |2
            Name   Priority  GraceTime    Preempt   PreemptExemptTime PreemptMode                                    Flags UsageThres UsageFactor       GrpTRES   GrpTRESMins GrpTRESRunMin GrpJobs GrpSubmit     GrpWall       MaxTRES MaxTRESPerNode   MaxTRESMins     MaxWall     MaxTRESPU MaxJobsPU MaxSubmitPU     MaxTRESPA       MaxTRESRunMinsPA       MaxTRESRunMinsPU MaxJobsPA MaxSubmitPA       MinTRES
      ---------- ---------- ---------- ---------- ------------------- ----------- ---------------------------------------- ---------- ----------- ------------- ------------- ------------- ------- --------- ----------- ------------- -------------- ------------- ----------- ------------- --------- ----------- ------------- ---------------------- ---------------------- --------- ----------- -------------
            high         10   00:00:00                                    cluster                  DenyOnLimit,OverPartQOS               1.000000         cpu=9                                                           cpu=8,gres/g+                                 01:30:00                       3           4
  - run: sacctmgr show assoc user=alice
    user: root
    stdout: |2
         Cluster    Account       User  Partition     Share   Priority GrpJobs       GrpTRES GrpSubmit     GrpWall   GrpTRESMins MaxJobs       MaxTRES MaxTRESPerNode MaxSubmit     MaxWall   MaxTRESMins                  QOS   Def QOS GrpTRESRunMin
      ---------- ---------- ---------- ---------- --------- ---------- ------- ------------- --------- ----------- ------------- ------- ------------- -------------- --------- ----------- ------------- -------------------- --------- -------------
         cluster        bio      alice                    1                                                                                                                                                             normal
         cluster       chem      alice                    1                                                                            2  cpu=2,node=2                             02:00:00                        high,normal      high
         cluster    physics      alice                    1                                                                            2  cpu=2,node=2                             02:00:00                        high,normal      high
  - run: sacctmgr -P show user bob withassoc
    user: root
    stdout: |
      User|Def Acct|Admin|Cluster|Account|Partition|Share|Priority|MaxJobs|MaxNodes|MaxCPUs|MaxSubmit|MaxWall|MaxCPUMins|QOS|Def QOS
      bob|arts|None|cluster|arts||1||||||||normal|
      bob|arts|None|cluster|bio||1||||||||normal|
      bob|arts|None|cluster|physics|big|1|||2|4||02:00:00||high,low,normal|high
      bob|arts|None|cluster|physics|main|1|||2|4||02:00:00||high,low,normal|high
  - run: sacctmgr -P show account physics withassoc
    user: root
    stdout: |
      Account|Descr|Org|Cluster|ParentName|User|Share|Priority|GrpJobs|GrpNodes|GrpCPUs|GrpMem|GrpSubmit|GrpWall|GrpCPUMins|MaxJobs|MaxNodes|MaxCPUs|MaxSubmit|MaxWall|MaxCPUMins|QOS|Def QOS
      physics|physics|science|cluster|science||1||||||||||2|4||02:00:00||high,normal|high
      physics|physics|science|cluster||alice|1|||||||||2|2|2||02:00:00||high,normal|high
      physics|physics|science|cluster||bob|1||||||||||2|4||02:00:00||high,low,normal|high
      physics|physics|science|cluster||bob|1||||||||||2|4||02:00:00||high,low,normal|high
  - run: sacctmgr show account
    user: root
    stdout: |2
         Account                Descr                  Org
      ---------- -------------------- --------------------
            arts                 arts           humanities
             bio                  bio                  bio
            chem                 chem              science
         physics              physics              science
            root default root account                 root
         science              science              science
  - run: sacctmgr show assoc tree format=account,user,parentname
    user: root
    stdout: |
      Account                    User ParentName
      -------------------- ---------- ----------
      root
       root                      root
       arts                                 root
        arts                      bob
       bio                                  root
        bio                     alice
        bio                       bob
        bio                     carol
       science                              root
        chem                             science
         chem                   alice
        physics                          science
         physics                alice
         physics                  bob
         physics                  bob
  - run: sacctmgr -P show assoc format=account,user,parentname,maxcpus,grpcpus,qos,defaultqos woplimits
    user: root
    stdout: |
      Account|User|ParentName|MaxCPUs|GrpCPUs|QOS|Def QOS
      root|||||normal|
      root|root|||||
      arts||root||||
      arts|bob|||||
      bio||root||||
      bio|alice|||||
      bio|bob|||||
      bio|carol|||||
      science||root|4|6|high,normal|high
      chem||science||||
      chem|alice||2|||
      physics||science||||
      physics|alice||2|||
      physics|bob||||low|
      physics|bob||||low|
  - run: sacctmgr -P show assoc account=science withsubaccounts format=account,user
    user: root
    stdout: |
      Account|User
      science|
      chem|
      chem|alice
      physics|
      physics|alice
      physics|bob
      physics|bob
  - run: sacctmgr -P show assoc parent=science format=account,user
    user: root
    stdout: |
      Account|User
      chem|
      physics|
  - run: sacctmgr -P show assoc qos=low format=account,user,partition
    user: root
    stdout: |
      Account|User|Partition
      physics|bob|big
      physics|bob|main
  - run: sacctmgr -P show assoc partition=main format=account,user,partition
    user: root
    stdout: |
      Account|User|Partition
      physics|bob|main
  - run: sacctmgr -P show assoc user= format=account,user
    user: root
    stdout: |
      Account|User
      root|
      arts|
      bio|
      science|
      chem|
      physics|
  - run: sacctmgr -P show assoc onlydefaults format=account,user
    user: root
    stdout: |
      Account|User
      root|root
      arts|bob
      bio|carol
      physics|alice
  - run: sacctmgr -P show user format=user,account,qos
    user: root
    stdout: |
      User|Account|QOS
      alice||
      bob||
      carol||
      root||
  - run: sacctmgr -P -s show user account=bio format=user,account
    user: root
    stdout: |
      User|Account
      alice|bio
      bob|bio
      carol|bio
      root|
  - run: sacctmgr -P show user account=bio format=user
    user: root
    stdout: |
      You requested options that are only valid when querying with the withassoc option.
      Are you sure you want to continue? (You have 30 seconds to decide)
      (N/y):
      error: Inappropriate ioctl for device
      Aborted
  - run: sacctmgr -P show user defaultaccount=arts format=user
    user: root
    stdout: |
      User
      bob
  - run: sacctmgr -P show cluster format=cluster,qos
    user: root
    stdout: |
      Cluster|QOS
      cluster|normal
  - run: sacctmgr -P show assoc nosuch=1
    user: root
    exit: 1
    stderr_has:
      - "Unknown condition: nosuch=1"
  - run: sacctmgr -i modify qos high set MaxWall=-1 MaxTRES=cpu=-1,node=1 Flags-=DenyOnLimit
    user: root
    stdout: |2
       Modified qos...
        high
  - run: sacctmgr -i modify qos where name=nosuch set Priority=1
    user: root
    exit: 1
    stdout: "  Nothing modified"
  - run: sacctmgr -i modify qos mid set Priority=0
    user: root
    stdout: |2
       Modified qos...
        mid
  - run: sacctmgr -i modify account science set MaxJobs=7 qos+=mid
    user: root
    stdout: |2
       Modified account associations...
        C = cluster    A = science of root
        C = cluster    A = chem
        C = cluster    A = chem                 U = alice
        C = cluster    A = physics
        C = cluster    A = physics              U = alice
        C = cluster    A = physics              U = bob       P = big
        C = cluster    A = physics              U = bob       P = main
  - run: sacctmgr -i modify account where name=chem set description=Chemistry
    user: root
    stdout: |2
       Modified accounts...
        chem
  - run: sacctmgr -i modify account nosuch set MaxJobs=1
    user: root
    exit: 1
    stdout: |2
       Modified account associations...
        Nothing modified
  - run: sacctmgr -i modify account bio set parent=science
    user: root
    stdout: |2
       Modified account associations...
        C = cluster    A = bio of root
        C = cluster    A = bio                  U = alice
        C = cluster    A = bio                  U = bob
        C = cluster    A = bio                  U = carol
  - run: sacctmgr -i modify user alice set MaxJobs=-1
    user: root
    stdout: |2
       Modified user associations...
        C = cluster    A = bio                  U = alice
        C = cluster    A = chem                 U = alice
        C = cluster    A = physics              U = alice
  - run: sacctmgr -i modify user where name=alice account=chem set qos-=mid
    user: root
    stdout: |2
       Modified user associations...
        C = cluster    A = chem                 U = alice
  - run: sacctmgr -i modify user alice where account=chem set qos=low
    user: root
    exit: 1
    stdout: " Modified user associations..."
    stderr_has:
      - "sacctmgr: error:"
      - "These associations don't have access to their default qos."
      - "Please give them access before they the default can be set to this."
      - "DefQOS = high       C = cluster    A = chem                 U = alice"
      - "Error with request: This request would make it so some associations would not have access to their default qos."
  - run: sacctmgr -i modify user alice where account=physics set qos=low defaultqos=low
    user: root
    stdout: |2
       Modified user associations...
        C = cluster    A = physics              U = alice
  - run: sacctmgr -i modify user alice where account=physics set qos+=extra
    user: root
    stdout: |2
       Modified user associations...
        C = cluster    A = physics              U = alice
  - run: sacctmgr -i modify user alice set defaultaccount=chem
    user: root
    stdout: |2
       Modified users...
        alice
  - run: sacctmgr -i modify user alice set defaultaccount=arts
    user: root
    exit: 1
    stdout: |2
       Modified users...
       Can't modify because these users aren't associated with new default account 'arts'...
        U = alice C = cluster
  - run: sacctmgr -i modify user alice set adminlevel=operator
    user: root
    stdout: |2
       Modified users...
        alice
  - run: sacctmgr -i modify user alice
    user: root
    exit: 1
    stderr_has:
      - "You didn't give me anything to set"
  - run: sacctmgr -i modify cluster cluster set MaxSubmit=50
    user: root
    stdout: |2
       Setting
        Default Limits:
        MaxSubmitJobs = 50
       Modified cluster defaults for associations...
        C = cluster    A = root
        C = cluster    A = root                 U = root
        C = cluster    A = arts
        C = cluster    A = arts                 U = bob
        C = cluster    A = science
        C = cluster    A = bio
        C = cluster    A = bio                  U = alice
        C = cluster    A = bio                  U = bob
        C = cluster    A = bio                  U = carol
        C = cluster    A = chem
        C = cluster    A = chem                 U = alice
        C = cluster    A = physics
        C = cluster    A = physics              U = alice
        C = cluster    A = physics              U = bob       P = big
        C = cluster    A = physics              U = bob       P = main
  - run: sacctmgr -i modify user bob set defaultaccount=bio
    user: bob
    stdout: |2
       Modified users...
        bob
  - run: sacctmgr -i modify user bob set MaxJobs=9
    user: bob
    exit: 1
    stdout: |2
       Modified user associations...
        Nothing modified
  - run: sacctmgr -i modify qos low set MaxJobs=9
    user: bob
    exit: 1
    stderr_has:
      - "sacctmgr: error: Your user doesn't have privilege to perform this action"
      - "Error with request: Access/permission denied"
  - run: sacctmgr -i add qos q
    user: bob
    exit: 1
    stdout: |2
       Adding QOS(s)
        q
       Settings
        Description    = q
    stderr_has:
      - "Problem adding QOS: Access/permission denied"
  - run: sacctmgr -i add account a
    user: bob
    exit: 1
    stderr_has:
      - "error: Only admins/operators/coordinators can add accounts"
  - run: sacctmgr -i delete user alice
    user: bob
    exit: 1
    stderr_has:
      - "sacctmgr: error: Your user doesn't have privilege to perform this action"
      - "Error with request: Access/permission denied"
  - run: sacctmgr -P show assoc format=account,user,partition,qos,defaultqos,maxjobs,maxsubmit,maxtres,maxwall
    user: root
    stdout: |
      Account|User|Partition|QOS|Def QOS|MaxJobs|MaxSubmit|MaxTRES|MaxWall
      root|||normal|||50||
      root|root||normal|||50||
      arts|||normal|||50||
      arts|bob||normal|||50||
      science|||high,mid,normal|high|7|50|cpu=4,node=2|02:00:00
      bio|||high,mid,normal|high|7|50|cpu=4,node=2|02:00:00
      bio|alice||high,mid,normal|high|7|50|cpu=4,node=2|02:00:00
      bio|bob||high,mid,normal|high|7|50|cpu=4,node=2|02:00:00
      bio|carol||high,mid,normal|high|7|50|cpu=4,node=2|02:00:00
      chem|||high,mid,normal|high|7|50|cpu=4,node=2|02:00:00
      chem|alice||high,normal|high|7|50|cpu=2,node=2|02:00:00
      physics|||high,mid,normal|high|7|50|cpu=4,node=2|02:00:00
      physics|alice||extra,low|low|7|50|cpu=2,node=2|02:00:00
      physics|bob|big|high,low,mid,normal|high|7|50|cpu=4,node=2|02:00:00
      physics|bob|main|high,low,mid,normal|high|7|50|cpu=4,node=2|02:00:00
  - run: sacctmgr -P show qos format=name,flags,maxtres,maxwall,descr
    user: root
    stdout: |
      Name|Flags|MaxTRES|MaxWall|Descr
      normal||||Normal QOS default
      high|OverPartQOS|gres/gpu=2,mem=1500M,node=1||fast jobs
      low||||low
      mid||||mid
      extra||||extra
      bad||||bad
  - run: sacctmgr -i delete user alice account=chem
    user: root
    exit: 1
    stderr_has:
      - "Error with request: You can not remove the default account of a user"
      - "C = cluster         A = chem       U = alice"
      - "You must change the default account of these users or remove the users completely from the affected clusters to allow these changes."
      - "Changes Discarded"
  - run: sacctmgr -i delete user alice account=physics
    user: root
    stdout: |2
       Deleting user associations...
        C = cluster    A = physics    U = alice
  - run: sacctmgr -i delete user bob where partition=big
    user: root
    stdout: |2
       Deleting user associations...
        C = cluster    A = physics    U = bob       P = big
  - run: sacctmgr -i delete account chem
    user: root
    exit: 1
    stderr_has:
      - "Error with request: You can not remove the default account of a user"
      - "C = cluster         A = chem       U = alice"
      - "Please either remove the accounts listed above from list and resubmit,"
      - "or change these users' default accounts to remove the account(s)."
      - "Changes Discarded"
  - run: sacctmgr -i delete account arts
    user: root
    stdout: |2
       Deleting accounts...
        arts
  - run: sacctmgr -i delete account nosuch
    user: root
    exit: 1
    stdout: " Nothing deleted"
  - run: sacctmgr -i delete account root
    user: root
    exit: 1
    stderr_has:
      - "You are not allowed to remove the root account."
      - "Use remove cluster instead."
  - run: sacctmgr -i delete qos mid
    user: root
    stdout: |2
       Deleting QOS(s)...
        mid
  - run: sacctmgr -i delete qos nosuch
    user: root
    exit: 1
    stdout: "  Nothing deleted"
  - run: sacctmgr -i remove user carol account=bio
    user: root
    stdout: |2
       Deleting user associations...
        C = cluster    A = bio        U = carol
       Deleting users (No Associations)...
        carol
  - run: sacctmgr -i delete user
    user: root
    exit: 1
    stderr_has:
      - "No conditions given to remove, not executing."
  - run: sacctmgr -P show assoc format=account,user,partition,qos,defaultqos
    user: root
    stdout: |
      Account|User|Partition|QOS|Def QOS
      root|||normal|
      root|root||normal|
      science|||high,normal|high
      bio|||high,normal|high
      bio|alice||high,normal|high
      bio|bob||high,normal|high
      chem|||high,normal|high
      chem|alice||high,normal|high
      physics|||high,normal|high
      physics|bob|main|high,low,normal|high
  - run: sacctmgr -P show user
    user: root
    stdout: |
      User|Def Acct|Admin
      alice|chem|Operator
      bob|bio|None
      root|root|Administrator
  - run: sacctmgr -P show account
    user: root
    stdout: |
      Account|Descr|Org
      bio|bio|bio
      chem|chemistry|science
      physics|physics|science
      root|default root account|root
      science|science|science
  - run: sacctmgr add account noconfirm
    user: root
    stdout: |2
       Adding Account(s)
        noconfirm
       Settings
        Description     = Account Name
        Organization    = Parent/Account Name
       Associations =
        C = cluster    A = noconfirm
      Would you like to commit changes? (You have 30 seconds to decide)
      (N/y):
      error: Inappropriate ioctl for device
       Changes Discarded
  - run: sacctmgr -nP show account noconfirm
    user: root
    stdout: ""
  - run: sacctmgr -r -i add account readonly
    user: root
    exit: 1
    stderr_has:
      - "Can't run this command in readonly mode."
