title: Jobs fill the budget, and one waits for watts though nodes are free
stubs:
  commands:
    - {match: "^powercap ", takes: 0.5}
steps:
  - run: sbatch --resources=watts:turbo solver.sh
  - run: sbatch --resources=watts:turbo solver.sh
  - run: sbatch --resources=watts:eco solver.sh
    user: bob
  - run: sbatch --resources=watts:turbo solver.sh
    user: bob
  - until: {job: 3, state: RUNNING, within: 30}
  - until: {job: 4, state: PENDING, reason: Resources, within: 10}
  - run: scontrol show license watts
    stdout_has: [Total=4000 Used=3400 Free=600]
  - until: {job: 4, state: COMPLETED, within: 200}
  - log_has: [job 1 gets 700 W, job 3 gets 300 W, job 4 gets 700 W]
  - expect_no_findings
