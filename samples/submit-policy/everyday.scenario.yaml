title: Jobs get defaults, and those against the policy are rejected
users:
  alice: {uid: 1000, accounts: [physics], qos: [normal]}
steps:
  - run: sbatch job.sh
    stderr_has: ["so it is 60 minutes"]
  - run: sbatch --gres=gpu:2 --time=2:00:00 job.sh
  - run: scontrol show job 2
    stdout_has: [Partition=gpu]
  - run: sbatch --partition=gpu job.sh
    exit: 1
    stderr_has: ["add --gpus=1"]
  - run: sbatch --partition=debug --time=45 job.sh
    exit: 1
    stderr_has: ["Partition debug allows 30 minutes."]
  - run: sbatch job.sh
    user: bob
    exit: 1
    stderr_has: ["You have no account yet."]
  - run: sbatch --gpus=1 --mem=8G job.sh
  - until_idle: true
  - expect_no_findings: true
