title: An update cannot bypass the policy
users:
  alice: {uid: 1000, accounts: [physics], qos: [normal]}
steps:
  - run: sbatch --hold --time=2:00:00 job.sh
  - run: scontrol update JobId=1 JobName=renamed
  - run: scontrol update JobId=1 Partition=gpu
    exit: 1
    stderr_has: ["Job 1 has no GPUs."]
  - run: scontrol update JobId=1 Partition=debug
    exit: 1
    stderr_has: ["Partition debug allows 30 minutes."]
  - run: scontrol update JobId=1 Partition=debug TimeLimit=20
  - run: scontrol release 1
  - until: {job: 1, state: COMPLETED, within: 60}
  - expect_no_findings: true
