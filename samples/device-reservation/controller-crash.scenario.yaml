title: slurmctld crashes during a reservation; the job is requeued and nothing leaks
stubs:
  commands:
    - {match: "^qpuctl reserve", stdout: "r-17\n", takes: 8}
    - {match: "^qpuctl attach", stdout: "attached\n", takes: 1.5}
    - {match: "^qpuctl (detach|release)", stdout: "ok\n", takes: 0.2}
    - {match: "^qpuctl health", stdout: "ok\n", takes: 0.3}
  files:
    /var/spool/slurmctld/qpu.ledger: ""
always:
  - balanced: {open: 'reserved (\S+)', close: 'released (\S+)'}
steps:
  - run: sbatch --resources=qpu:1 anneal.sh
  - until: {job: 1, state: CONFIGURING, within: 10}
  - sleep: 3
  - crash: slurmctld
  - until: {job: 1, state: COMPLETED, within: 180}
  - log_has: ["JobId=1 lost its HRES async pre-run, requeuing", "lua: released", "lua: reserved", "lua: released"]
  - expect_no_findings
