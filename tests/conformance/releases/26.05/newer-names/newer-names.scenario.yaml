# Recorded on Slurm 26.05.3 with Lua 5.4.
title: Fields, constants and functions that only some releases have
slurm: "26.05"
steps:
  - run: sbatch --parsable -J write job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T functions: get_qos_priority=function to_json=function from_json=function to_yaml=function from_yaml=function;"
      - "lua: T flags: GRES_ALLOW_TASK_SHARING=1099511627776 STEPMGR_ENABLED=2199023255552 SPREAD_SEGMENTS=8796093022208 EXPEDITED_REQUEUE=35184372088832;"
      - "lua: T partition: max_cpus_per_node=4294967295 max_cpus_per_socket=4294967295;"
      - "error: _set_job_field: unrecognized field: power_flags"
      - "lua: T written: selinux_context='2' mcs_label='2' power_flags=nil segment_size=2 core_spec=2;"
  - log_count: {"unrecognized field": 1}
  - run: sbatch --parsable -J first -H job.sh
    stdout: "1"
  - run: sbatch --parsable -J second -d afterok:1 job.sh
    stdout: "2"
  - run: scontrol update JobId=2 Comment=x
  - log_has:
      - "lua: T job: orig_dependency='afterok:1(unfulfilled)' curr_dependency='afterok:1(unfulfilled)' segment_size=0;"
      - "lua: T job: sluid='string';"
