# Recorded on Slurm 26.05.3 with Lua 5.4.
title: How GPU requests are spelt in job_desc
slurm: "26.05"
steps:
  - run: sbatch --parsable -J gres --gres=gpu:2 job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T gres: gres='gres/gpu:2' tres_per_job=nil tres_per_task=nil cpus_per_tres=nil mem_per_tres=nil tres_bind=nil;"
      - "lua: T gres: num_tasks=4294967294 min_cpus=1 min_nodes=4294967294;"
  - run: sbatch --parsable -J bare --gres=gpu job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T bare: gres='gres/gpu' tres_per_job=nil tres_per_task=nil cpus_per_tres=nil mem_per_tres=nil tres_bind=nil;"
      - "lua: T bare: num_tasks=4294967294 min_cpus=1 min_nodes=4294967294;"
  - run: sbatch --parsable -J typed --gres=gpu:a100:2 job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T typed: gres='gres/gpu:a100:2' tres_per_job=nil tres_per_task=nil cpus_per_tres=nil mem_per_tres=nil tres_bind=nil;"
      - "lua: T typed: num_tasks=4294967294 min_cpus=1 min_nodes=4294967294;"
  - run: sbatch --parsable -J total --gpus=2 job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T total: gres=nil tres_per_job='gres/gpu:2' tres_per_task=nil cpus_per_tres=nil mem_per_tres=nil tres_bind=nil;"
      - "lua: T total: num_tasks=4294967294 min_cpus=1 min_nodes=4294967294;"
  - run: sbatch --parsable -J node --gpus-per-node=2 job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T node: gres='gres/gpu:2' tres_per_job=nil tres_per_task=nil cpus_per_tres=nil mem_per_tres=nil tres_bind=nil;"
      - "lua: T node: num_tasks=4294967294 min_cpus=1 min_nodes=4294967294;"
  - run: sbatch --parsable -J task -n 2 --gpus-per-task=1 job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T task: gres=nil tres_per_job=nil tres_per_task='gres/gpu=1' cpus_per_tres=nil mem_per_tres=nil tres_bind='gres/gpu:per_task:1';"
      - "lua: T task: num_tasks=2 min_cpus=2 min_nodes=4294967294;"
  - run: sbatch --parsable -J both -n 2 -c 2 --gpus-per-task=1 job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T both: gres=nil tres_per_job=nil tres_per_task='cpu=2,gres/gpu=1' cpus_per_tres=nil mem_per_tres=nil tres_bind='gres/gpu:per_task:1';"
      - "lua: T both: num_tasks=2 min_cpus=4 min_nodes=4294967294;"
  - run: sbatch --parsable -J per-gpu --gpus=2 --cpus-per-gpu=2 --mem-per-gpu=1G job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T per-gpu: gres=nil tres_per_job='gres/gpu:2' tres_per_task=nil cpus_per_tres='gres/gpu:2' mem_per_tres='gres/gpu:1024' tres_bind=nil;"
      - "lua: T per-gpu: num_tasks=4294967294 min_cpus=4 min_nodes=4294967294;"
  - run: sbatch --parsable -J bind --gpus=1 --gpu-bind=closest job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T bind: gres=nil tres_per_job='gres/gpu:1' tres_per_task=nil cpus_per_tres=nil mem_per_tres=nil tres_bind='gres/gpu:closest';"
      - "lua: T bind: num_tasks=4294967294 min_cpus=1 min_nodes=4294967294;"
