# Recorded on Slurm 26.11.0-0rc1, Lua 5.4.
title: os.exit in slurm_job_submit ends slurmctld
steps:
  - {run: sbatch -J last --wrap true, exit: 1, stderr_has: [Zero Bytes were transmitted or received]}
  - {run: scontrol ping, exit: 1, stdout_has: [is DOWN]}
  - restart: slurmctld
  - {run: sbatch --parsable --wrap true, stdout: "1"}
