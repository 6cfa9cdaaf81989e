title: A job gets a default time limit, and a large one is rejected
steps:
  - run: sbatch job.sh
  - run: scontrol show job 1
    stdout_has: [TimeLimit=00:30:00]
  - run: sbatch --ntasks=8 job.sh
    exit: 1
    stderr_has: ["Ask for at most 4 tasks."]
  - until: {job: 1, state: COMPLETED, within: 60}
  - expect_no_findings: true
