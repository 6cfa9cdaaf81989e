# Recorded on Slurm 26.05.3 with Lua 5.4.
title: What is logged when an edited script does not load
slurm: "26.05"
steps:
  - run: sbatch --parsable -J a -H job.sh
    stdout: "1"
  - log_has: ["lua: T first version runs for a;"]
  - copy: {from: raises.lua, to: job_submit.lua}
  - run: sbatch --parsable -J b -H job.sh
    stdout: "2"
  - log_has:
      - "job_submit.lua:1: top level went wrong"
      - "job_submit.lua:1: top level went wrong, using previous script"
      - "lua: T first version runs for b;"
  - log_has:
      - "error: slurm_lua_loadscript: lua_pcall("
      - "error: job_submit/lua: "
  - log_count: {"lua_pcall(": 1}
  - copy: {from: half.lua, to: job_submit.lua}
  - run: sbatch --parsable -J c -H job.sh
    stdout: "3"
  - log_has:
      - "job_submit.lua: missing required function slurm_job_modify"
      - "job_submit.lua: required function(s) not present, using previous script"
      - "lua: T first version runs for c;"
  - log_has: ["error: job_submit/lua: "]
  - restart: slurmctld
  - log_has:
      - "job_submit.lua: missing required function slurm_job_modify"
      - "job_submit.lua: required function(s) not present"
      - "fatal: failed to initialize job_submit plugin"
  - log_has: ["error: job_submit/lua: "]
  - log_count: {"required function(s) not present": 2}
