# Recorded on Slurm 26.05.3 with Lua 5.4.
title: A burst buffer script without the two test functions
slurm: "26.05"
steps:
  - log_has:
      - "burst_buffer.lua: missing required function slurm_bb_test_data_in"
      - "burst_buffer.lua: missing required function slurm_bb_test_data_out"
      - "burst_buffer.lua: required function(s) not present"
      - "fatal: failed to initialize burst_buffer plugin"
  - log_has: ["error: burst_buffer/lua: "]
  - log_count: {"Running as primary controller": 0, "missing required function": 2}
