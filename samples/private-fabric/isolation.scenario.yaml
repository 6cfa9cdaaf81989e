title: One job is isolated, and its teardown needs a second try
stubs:
  commands:
    - {match: "^fabricctl ensure", stdout: "4097\n", takes: 4}
    - {match: "^fabricctl remove", replies: [{exit: 1, takes: 1}, {takes: 3}]}
    - {match: "^fabricctl ", takes: 0.2}
steps:
  - run: sbatch -N 2 --network=private mpi.sh
  - run: sbatch -N 2 -w n[3-4] --network=shared mpi.sh
  - until: {job: 1, state: CONFIGURING, within: 30}
  - until: {job: 2, state: COMPLETED, within: 60}
  - until: {job: 1, state: COMPLETED, within: 120}
  - expect_call: {hook: slurm_switch_step_init, job: 1, payload: '{"partition": 4097}', count: 2}
  - expect_call: {hook: slurm_switch_job_complete, job: 1, count: 2}
  - expect_call: {hook: slurm_switch_job_complete, job: 2, count: 0}
  - expect_no_findings: true
