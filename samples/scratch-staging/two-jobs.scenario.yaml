title: Two jobs take turns in the flash pool
stubs:
  commands:
    - {match: "^moverctl state", replies: [{stdout: "copying\n"}, {stdout: "copying\n"}, {stdout: "done\n"}]}
    - {match: "^moverctl status", stdout: "1 copy running\n"}
    - {match: "^moverctl ", takes: 2}
steps:
  - run: sbatch analyse.sh
  - run: sbatch analyse.sh
    user: bob
  - until: {job: 1, state: PENDING, reason: BurstBufferStageIn, within: 30}
  - until: {job: 2, state: PENDING, reason: BurstBufferResources, within: 30}
  - run: scontrol show bbstat
    stdout: 1 copy running
  - until: {job: 1, state: STAGE_OUT, within: 120}
  - until: {job: 2, state: COMPLETED, within: 120}
  - expect_call: {hook: slurm_bb_test_data_in, job: 1, count: 3}
  - expect_no_findings: true
