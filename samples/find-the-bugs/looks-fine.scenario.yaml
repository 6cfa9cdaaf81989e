title: Two jobs complete, and nothing looks wrong
stubs:
  commands:
    - {match: "^seatctl ping", stdout: "closing\n", takes: 0.2}
    - {match: "^seatctl checkout", stdout: "seat-7\n", takes: 10}
    - {match: "^seatctl checkin --wait", takes: 3}
    - {match: "^seatctl checkin", takes: 0.1}
always:
  - balanced: {open: 'checked out (\S+)', close: 'checked in (\S+)'}
steps:
  - run: sbatch --resources=solver:1[project=wing] solve.sh
  - run: sbatch --resources=solver:1 solve.sh
    user: bob
  - until: {job: 1, state: COMPLETED, within: 60}
  - until: {job: 2, state: COMPLETED, within: 60}
