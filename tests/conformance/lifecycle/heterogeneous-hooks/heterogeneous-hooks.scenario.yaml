# Recorded on Slurm 26.11.0-0rc1.
title: cli_filter, job_submit and the burst buffer hooks are called for each component
steps:
  - run: "sbatch job.sh"
    stdout: Submitted batch job 1
    stderr_has:
      - 'sbatch: lua: pre_submit 0 name=nil ntasks=2'
      - 'sbatch: lua: pre_submit 1 name=job.sh ntasks=1'
      - 'sbatch: 0: script=true time=10 tasks=2 exclude=nil'
      - 'sbatch: 1: script=false time=10 tasks=4294967294 exclude=n1'
      - 'sbatch: lua: post_submit 0 job=1'
      - 'sbatch: lua: post_submit 1 job=1'
  - run: "scontrol update JobId=1 Comment=x"
    stdout: ''
    stderr_has: ['scontrol: error: modify 1+1']
  - until: {job: 2, state: RUNNING, within: 130}
  - run: "sbatch --test-only -w n2 : -w n3 --wrap true"
    stdout: ''
    stderr_has:
      - 'sbatch: lua: pre_submit 0 name=nil ntasks=1'
      - 'sbatch: lua: pre_submit 1 name=wrap ntasks=1'
      - 'sbatch: 0: script=true time=4294967294 tasks=4294967294 exclude=nil'
      - 'sbatch: 1: script=false time=4294967294 tasks=4294967294 exclude=nil'
      - 'sbatch: Job 3 to start at'
      - using 2 processors on n[2-3]
  - run: "salloc -w n2 : -w n3 -n2 true"
    stdout: ''
    stderr_has:
      - 'salloc: lua: pre_submit 0 name=nil ntasks=1'
      - 'salloc: lua: pre_submit 1 name=interactive ntasks=2'
      - 'salloc: 0: script=false time=4294967294 tasks=4294967294 exclude=n3'
      - 'salloc: 1: script=false time=4294967294 tasks=2 exclude=n2'
      - 'salloc: lua: post_submit 0 job=5'
      - 'salloc: lua: post_submit 1 job=5'
      - 'salloc: Granted job allocation 5'
      - 'salloc: Relinquishing job allocation 5'
  - log_count:
      'burst_buffer.lua: lua: T setup 1 het=1+0 #BB_LUA first;': 1
      'burst_buffer.lua: lua: T setup 2 het=1+1 #BB_LUA second;': 1
