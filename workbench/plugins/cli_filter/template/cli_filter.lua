-- Runs inside sbatch, salloc and srun, as the user. Every option is a string.
local MAX_TASKS = 4

-- The user's options are parsed after this hook, so they override these defaults.
function slurm_cli_setup_defaults(options)
  options["time"] = "30"
  return slurm.SUCCESS
end

-- Without --ntasks, each node runs one task, or as many as --ntasks-per-node says.
local function task_count(options)
  local nodes = 1
  for count in options["nodes"]:gmatch("%d+") do -- This can be a range, such as "2-4".
    nodes = math.max(nodes, tonumber(count))
  end
  local per_node = math.max(1, tonumber(options["ntasks-per-node"]))
  local tasks = tonumber(options["ntasks"])
  return tasks > 1 and tasks or nodes * per_node
end

-- Return an error code to reject the job. If this hook raises a Lua error, the job is accepted.
function slurm_cli_pre_submit(options, offset)
  if task_count(options) > MAX_TASKS then
    slurm.log_error("Ask for at most %d tasks.", MAX_TASKS)
    return slurm.ERROR
  end
  return slurm.SUCCESS
end

function slurm_cli_post_submit(offset, job_id, step_id)
  slurm.log_verbose("Job %d was accepted.", job_id)
  return slurm.SUCCESS
end
