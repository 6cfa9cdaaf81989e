-- Runs inside sbatch, salloc and srun, as the user. Every option is a string.
local MAX_TASKS = 4

-- The user's options are parsed after this hook, so they override these defaults.
function slurm_cli_setup_defaults(options)
  options["time"] = "30"
  return slurm.SUCCESS
end

-- Return an error code to reject the job. If this hook raises a Lua error, the job is accepted.
function slurm_cli_pre_submit(options, offset)
  if tonumber(options["ntasks"]) > MAX_TASKS then
    slurm.log_error("Ask for at most %d tasks.", MAX_TASKS)
    return slurm.ERROR
  end
  return slurm.SUCCESS
end

function slurm_cli_post_submit(offset, job_id, step_id)
  slurm.log_verbose("Job %d was accepted.", job_id)
  return slurm.SUCCESS
end
