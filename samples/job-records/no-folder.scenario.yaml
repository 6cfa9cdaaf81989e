title: Without its folder the script logs the record, and the job is not affected
steps:
  - run: sbatch job.sh
  - until: {job: 1, state: COMPLETED, within: 60}
  - log_has: ["the record is lost"]
  - expect_no_findings: true
