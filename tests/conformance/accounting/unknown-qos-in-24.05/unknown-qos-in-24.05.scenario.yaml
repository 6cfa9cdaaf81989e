# Recorded on Slurm 24.05.8 with slurmdbd.
title: Before 25.11, slurmctld ignores an unknown name in AllowQos or DenyQos, and a job has one QOS before 24.11
slurm: '24.05'
steps:
  - run: sacctmgr -i add qos high
    user: root
  - run: sacctmgr -i add account physics
    user: root
  - run: sacctmgr -i add user alice account=physics qos=normal,high
    user: root
  - sleep: 1
  - log_has: [Ignoring invalid Allow/DenyQOS value]
  - run: sbatch -H --parsable --wrap true
    stdout: '1'
  - run: sbatch -H --parsable -p some --wrap true
    stdout: '2'
  - run: sbatch -H --parsable -p none --wrap true
    exit: 1
    stdout: ''
    stderr_has: ['sbatch: error: Batch job submission failed: Invalid qos specification']
  - run: sbatch -H --parsable -q normal,high --wrap true
    exit: 1
    stdout: ''
    stderr_has: ['sbatch: error: Batch job submission failed: Invalid qos specification']
  - run: scontrol update PartitionName=some AllowQos=normal,other
    user: root
    stdout: ''
