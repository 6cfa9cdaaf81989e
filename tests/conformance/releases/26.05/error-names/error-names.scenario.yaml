# Recorded on Slurm 26.05.3 with Lua 5.4.
title: An error name that the release lacks is nil, and returning nil accepts the job
slurm: "26.05"
steps:
  - run: sbatch --parsable -J ESLURM_INVALID_ACCOUNT -H job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: Batch job submission failed: Invalid account or account/partition combination specified"
  - run: sbatch --parsable -J ESLURM_INVALID_QOS -H job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Invalid qos specification"]
  - run: sbatch --parsable -J ESLURM_INVALID_GRES -H job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Invalid generic resource (gres) specification"]
  - run: sbatch --parsable -J ESLURM_INVALID_PARTITION_NAME -H job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Invalid partition name specified"]
  - run: sbatch --parsable -J SLURM_ERROR -H job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Unspecified error"]
  - run: sbatch --parsable -J ESLURM_INVALID_KNL -H job.sh
    stdout: "1"
  - run: sbatch --parsable -J ESLURM_JOB_SETTING_DB_INX -H job.sh
    stdout: "2"
  - run: sbatch --parsable -J ESLURM_BATCH_CONSTRAINT -H job.sh
    exit: 1
    stderr_has:
      - "sbatch: error: Batch job submission failed: Job --batch option is invalid or not a subset of --constraint"
  - run: sbatch --parsable -J ESLURM_LUA_FUNC_FAILED -H job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Lua function execution failed for unknown reasons"]
  - run: sbatch --parsable -J no -H job.sh
    stdout: "3"
  - run: sbatch --parsable -J text -H job.sh
    stdout: "4"
  - run: sbatch --parsable -J digits -H job.sh
    exit: 1
    stderr_has: ["sbatch: error: Batch job submission failed: Access/permission denied"]
  - run: sbatch --parsable -J fraction -H job.sh
    stdout: "5"
  - log_count: {"non-numeric return code": 4}
