title: A warm rack lets its job finish and takes no new one until it has cooled
stubs:
  commands:
    - {match: "^powercap ", takes: 0.5}
steps:
  - run: sbatch -w n[1-2] --resources=watts:eco solver.sh
  - until: {job: 1, state: RUNNING, within: 30}
  - copy: {from: sensors/rack1-warm.txt, to: sensors.txt}
  - sleep: 15
  - run: sbatch -w n[1-2] --resources=watts:eco solver.sh
  - until: {job: 1, state: COMPLETED, within: 90}
  - sleep: 10
  - until: {job: 2, state: PENDING, within: 1}
  - copy: {from: sensors/normal.txt, to: sensors.txt}
  - until: {job: 2, state: COMPLETED, within: 200}
  - log_has: ["rack1 is off: 41 C", "rack1 is on: 24 C", job 2 gets 300 W]
  - expect_no_findings
