title: A job gets a default time limit, and a long one is rejected
steps:
  - run: sbatch --hold job.sh
    stderr_has: ["so it is 60 minutes"]
  - run: sbatch --time=2-0 job.sh
    exit: 1
    stderr_has: ["The longest time limit is 1440 minutes."]
  - run: scontrol release 1
  - run: scontrol show job 1
    stdout_has: [TimeLimit=01:00:00]
  - until: {job: 1, state: COMPLETED, within: 60}
  - expect_no_findings: true
