# Recorded on Slurm 26.11.0-0rc1 with slurmdbd.
title: AllowGroups, the flags of a QOS, and limits on nodes and GRES
steps:
  - run: sacctmgr -i add qos lifted Flags=PartitionTimeLimit,PartitionMaxNodes
    user: root
  - run: sacctmgr -i add qos reserved Flags=RequiresReservation
    user: root
  - run: sacctmgr -i add qos nodes MaxTRES=node=2
    user: root
  - run: sacctmgr -i add qos gres MaxTRES=gres/fpga=2 MaxTRESPerUser=gres/fpga=3
    user: root
  - run: sacctmgr -i add qos strict MaxTRES=gres/fpga=2,mem=4G Flags=DenyOnLimit
    user: root
  - run: sacctmgr -i add qos day MaxWall=1-0
    user: root
  - run: sacctmgr -i add account physics qos+=lifted,reserved,nodes,gres,strict,day
    user: root
  - run: sacctmgr -i add user alice,bob account=physics
    user: root
  - sleep: 1
  - run: sbatch -J group -p bobs job.sh
    stdout: "Submitted batch job 1"
  - run: sbatch -J member -p bobs job.sh
    user: bob
    stdout: "Submitted batch job 2"
  - run: sbatch -J lifted -p small -q lifted -t 60 -N 2 job.sh
    stdout: "Submitted batch job 3"
  - run: sbatch -J lifted-default -p small -q lifted job.sh
    stdout: "Submitted batch job 4"
  - run: sbatch -J not-lifted -p small -t 60 job.sh
    stdout: "Submitted batch job 5"
  - run: sbatch -J reserved -q reserved job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: Batch job submission failed: Invalid qos specification"
  - run: sbatch -J range -q nodes -N 1-3 job.sh
    stdout: "Submitted batch job 6"
  - run: sbatch -J three -q nodes -N 3 job.sh
    stdout: "Submitted batch job 7"
  - run: sbatch -J gres-over -q gres -N 2 --gres=fpga:2 job.sh
    stdout: "Submitted batch job 8"
  - run: sbatch -J gres-fits -q gres --gres=fpga:2 job.sh
    stdout: "Submitted batch job 9"
  - run: sbatch -J gres-user -q gres --gres=fpga:2 job.sh
    stdout: "Submitted batch job 10"
  - run: sbatch -J gres-strict -q strict --gres=fpga:3 job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: QOSMaxGRESPerJob"
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - run: sbatch -J all-memory -q strict --mem=0 job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: QOSMaxMemoryPerJob"
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - run: sbatch -J day-in-small -q day -p small job.sh
    stdout: "Submitted batch job 11"
  - run: sbatch -J unlimited -q day -t UNLIMITED job.sh
    stdout: "Submitted batch job 12"
  - run: sbatch -J impossible -q day -t 2-0 --mem=99999 job.sh
    stdout: "Submitted batch job 13"
  - run: sbatch -J comma -q day, job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: Batch job submission failed: Invalid qos specification"
  - run: sbatch -J twice -q day,day job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: Batch job submission failed: Invalid qos specification"
  - run: sbatch --test-only -q strict --gres=fpga:3 job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: QOSMaxGRESPerJob"
      - "allocation failure: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - sleep: 35
  - run: squeue -h -S i -o "%j|%q|%P|%l|%D|%T|%r"
    user: root
    stdout: |
      group|normal|bobs|UNLIMITED|1|PENDING|uid 1000 not in group permitted to use this partition (bobs). groups allowed: bob
      member|normal|bobs|UNLIMITED|1|RUNNING|None
      lifted|lifted|small|1:00:00|2|RUNNING|None
      lifted-default|lifted|small|30:00|1|RUNNING|None
      not-lifted|normal|small|1:00:00|1|PENDING|PartitionTimeLimit
      range|nodes|main|UNLIMITED|2|RUNNING|None
      three|nodes|main|UNLIMITED|3|PENDING|QOSMaxNodePerJobLimit
      gres-over|gres|main|UNLIMITED|2|PENDING|QOSMaxGRESPerJob
      gres-fits|gres|main|UNLIMITED|1|RUNNING|None
      gres-user|gres|main|UNLIMITED|1|PENDING|QOSMaxGRESPerUser
      day-in-small|day|small|1-00:00:00|1|PENDING|PartitionTimeLimit
      unlimited|day|main|UNLIMITED|1|PENDING|QOSMaxWallDurationPerJobLimit
      impossible|day|main|2-00:00:00|1|PENDING|QOSMaxWallDurationPerJobLimit
