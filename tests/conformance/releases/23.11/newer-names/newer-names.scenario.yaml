# Recorded on Slurm 23.11.11 with Lua 5.4.
title: Fields, constants and functions that only some releases have
slurm: "23.11"
steps:
  - run: sbatch --parsable -J write job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T functions: get_qos_priority=nil to_json=nil from_json=nil to_yaml=nil from_yaml=nil;"
      - "lua: T flags: GRES_ALLOW_TASK_SHARING=1099511627776 STEPMGR_ENABLED=nil SPREAD_SEGMENTS=nil EXPEDITED_REQUEUE=nil;"
      - "lua: T partition: max_cpus_per_node=4294967295 max_cpus_per_socket=4294967295;"
      - "error: _set_job_field: unrecognized field: segment_size"
      - "error: _set_job_field: unrecognized field: core_spec"
      - "lua: T written: selinux_context='2' mcs_label='2' power_flags=2 segment_size=nil core_spec=nil;"
  - log_count: {"unrecognized field": 2}
  - run: sbatch --parsable -J first -H job.sh
    stdout: "1"
  - run: sbatch --parsable -J second -d afterok:1 job.sh
    stdout: "2"
  - run: scontrol update JobId=2 Comment=x
  - log_has:
      - "lua: T job: orig_dependency=nil curr_dependency=nil segment_size=nil;"
      - "lua: T job: sluid='nil';"
