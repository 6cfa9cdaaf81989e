-- Sets defaults that the user can override, scales memory with CPUs, and logs what was submitted.
local NODE_CPUS, NODE_MEMORY_MB = 16, 64000
local SUMMARY = 1 -- A slot of slurm.cli_store.

local function is_step(options)
  return options["type"] == "srun" and os.getenv("SLURM_JOB_ID") ~= nil
end

function slurm_cli_setup_defaults(options)
  if options["type"] == "sbatch" then
    options["time"] = "1:00:00"
    options["output"] = "%x-%j.out"
  else
    options["time"] = "15"
  end
  return slurm.SUCCESS
end

function slurm_cli_pre_submit(options, offset)
  if is_step(options) then
    return slurm.SUCCESS
  end

  -- Every option is text. This one is "0" when it is not given.
  if tonumber(options["cpus-per-task"]) > NODE_CPUS then
    slurm.log_error("A node has %d CPUs. For more, use several tasks.", NODE_CPUS)
    return slurm.ERROR
  end

  if options["mem"] == nil and options["mem-per-cpu"] == nil then
    if options["exclusive"] == "exclusive" then
      options["mem"] = "0"
    else
      -- A division gives a float, and Slurm cannot read "4000.0".
      options["mem-per-cpu"] = string.format("%dM", math.floor(NODE_MEMORY_MB / NODE_CPUS))
    end
  end

  slurm.cli_store(SUMMARY, "time limit " .. (options["time"] or "none"))
  return slurm.SUCCESS
end

function slurm_cli_post_submit(offset, job_id, step_id)
  local summary = slurm.cli_retrieve(SUMMARY)
  if summary then
    slurm.log_info("job %d, %s", job_id, summary)
  end
  return slurm.SUCCESS
end
