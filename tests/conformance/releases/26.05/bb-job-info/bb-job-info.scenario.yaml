# Recorded on Slurm 26.05.3 with Lua 5.4.
title: What job_info holds, and what a failed stage-in says
slurm: "26.05"
steps:
  - sleep: 2
  - run: sbatch --parsable -J fails --exclusive job.sh
    stdout: "1"
  - sleep: 8
  - log_has:
      - "lua: T slurm: job_info_to_string=nil SLURM_BB_BUSY='BUSY' log_user=function;"
      - "lua: T job: job_id=1 shared=nil oversubscribe=0 exclusive=1 power_flags=nil show_flags=nil;"
      - "slurmscriptd: error: _run_script: JobId=1 slurm_bb_data_in exit status 255:0"
      - "error: slurm_bb_data_in for JobId=1 failed, status=255, response=no such file."
  - run: squeue -h -j 1 -o "%T %Q %r"
    stdout: "PENDING 0 burst_buffer/lua: JobHeldAdmin: slurm_bb_data_in failed: no such file"
