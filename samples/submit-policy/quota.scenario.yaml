title: Only jobs that exist count toward the debug quota
users:
  alice: {uid: 1000, accounts: [physics], qos: [normal]}
steps:
  - run: sbatch --partition=debug --test-only job.sh
  - run: sbatch --partition=debug --hold job.sh
  - sleep: 2 # slurm.jobs can miss a job that was submitted in the same second as the one before it.
  - run: sbatch --partition=debug --hold job.sh
  - run: sbatch --partition=debug job.sh
    exit: 1
    stderr_has: ["You already have 2 debug jobs."]
  - run: scancel --user=alice
  - run: sbatch --partition=debug job.sh
  - until_idle: true
  - expect_no_findings: true
