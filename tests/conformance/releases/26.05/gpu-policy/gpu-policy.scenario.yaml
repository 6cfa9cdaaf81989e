# Recorded on Slurm 26.05.3 with Lua 5.4.
title: A GPU rule matches, and writes, only the spelling of its own release
slurm: "26.05"
steps:
  - run: sbatch --parsable -J old-rule -H --gres=gpu:1 job.sh
    stdout: "1"
  - run: squeue -h -j 1 -o %P
    stdout: "main"
  - run: sbatch --parsable -J new-rule -H --gres=gpu:1 job.sh
    stdout: "2"
  - run: squeue -h -j 2 -o %P
    stdout: "gpu"
  - run: sbatch --parsable -J alias job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has: ["lua: T alias: bare='gres/gpu:1' colon='gres/gres:gpu:1' slash='gres/gpu:1';"]
  - run: sbatch --parsable -J colon -H job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Invalid Trackable RESource (TRES) specification"]
  - run: sbatch --parsable -J slash -H job.sh
    stdout: "3"
  - run: sbatch --parsable -J bare -H job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Invalid Trackable RESource (TRES) specification"]
