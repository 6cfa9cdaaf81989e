# Recorded on Slurm 26.05.3 with Lua 5.4.
title: Memory, arrays and command lines in job_desc
slurm: "26.05"
steps:
  - run: sbatch --parsable -J plain job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T plain: min_mem_per_node=nil min_mem_per_cpu=nil pn_min_memory=18446744073709551616 array_inx=nil;"
      - "lua: T plain: argc=1 second=nil output=nil;"
  - run: sbatch --parsable -J node --mem=1G job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T node: min_mem_per_node=1024 min_mem_per_cpu=nil pn_min_memory=1024 array_inx=nil;"
      - "lua: T node: argc=1 second=nil output=nil;"
  - run: sbatch --parsable -J whole --mem=0 job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T whole: min_mem_per_node=0 min_mem_per_cpu=nil pn_min_memory=0 array_inx=nil;"
      - "lua: T whole: argc=1 second=nil output=nil;"
  - run: sbatch --parsable -J cpu --mem-per-cpu=200 job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T cpu: min_mem_per_node=nil min_mem_per_cpu=200 pn_min_memory=9223372036854775808 array_inx=nil;"
      - "lua: T cpu: argc=1 second=nil output=nil;"
  - run: sbatch --parsable -J array -a 1-9:2%3 -o out.%A_%a job.sh word
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T array: min_mem_per_node=nil min_mem_per_cpu=nil pn_min_memory=18446744073709551616 array_inx='1-9:2%3';"
      - "lua: T array: argc=2 second='word' output='DIR/out.%A_%a';"
  - run: sbatch --parsable -J wrap --wrap=true
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - log_has:
      - "lua: T wrap: min_mem_per_node=nil min_mem_per_cpu=nil pn_min_memory=18446744073709551616 array_inx=nil;"
      - "lua: T wrap: argc=0 second=nil output=nil;"
  - run: srun -J srun true word
    exit: 1
    stderr_has: ["srun: error: Unable to allocate resources: Unspecified error"]
  - log_has:
      - "lua: T srun: min_mem_per_node=nil min_mem_per_cpu=nil pn_min_memory=18446744073709551616 array_inx=nil;"
      - "lua: T srun: argc=2 second='word' output=nil;"
  - run: salloc -J salloc true word
    exit: 1
    stderr_has: ["salloc: error: Job submit/allocate failed: Unspecified error"]
  - log_has:
      - "lua: T salloc: min_mem_per_node=nil min_mem_per_cpu=nil pn_min_memory=18446744073709551616 array_inx=nil;"
      - "lua: T salloc: argc=2 second='word' output=nil;"
