# Recorded on Slurm 26.05.3 with Lua 5.4.
title: Whether a script's globals outlive scontrol reconfigure
slurm: "26.05"
steps:
  - run: sbatch --parsable -J before -H job.sh
    stdout: "1"
  - log_has: ["lua: T before is call 1;"]
  - run: scontrol reconfigure
    user: root
  - sleep: 4
  - run: sbatch --parsable -J after -H job.sh
    stdout: "2"
  - log_has: ["lua: T after is call 1;"]
