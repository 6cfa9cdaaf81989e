title: The broker hangs, then rejects one request; the job waits and runs in the end
machine:
  mounts: {/opt/site/lua: lib}
stubs:
  modules: {board: stubs/board.lua}
  commands:
    - match: "^brokerctl ping"
      replies: [{takes: 300}, {takes: 0.2}]
    - match: "^brokerctl lease"
      replies: [{exit: 1, takes: 1}, {stdout: '{"lease": "b7"}', takes: 6}]
    - {match: "^brokerctl release", takes: 1}
steps:
  - sleep: 25
  - run: sbatch job.sh
  - until: {job: 1, state: COMPLETED, within: 300}
  - sleep: 30
  - log_has: [job 1 got no lease, leased b7 for job 1, released the board of job 1]
