# Recorded on Slurm 26.05.3 with Lua 5.4.
title: How a number looks when it is joined to text
slurm: "26.05"
steps:
  - run: sbatch --parsable -J text -H -t 5 job.sh
    stdout: "1"
  - log_has:
      - "lua: T Lua 5.4: user 1000.0, limit 5.0;"
      - "lua: T os.execute gives true;"
  - run: squeue -h -j 1 -o %k
    stdout: "5.0"
