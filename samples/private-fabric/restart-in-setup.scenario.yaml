title: slurmctld restarts during the setup
stubs:
  commands:
    - {match: "^fabricctl ensure", stdout: "4097\n", takes: 10}
    - {match: "^fabricctl ", takes: 0.2}
steps:
  - run: sbatch -N 2 --network=private mpi.sh
  - until: {job: 1, state: CONFIGURING, within: 30}
  - sleep: 3
  - restart: slurmctld
  - until: {job: 1, state: COMPLETED, within: 120}
  - expect_call: {hook: slurm_switch_job_start, outcome: killed, count: 1}
  - expect_call: {hook: slurm_switch_job_start, outcome: ok, count: 1}
  - expect_no_findings: true
