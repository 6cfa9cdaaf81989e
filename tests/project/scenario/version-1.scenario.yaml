# Every key of version 1. Once that is released this file stays as it is.
version: 1
title: Every key
lua: "5.3"
seed: 7
users:
  carol: {uid: 1002, gid: 100, groups: [hpc], accounts: [physics], qos: [high]}
qos:
  high: {priority: 10}
stubs:
  commands:
    - {match: "^a", stdout: out, stderr: err, exit: 1, takes: 1.5}
    - {match: "^b", replies: [{stdout: out, stderr: err, exit: 2, takes: 1}]}
    - {match: "^c", lua: stubs/c.lua}
  modules: {vendor: stubs/vendor.lua}
  files:
    /etc/site/plain: text
    /etc/site/owned: {text: k, owner: alice, mode: "0600"}
machine:
  mounts: {/opt/site: lib}
  shared: [/home]
  environment: {SITE: north}
  shell: false
  limits: {lines: 1000, memory_mb: 16, output_mb: 1, files_mb: 2, files: 10, real_seconds: 3}
always:
  - balanced: {open: 'took (\S+)', close: 'gave (\S+)'}
  - no_files_left: ["/run/site/*"]
  - end_state: jobs[1].restarts == 0
explore: {faults: [cancel, requeue, restart, crash, node-down, command-fails, command-slow], max_faults: 1}
actions:
  - {at: 1.5, step: 40, do: {action: command, line: scancel 1, user: root}}
  - {at: 2, do: {action: restart, crash: true}}
  - {at: 3, do: {action: fail-node, node: n1}}
  - {at: 4, do: {action: hold, thread: maintenance, held: false}}
  - {at: 5, do: {action: force-result, call: 3, results: slurm.ERROR}}
  - {at: 6, do: {action: slow-call, call: 4, extra_us: 500}}
  - {at: 7, do: {action: lua, source: x = 1, frame: 1, thread: maintenance}}
  - {at: 8, do: {action: spoil-command, fails: true, slowdown: 100}}
  - {at: 9, do: {action: save, file: hres.lua, content: "-- new"}}
steps:
  - run: sbatch job.sh
    user: bob
    exit: any
    stdout: whole
    stdout_has: [a]
    stdout_lacks: [b]
    stderr_has: [c]
    stderr_lacks: [d]
    background: true
  - sleep: 2.5
  - until: {job: 1, state: PENDING, reason: JobHeldAdmin, within: 30}
  - until_idle: true
  - restart: slurmctld
  - crash: slurmctld
  - fail_node: n2
  - copy: {from: new.lua, to: hres.lua}
  - log_has: [a]
  - log_lacks: [b]
  - log_count: {c: 2}
  - expect_call: {hook: hres_maintenance, host: head, job: 1, resource: qpu, outcome: ok, rc: 0, payload: p, count: 1}
  - expect_finding: {rule: timeout, file: hres.lua, line: 3, count: 1}
  - expect_no_findings: true
