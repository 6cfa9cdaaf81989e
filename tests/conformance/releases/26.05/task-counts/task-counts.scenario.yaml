# Recorded on Slurm 26.05.3 with Lua 5.4.
title: Which task, CPU and node counts the commands work out before the script runs
slurm: "26.05"
steps:
  - run: sbatch --parsable -J plain job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T plain: num_tasks=4294967294 min_cpus=1 pn_min_cpus=65534 min_nodes=4294967294 max_nodes=4294967294 tres_per_task=nil;"
  - run: sbatch --parsable -J cpus -c 2 job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T cpus: num_tasks=4294967294 min_cpus=2 pn_min_cpus=2 min_nodes=4294967294 max_nodes=4294967294 tres_per_task='cpu=2';"
  - run: sbatch --parsable -J per-node --ntasks-per-node=3 job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T per-node: num_tasks=4294967294 min_cpus=3 pn_min_cpus=65534 min_nodes=4294967294 max_nodes=4294967294 tres_per_task=nil;"
  - run: sbatch --parsable -J two-nodes -N 2 --ntasks-per-node=3 job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T two-nodes: num_tasks=4294967294 min_cpus=6 pn_min_cpus=65534 min_nodes=2 max_nodes=2 tres_per_task=nil;"
  - run: sbatch --parsable -J tasks -n 4 --ntasks-per-node=2 job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T tasks: num_tasks=4 min_cpus=4 pn_min_cpus=65534 min_nodes=2 max_nodes=4294967294 tres_per_task=nil;"
  - run: sbatch --parsable -J all -N 2 -n 4 -c 2 job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has: ["lua: T all: num_tasks=4 min_cpus=8 pn_min_cpus=2 min_nodes=2 max_nodes=2 tres_per_task='cpu=2';"]
  - run: srun -J srun-plain true
    exit: 1
    stderr_has: ["srun: error: Unable to allocate resources: Unspecified error"]
  - log_has:
      - "lua: T srun-plain: num_tasks=4294967294 min_cpus=1 pn_min_cpus=65534 min_nodes=4294967294 max_nodes=4294967294 tres_per_task=nil;"
  - run: srun -J srun-nodes -N 2 --ntasks-per-node=2 true
    exit: 1
    stderr_has: ["srun: error: Unable to allocate resources: Unspecified error"]
  - log_has:
      - "lua: T srun-nodes: num_tasks=4 min_cpus=4 pn_min_cpus=65534 min_nodes=2 max_nodes=2 tres_per_task=nil;"
  - run: salloc -J salloc-nodes -N 2 --ntasks-per-node=2 true
    exit: 1
    stderr_has: ["salloc: error: Job submit/allocate failed: Unspecified error"]
  - log_has:
      - "lua: T salloc-nodes: num_tasks=4294967294 min_cpus=4 pn_min_cpus=65534 min_nodes=2 max_nodes=2 tres_per_task=nil;"
