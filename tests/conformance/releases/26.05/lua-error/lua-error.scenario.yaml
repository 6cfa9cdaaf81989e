# Recorded on Slurm 26.05.3 with Lua 5.4.
title: What a Lua error does to a submission and to an update
slurm: "26.05"
steps:
  - run: sbatch --parsable -J fine -H -t 10 job.sh
    stdout: "1"
  - run: sbatch --parsable -J broken -H job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: "
      - "job_submit.lua:5: submit went wrong"
      - "sbatch: error: Batch job submission failed: Lua function execution failed due to runtime error"
  - log_has:
      - "job_submit.lua:5: submit went wrong"
      - "job_submit.lua:5: submit went wrong"
  - log_has:
      - "error: job_submit: lua_pcall("
      - "error: job_submit/lua: "
  - run: squeue -h -S i -o "%i %j %k"
    stdout: "1 fine (null)"
  - run: scontrol update JobId=1 TimeLimit=5
    exit: 1
    stderr_has:
      - "scontrol: error: "
      - "job_submit.lua:11: modify went wrong"
      - "Lua function execution failed due to runtime error for job 1"
  - log_has:
      - "job_submit.lua:11: modify went wrong"
      - "job_submit.lua:11: modify went wrong"
  - log_has:
      - "error: job_modify: lua_pcall("
      - "error: job_modify/lua: "
  - run: squeue -h -j 1 -o %l
    stdout: "10:00"
  - log_count: {"lua_pcall(": 2}
