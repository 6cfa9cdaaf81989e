-- Appends one line of JSON for each job, and stores its cost in the job's admin comment.
local RECORDS = "/srv/accounting/jobs.jsonl"
local REQUEUED = 1024
local STATES = { [3] = "COMPLETED", [4] = "CANCELLED", [5] = "FAILED", [6] = "TIMEOUT", [7] = "NODE_FAIL" }

local function state_of(job)
  if job.job_state == REQUEUED then
    return "REQUEUED"
  end
  return STATES[job.job_state % 256] or "OTHER" -- The higher bits are flags.
end

local function append(line)
  local file, why = io.open(RECORDS, "a")
  if not file then
    slurm.log_error("the record is lost (%s): %s", why, line)
    return slurm.ERROR
  end
  file:write(line, "\n")
  file:close()
  return slurm.SUCCESS
end

function slurm_jobcomp_log_record(job_rec)
  local cpu_seconds = math.floor(job_rec.total_cpus * (job_rec.end_time - job_rec.start_time))
  job_rec.admin_comment = string.format("cpu_seconds=%d", cpu_seconds)

  -- Slurm's numbers are floats; math.floor converts them to integers.
  local record = slurm.to_json({
    id = math.floor(job_rec.job_id),
    name = job_rec.name,
    account = job_rec.account,
    nodes = job_rec.nodes,
    state = state_of(job_rec),
    status = math.floor(job_rec.exit_code / 256),
    cpu_seconds = cpu_seconds,
  })
  slurm.log_info("job %d is %s", job_rec.job_id, state_of(job_rec))
  return append((record:gsub("\n%s*", " ")))
end
