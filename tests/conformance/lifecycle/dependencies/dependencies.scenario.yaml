# Recorded on Slurm 26.11.0-0rc1.
title: Dependencies on arrays, circular dependencies, and dependencies that fail
steps:
  - run: "sbatch -H -a 1-3 job.sh"
    stdout: Submitted batch job 1
  - run: "sbatch -d 'afterany:1,afterok:1_[1-2],after:1+5,afterany:1' job.sh"
    stdout: Submitted batch job 2
  - run: "sbatch -d 'afterok:2?singleton' job.sh"
    stdout: Submitted batch job 3
  - run: "sbatch -d afterok:2 --kill-on-invalid-dep=yes job.sh"
    stdout: Submitted batch job 4
  - run: "sbatch -d afterok:2,afterany:3 job.sh"
    stdout: Submitted batch job 5
  - run: "squeue -h -S i -o '%A %E'"
    stdout: |-
      1 (null)
      2 afterany:1_*(unfulfilled),afterok:1_1(unfulfilled),afterok:1_2(unfulfilled),after:1_*+5(unfulfilled)
      3 afterok:2(unfulfilled)?singleton(unfulfilled)
      4 afterok:2(unfulfilled)
      5 afterok:2(unfulfilled),afterany:3(unfulfilled)
  - run: "scontrol update JobId=2 Dependency=afterok:4"
    exit: 1
    stdout: ''
    stderr_has: [Circular job dependency for job 2]
  - run: "scontrol update JobId=2 Dependency=afterok:2"
    exit: 1
    stdout: ''
    stderr_has: [Job dependency problem for job 2]
  - run: "scancel 2"
    stdout: ''
  - sleep: 8
  - run: "squeue -h -t all -S i -o '%A %T %r %E'"
    stdout: |-
      1 PENDING JobHeldUser (null)
      2 CANCELLED Dependency afterany:1_*(unfulfilled),afterok:1_1(unfulfilled),afterok:1_2(unfulfilled),after:1_*+5(unfulfilled)
      3 PENDING Dependency afterok:2(failed)?singleton(unfulfilled)
      4 CANCELLED DependencyNeverSatisfied afterok:2(failed)
      5 PENDING DependencyNeverSatisfied afterok:2(failed),afterany:3(unfulfilled)
