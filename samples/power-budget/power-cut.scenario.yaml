title: A rack loses power, and its job is requeued to another
stubs:
  commands:
    - {match: "^powercap ", takes: 0.5}
steps:
  - run: sbatch --resources=watts:turbo solver.sh
  - until: {job: 1, state: RUNNING, within: 30}
  - sleep: 10
  - copy: {from: sensors/rack1-on-battery.txt, to: sensors.txt}
  - until: {job: 1, state: COMPLETED, within: 240}
  - log_has:
      - job 1 gets 700 W on each of n[1-2]
      - JobId=1 uses a down HRES layer, requeuing
      - job 1 gets 700 W on each of n[3-4]
  - expect_no_findings
