title: One record for each way in which a job ends
users:
  alice: {uid: 1000, accounts: [physics], qos: [normal]}
stubs:
  files:
    /srv/accounting/: ""
steps:
  - run: sbatch --ntasks=4 job.sh
  - run: sbatch --wrap "exit 3"
  - run: sbatch --time=1 --wrap "sleep 600"
  - run: sbatch --wrap "sleep 30"
  - run: sbatch --hold job.sh
  - until: {job: 1, state: COMPLETED, within: 60}
  - run: scontrol show job 1
    stdout_has: ["AdminComment=cpu_seconds=20"]
  - run: scontrol requeue 4
  - run: scancel 5
  - until_idle: true
  - log_count:
      job 2 is FAILED: 1
      job 3 is TIMEOUT: 1
      job 4 is REQUEUED: 1
      job 4 is COMPLETED: 1
      job 5 is CANCELLED: 1
      the record is lost: 0
  - expect_no_findings: true
