title: One job runs, one is cancelled, and both leases are returned
machine:
  mounts: {/opt/site/lua: lib}
stubs:
  modules: {board: stubs/board.lua}
  commands:
    - {match: "^brokerctl ping", takes: 0.2}
    - {match: "^brokerctl", lua: stubs/broker.lua}
steps:
  - run: sbatch -N2 job.sh
  - sleep: 3
  - run: sbatch job.sh
    user: bob
  - until: {job: 2, state: RUNNING, within: 20}
  - sleep: 2
  - run: scancel 2
    user: bob
  - until: {job: 1, state: COMPLETED, within: 60}
  - sleep: 30
  - log_has: [leased b1 for job 1, job 1 has /dev/fpga-b1 on n2, released the board of job 1]
  - log_has: [leased b2 for job 2, released the board of job 2]
