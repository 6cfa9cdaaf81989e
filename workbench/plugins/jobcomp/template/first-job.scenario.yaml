title: Each job that ends is logged
steps:
  - run: sbatch job.sh
  - run: sbatch --hold job.sh
  - run: scancel 2
  - until: {job: 1, state: COMPLETED, within: 60}
  - log_has: ["job 2 cancelled on no node", "job 1 completed on n1 with status 0"]
  - expect_no_findings: true
