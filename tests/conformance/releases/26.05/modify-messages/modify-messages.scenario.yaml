# Recorded on Slurm 26.05.3 with Lua 5.4.
title: Messages from slurm_job_modify, and updates of someone else's job
slurm: "26.05"
steps:
  - run: sbatch --parsable -J held -H job.sh
    stdout: "1"
  - run: scontrol update JobId=1 Comment=forbidden
    exit: 1
    stderr_has:
      - "scontrol: error: not that comment"
      - "Access/permission denied for job 1"
  - log_has: ["lua: T modify: comment='forbidden' uid=1000;"]
  - run: scontrol update JobId=1 Comment=foreign
    user: bob
    exit: 1
    stderr_has: ["Invalid user id for job 1"]
  - log_count: {"Message discarded": 0, "comment='foreign'": 0}
