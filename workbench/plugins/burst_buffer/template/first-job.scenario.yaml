title: A job gets its folder, runs, and leaves nothing behind
always:
  - no_files_left: ["/scratch/job-*"]
steps:
  - run: sbatch job.sh
  - until: {job: 1, state: RUNNING, within: 30}
  - run: scontrol show burst
    stdout_has: [UsedSpace=100GB]
  - until_idle: true
  - expect_call: {hook: slurm_bb_job_teardown, job: 1, outcome: ok}
  - expect_no_findings: true
