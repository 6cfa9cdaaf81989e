# Recorded on Slurm 25.05.8 with Lua 5.4.
title: A burst buffer script without the two test functions
slurm: "25.05"
steps:
  - log_has:
      - "burst_buffer.lua: missing required function slurm_bb_test_data_in"
      - "burst_buffer.lua: missing required function slurm_bb_test_data_out"
      - "fatal: failed to initialize burst_buffer plugin"
  - log_has: ["error: burst_buffer/lua: "]
  - log_count: {"Running as primary controller": 0, "missing required function": 2}
