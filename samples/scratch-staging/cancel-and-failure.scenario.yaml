title: A cancel during a copy, a rejected directive and a failed copy
stubs:
  commands:
    - {match: "^moverctl copy 1-in", takes: 60}
    - {match: "^moverctl state 3-in", replies: [{exit: 1, stdout: "source is offline\n"}, {stdout: "done\n"}]}
    - {match: "^moverctl ", takes: 2}
steps:
  - run: sbatch analyse.sh
  - sleep: 20
  - run: scancel 1
  - expect_call: {hook: slurm_bb_data_in, job: 1, outcome: killed}
  - run: sbatch stray.sh
    exit: 1
    stderr_has: [in= must be a folder under /projects]
  - run: sbatch analyse.sh
  - until: {job: 3, state: PENDING, reason: BurstBufferOperation, within: 60}
  - run: scontrol release 3
    user: root
  - until: {job: 3, state: COMPLETED, within: 200}
  - expect_no_findings: true
