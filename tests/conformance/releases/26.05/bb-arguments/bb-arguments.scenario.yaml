# Recorded on Slurm 26.05.3 with Lua 5.4.
title: The arguments of each burst buffer function, and the prefix of its log lines
slurm: "26.05"
steps:
  - sleep: 2
  - run: sbatch --parsable -J staged job.sh
    stdout: "1"
  - until: {job: 1, state: COMPLETED, within: 150}
  - sleep: 6
  - run: scontrol show bbstat word
  - log_has:
      - "lua: T job_process(DIR/script, 1000, 1000, JOB_INFO);"
      - "burst_buffer.lua: lua: T setup(1, 1000, 1000, fast, 1024, DIR/script, JOB_INFO);"
      - "burst_buffer.lua: lua: T data_in(1, DIR/script, 1000, 1000, JOB_INFO);"
      - "burst_buffer.lua: lua: T test_data_in(1, DIR/script, 1000, 1000, JOB_INFO);"
      - "burst_buffer.lua: lua: T real_size(1, 1000, 1000, JOB_INFO);"
      - "lua: T paths(1, DIR/script, DIR/path, 1000, 1000, JOB_INFO);"
      - "burst_buffer.lua: lua: T pre_run(1, DIR/script, 1000, 1000, JOB_INFO);"
      - "burst_buffer.lua: lua: T post_run(1, DIR/script, 1000, 1000, JOB_INFO);"
      - "burst_buffer.lua: lua: T data_out(1, DIR/script, 1000, 1000, JOB_INFO);"
      - "burst_buffer.lua: lua: T test_data_out(1, DIR/script, 1000, 1000, JOB_INFO);"
      - "burst_buffer.lua: lua: T job_teardown(1, DIR/script, false, 1000, 1000);"
      - "burst_buffer.lua: lua: T get_status(1000, 1000, word);"
      - "burst_buffer.lua: lua: T SLURM_SCRIPT_CONTEXT=nil;"
  - log_count: {"T test_data_in": 1}
