title: Each step gets a container, which is emptied at its end
steps:
  - run: sbatch -n 2 job.sh
  - until: {job: 1, state: COMPLETED, within: 60}
  - log_has: [signal 9 to 2 processes, signal 9 to 1 processes]
  - expect_call: {hook: proctrack_g_destroy, outcome: ok, count: 2}
  - expect_no_findings: true
