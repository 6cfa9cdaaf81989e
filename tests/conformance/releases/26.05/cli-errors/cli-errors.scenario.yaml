# Recorded on Slurm 26.05.3 with Lua 5.4.
title: log_user, a Lua error and a newer error name in cli_filter
slurm: "26.05"
steps:
  - run: sbatch --parsable -J tell -H job.sh
    stdout: "1"
    stderr_has:
      - "sbatch: lua: T log_user is a function;"
      - "sbatch: error: cli_filter_p_pre_submit/lua: "
      - "cli_filter.lua: [string \"slurm.user_msg (string.format(table.unpack({....\"]:1: attempt to call a nil value (field 'user_msg')"
  - run: sbatch --parsable -J no-time -H job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: lua: give a time limit"
      - "sbatch: error: cli_filter plugin terminated with error"
  - run: sbatch --parsable -J code -H job.sh
    exit: 1
    stderr_has: ["sbatch: error: cli_filter plugin terminated with error"]
