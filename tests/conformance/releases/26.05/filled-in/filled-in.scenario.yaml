# Recorded on Slurm 26.05.3 with Lua 5.4.
title: The environment of a request, and what a job record holds that nobody asked for
slurm: "26.05"
steps:
  - run: sbatch --parsable -J running -c 2 --ntasks-per-node=2 job.sh
    stdout: "1"
  - log_has: ["lua: T environment: SLURM_JOB_NAME=nil SLURM_NTASKS=nil SLURM_TRES_PER_TASK='cpu=2';"]
  - until: {job: 1, state: RUNNING, within: 30}
  - run: scontrol update JobId=1 Comment=x
  - log_has:
      - "lua: T change: group_id=99 min_nodes=4294967294 max_nodes=4294967294;"
      - "lua: T job: priority=1 std_out='slurm-%j.out';"
  - run: sbatch --parsable -J held -H -N 2 job.sh
    stdout: "2"
  - run: scontrol update JobId=2 NumNodes=1
  - log_has:
      - "lua: T environment: SLURM_JOB_NAME=nil SLURM_NTASKS=nil SLURM_TRES_PER_TASK=nil;"
      - "lua: T change: group_id=99 min_nodes=1 max_nodes=1;"
      - "lua: T job: priority=0 std_out='slurm-%j.out';"
