-- Runs inside sbatch, salloc and srun, as the user. Every option is text.
local MAX_TASKS = 4

-- The user's own options are read after this, so they win.
function slurm_cli_setup_defaults(options)
  options["time"] = "30"
  return slurm.SUCCESS
end

-- A Lua error here lets the job through: only a code refuses it.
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
