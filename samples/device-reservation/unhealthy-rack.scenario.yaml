title: An unhealthy rack takes no jobs, and an invalid argument is rejected
stubs:
  commands:
    - {match: "^qpuctl reserve", stdout: "r-17\n", takes: 5}
    - {match: "^qpuctl attach", stdout: "attached\n", takes: 1.5}
    - {match: "^qpuctl (detach|release)", stdout: "ok\n", takes: 0.2}
    - {match: "^qpuctl health 'rack1'", stdout: "too warm\n", takes: 0.3}
    - {match: "^qpuctl health", stdout: "ok\n", takes: 0.3}
  files:
    /var/spool/slurmctld/qpu.ledger: ""
always:
  - balanced: {open: 'reserved (\S+)', close: 'released (\S+)'}
steps:
  - sleep: 2
  - log_has: [rack1 is unhealthy]
  - run: sbatch --resources=qpu:1[shots=many] anneal.sh
    exit: 1
    stderr_has: [Invalid license specification]
  - run: sbatch --resources=qpu:1 anneal.sh
  - until: {job: 1, state: RUNNING, within: 30}
  - run: squeue -h -o %N
    stdout: n3
  - until: {job: 1, state: COMPLETED, within: 60}
  - expect_no_findings
