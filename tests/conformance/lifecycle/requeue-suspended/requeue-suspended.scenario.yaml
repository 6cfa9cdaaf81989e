# Recorded on Slurm 26.11.0-0rc1.
title: A job that is requeued while it is suspended stays held
steps:
  - run: sbatch --parsable --wrap "sleep 100"
  - until: {job: 1, state: RUNNING, within: 20}
  - sleep: 1
  - run: scontrol suspend 1
    user: root
  - run: scontrol requeue 1
    user: root
  - until: {job: 1, state: PENDING, reason: JobHeldAdmin, within: 20}
