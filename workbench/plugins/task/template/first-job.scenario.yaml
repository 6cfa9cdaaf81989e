title: Two tasks get two CPUs each
steps:
  - run: srun -N 1 -n 2 -c 2 --cpu-bind=verbose true
    stderr_has: ["mask 0x3 set", "mask 0xc set"]
  - expect_no_findings: true
