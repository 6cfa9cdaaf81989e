title: A job on two nodes is suspended, resumed and cancelled
stubs:
  commands:
    - {match: "^kill "}
always:
  - no_files_left: ["/run/containers/*"]
steps:
  - run: sbatch -N 2 -n 6 simulate.sh
  - until: {job: 1, state: RUNNING, within: 30}
  - sleep: 5
  - run: scontrol listpids 1.0
    stdout_has: [GLOBALID]
  - run: scontrol suspend 1
    user: root
  - sleep: 10
  - run: scontrol resume 1
    user: root
  - sleep: 5
  - run: scancel 1
  - until: {job: 1, state: CANCELLED, within: 30}
  - log_has: [sent signal 20, sent signal 19, sent signal 18, sent signal 15, sent signal 9]
  - expect_no_findings: true
