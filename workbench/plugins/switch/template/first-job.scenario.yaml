title: A job gets its network before it starts, and loses it before its nodes are free
stubs:
  commands:
    - {match: "^netctl ", takes: 2}
steps:
  - run: sbatch -N 2 --network=private job.sh
  - until: {job: 1, state: CONFIGURING, within: 30}
  - until: {job: 1, state: COMPLETED, within: 60}
  - expect_call: {hook: slurm_switch_step_init, outcome: ok, count: 2}
  - expect_call: {hook: slurm_switch_job_complete, outcome: ok, count: 1}
  - expect_no_findings: true
