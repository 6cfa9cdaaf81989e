title: A job gets a ticket, uses it and gives it back
# To mock a command that the script runs, add a stub:
# stubs:
#   commands:
#     - {match: "^devicectl reserve", stdout: "r-17\n", takes: 5}
# `explore` tries to break this rule by injecting faults, such as job cancellations and restarts.
always:
  - balanced: {open: 'uses (\S+)', close: 'gives back (\S+)'}
steps:
  - run: sbatch --resources=device:1[mode=slow] job.sh
    exit: 1
    stderr_has: [Invalid license specification]
  - run: sbatch --resources=device:1[mode=fast] job.sh
  - until: {job: 1, state: COMPLETED, within: 60}
  - log_has: [job 1 uses ticket-1, job 1 gives back ticket-1]
  - expect_no_findings
