title: The user's options override the defaults, and memory depends on the CPUs
steps:
  - run: sbatch job.sh
    stderr_has: ["job 1, time limit 01:00:00"]
  - run: scontrol show job 1
    stdout_has: [MinMemoryCPU=4000M]
  - run: sbatch --time=10 --mem=2G job.sh
    stderr_has: ["job 2, time limit 00:10:00"]
  - run: scontrol show job 2
    stdout_has: [MinMemoryNode=2G]
  - run: sbatch --cpus-per-task=32 job.sh
    exit: 1
    stderr_has: ["A node has 16 CPUs."]
  - run: sbatch --exclusive job.sh
  - until_idle: true
  - expect_no_findings: true
