# Recorded on Slurm 26.05.3 with Lua 5.4.
title: The record of a GPU job that named two partitions, and the log line for an error
slurm: "26.05"
steps:
  - run: sbatch --parsable -J gpu -p main,gpu -c 2 --gres=gpu:1 job.sh
    stdout: "1"
  - until: {job: 1, state: COMPLETED, within: 30}
  - log_has:
      - "lua: T record: partition='main,gpu' tres_per_node='gres/gpu:1' tres_per_task='cpu=2' gres_used='gpu:1' user_name=nil exit_code=0;"
      - "lua: T newer: sluid='string' segment_size=0 log_user=function;"
  - run: sbatch --parsable -J raise -H job.sh
    stdout: "2"
  - run: scancel 2
  - until: {job: 2, state: CANCELLED, within: 30}
  - log_has: ["jobcomp.lua:19: jobcomp went wrong"]
  - log_has: ["error: jobcomp_p_record_job_end/lua: "]
