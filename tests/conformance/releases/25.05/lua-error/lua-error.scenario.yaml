# Recorded on Slurm 25.05.8 with Lua 5.4.
title: What a Lua error does to a submission and to an update
slurm: "25.05"
steps:
  - run: sbatch --parsable -J fine -H -t 10 job.sh
    stdout: "1"
  - run: sbatch --parsable -J broken -H job.sh
    stdout: "2"
    stderr_has: ["sbatch: checking your job"]
  - log_has: ["job_submit.lua:5: submit went wrong"]
  - log_has: ["error: job_submit/lua: "]
  - run: squeue -h -S i -o "%i %j %k"
    stdout: "1 fine (null)\n2 broken half-done"
  - run: scontrol update JobId=1 TimeLimit=5
  - log_has: ["job_submit.lua:11: modify went wrong"]
  - log_has: ["error: job_modify/lua: "]
  - run: squeue -h -j 1 -o %l
    stdout: "5:00"
  - log_count: {"lua_pcall(": 0}
