title: Tasks are pinned and audited, and a step that cannot be pinned is rejected
steps:
  - run: srun -N 1 -n 2 -c 4 --cpu-bind=verbose sleep 5
    stderr_has: ["mask 0xf set", "mask 0xf0 set"]
  - run: srun -n 1 false
    exit: 1
  - log_has: ["audit: alice starts 2 tasks of job 1", "audit: task 0 ended with code 1, signal 0"]
  - run: srun -n 2 -c 3 true
    exit: 1
    stderr_has: [3 CPUs for each task would straddle a cache]
  - log_lacks: [tasks of job 3]
  - expect_no_findings: true
