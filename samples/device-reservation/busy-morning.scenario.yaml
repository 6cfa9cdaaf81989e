title: Five jobs share four devices; one is cancelled and one has a hook that times out
stubs:
  commands:
    - {match: "^qpuctl reserve --job 1 ", stdout: "r-17\n", takes: 6}
    - {match: "^qpuctl reserve --job 2 ", stdout: "r-18\n", takes: 9}
    - {match: "^qpuctl reserve --job 3 ", stdout: "r-19\n", takes: 14}
    - {match: "^qpuctl reserve --job 4 ", stdout: "r-20\n", takes: 8}
    - {match: "^qpuctl reserve", stdout: "r-21\n", takes: 5}
    - {match: "^qpuctl attach 'r-20'", stdout: "no link\n", takes: 0.1}
    - {match: "^qpuctl attach", stdout: "attached\n", takes: 1.5}
    - {match: "^qpuctl detach", stdout: "ok\n", takes: 0.5}
    - {match: "^qpuctl release", stdout: "ok\n", takes: 0.2}
    - {match: "^qpuctl health", stdout: "ok\n", takes: 0.3}
  files:
    /var/spool/slurmctld/qpu.ledger: ""
always:
  - balanced: {open: 'reserved (\S+)', close: 'released (\S+)'}
steps:
  - run: sbatch -w n[1-2] --resources=qpu:1[shots=4000] hybrid.sh
  - sleep: 2
  - run: sbatch -w n2 --resources=qpu:1 anneal.sh
    user: bob
  - run: sbatch -w n3 --resources=qpu:1 anneal.sh
  - sleep: 2
  - run: sbatch -w n4 --resources=qpu:1 anneal.sh
    user: bob
  # Both racks are full now, so this one waits.
  - run: sbatch --resources=qpu:2[shots=500] anneal.sh

  # Job 3 is cancelled while its async prerun still waits for the vendor.
  - until: {job: 3, state: CONFIGURING, within: 10}
  - sleep: 5
  - run: scancel 3
  - until: {job: 3, state: CANCELLED, within: 5}

  # The link to job 4's device never comes up: its prolog times out, and n4 is drained.
  - until: {job: 4, state: PENDING, reason: JobHeldUser, within: 60}
  - run: sinfo -h -n n4 -o "%T %E"
    stdout: drained Prolog error

  - until: {job: 1, state: COMPLETED, within: 60}
  - until: {job: 2, state: COMPLETED, within: 60}
  - until: {job: 5, state: COMPLETED, within: 90}
  - log_has: [job 1 is attached to r-17, job 5 is attached to r-21]
  - expect_call: {hook: hres_controller_job_async_prerun, job: 3, outcome: dropped}
  - expect_call: {hook: hres_node_job_prolog, host: n4, outcome: timeout}
