title: Interactive jobs get a short limit, and their steps are left alone
steps:
  - run: srun --ntasks=2 true
    stderr_has: ["job 1, time limit 00:15:00"]
  - run: salloc srun true
    stderr_has: ["salloc: lua: job 2, time limit 00:15:00"]
  - expect_no_findings: true
