# Recorded on Slurm 26.11.0-0rc1 with slurmdbd.
title: Limits on memory per GPU and on the GPUs of an exclusive job, and these jobs in sacct
steps:
  - run: sbatch --hold -q strict -G1 --mem-per-gpu=6G job.sh
    exit: 1
    stdout: ''
    stderr_has:
      - 'sbatch: error: QOSMaxMemoryPerJob'
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - run: sbatch --hold -q strict -p big --gres=gpu:1 job.sh
    exit: 1
    stdout: ''
    stderr_has:
      - 'sbatch: error: QOSMaxMemoryPerJob'
      - "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
  - run: sbatch --hold -q strict -p big --gres=gpu:1 --mem=1G job.sh
    stdout: Submitted batch job 1
  - run: sbatch --hold -p big,main -G2 --mem-per-gpu=3G job.sh
    stdout: Submitted batch job 2
  - run: sbatch -q onegpu --exclusive job.sh
    stdout: Submitted batch job 3
  - run: sbatch -q twogpus --exclusive job.sh
    stdout: Submitted batch job 4
  - until: {job: 4, state: RUNNING, within: 30}
  - run: sbatch -q twogpus -G1 job.sh
    stdout: Submitted batch job 5
  - run: "sbatch --hold -n1 : --hold -n2 job.sh"
    stdout: Submitted batch job 6
  - sleep: 7
  - run: squeue -h -S i -j 3,4,5 -o "%i %T %r"
    stdout: |-
      3 PENDING QOSMaxGRESPerJob
      4 RUNNING None
      5 PENDING QOSMaxGRESPerUser
  - run: sacct -nXP -j 1,2,4,6,7 -o jobid,state,reqtres,alloctres
    stdout: |-
      1|PENDING|billing=1,cpu=1,gres/gpu=1,mem=1G,node=1|
      2|PENDING|billing=1,cpu=1,gres/gpu=2,mem=6G,node=1|
      4|RUNNING|billing=1,cpu=1,mem=100M,node=1|billing=8,cpu=8,gres/gpu=2,mem=800M,node=1
      6|PENDING|billing=1,cpu=1,mem=100M,node=1|
      7|PENDING|billing=2,cpu=2,mem=200M,node=1|
  - run: sacct -nXP -j 1,2 -r big -o jobid
    stdout: '1'
  - run: scancel 1 2 3 4 5 6
    stdout: ''
