title: One job uses a burst buffer, a licence and a network
stubs:
  commands:
    - {match: "^sitectl copy-", takes: 12}
    - {match: "^sitectl (checkout|connect|disconnect|mount)", takes: 4}
    - {match: "^sitectl ", takes: 0.3}
steps:
  - run: sbatch solve.sh
  - until: {job: 1, state: PENDING, reason: BurstBufferStageIn, within: 30}
  - until: {job: 1, state: CONFIGURING, within: 60}
  - until: {job: 1, state: STAGE_OUT, within: 60}
  - until_idle: true
  - expect_call: {hook: hres_controller_job_epilog, outcome: ok, count: 1}
  - expect_call: {hook: slurm_switch_job_complete, outcome: ok, count: 1}
  - expect_call: {hook: slurm_bb_job_teardown, outcome: ok, count: 1}
  - expect_no_findings: true
