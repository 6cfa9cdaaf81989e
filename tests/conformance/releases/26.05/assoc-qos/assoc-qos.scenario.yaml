# Recorded on Slurm 26.05.3 with Lua 5.4.
title: Reading job_desc.assoc_qos for a user without an association
slurm: "26.05"
steps:
  - run: sbatch --parsable -J read -H job.sh
    stdout: "1"
  - log_has:
      - "lua: T before: default_account=nil default_qos=nil;"
      - "lua: T after: assoc_qos=nil;"
  - log_count: {"T after": 1}
  - run: scontrol ping
    stdout: "Slurmctld(primary) at head is UP"
