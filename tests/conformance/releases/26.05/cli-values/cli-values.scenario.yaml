# Recorded on Slurm 26.05.3 with Lua 5.4.
title: What cli_filter reads for unset times, GPUs and the command line
slurm: "26.05"
steps:
  - run: sbatch job.sh
    exit: 1
    stderr_has:
      - "sbatch: lua: T times: time=nil time-min=nil delay-boot=nil;"
      - "sbatch: lua: T size: gres=nil tres-per-task=nil ntasks='1' cpus-per-task='0';"
      - "sbatch: lua: T rest: words=1 uid='99' gid='99';"
      - "sbatch: error: cli_filter plugin terminated with error"
  - run: sbatch -t 90 --gres=gpu:2 job.sh a
    exit: 1
    stderr_has:
      - "sbatch: lua: T times: time='01:30:00' time-min=nil delay-boot=nil;"
      - "sbatch: lua: T size: gres='gres/gpu:2' tres-per-task=nil ntasks='1' cpus-per-task='0';"
      - "sbatch: lua: T rest: words=2 uid='99' gid='99';"
      - "sbatch: error: cli_filter plugin terminated with error"
  - run: sbatch -n 2 -c 2 --gpus-per-task=1 job.sh
    exit: 1
    stderr_has:
      - "sbatch: lua: T times: time=nil time-min=nil delay-boot=nil;"
      - "sbatch: lua: T size: gres=nil tres-per-task=nil ntasks='2' cpus-per-task='2';"
      - "sbatch: lua: T rest: words=1 uid='99' gid='99';"
      - "sbatch: error: cli_filter plugin terminated with error"
  - run: sbatch -N 2 --ntasks-per-node=3 job.sh
    exit: 1
    stderr_has:
      - "sbatch: lua: T times: time=nil time-min=nil delay-boot=nil;"
      - "sbatch: lua: T size: gres=nil tres-per-task=nil ntasks='1' cpus-per-task='0';"
      - "sbatch: lua: T rest: words=1 uid='99' gid='99';"
      - "sbatch: error: cli_filter plugin terminated with error"
  - run: salloc true a
    exit: 1
    stderr_has:
      - "salloc: lua: T times: time=nil time-min=nil delay-boot=nil;"
      - "salloc: lua: T size: gres=nil tres-per-task=nil ntasks='1' cpus-per-task='0';"
      - "salloc: lua: T rest: words=2 uid='99' gid='99';"
      - "salloc: error: cli_filter plugin terminated with error"
  - run: srun true a
    exit: 1
    stderr_has:
      - "srun: lua: T times: time=nil time-min=nil delay-boot=nil;"
      - "srun: lua: T size: gres=nil tres-per-task=nil ntasks='1' cpus-per-task='0';"
      - "srun: lua: T rest: words=2 uid='99' gid='99';"
      - "srun: error: cli_filter plugin terminated with error"
