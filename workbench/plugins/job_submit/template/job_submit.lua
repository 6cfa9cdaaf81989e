-- Runs inside slurmctld and holds its locks, so keep it fast.
local DEFAULT_MINUTES = 60
local MAX_MINUTES = 24 * 60

local function check_time(job_desc)
  -- If the user gave no time limit, the field is slurm.NO_VAL, not nil.
  if job_desc.time_limit ~= slurm.NO_VAL and job_desc.time_limit > MAX_MINUTES then
    slurm.log_user("The longest time limit is %d minutes.", MAX_MINUTES)
    return slurm.ESLURM_INVALID_TIME_LIMIT
  end
  return slurm.SUCCESS
end

function slurm_job_submit(job_desc, part_list, submit_uid)
  if job_desc.time_limit == slurm.NO_VAL then
    job_desc.time_limit = DEFAULT_MINUTES
    slurm.log_user("No time limit was given, so it is %d minutes.", DEFAULT_MINUTES)
  end
  return check_time(job_desc)
end

-- Here job_desc contains only the fields that the update changes. job_rec is the job before the update.
function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
  return check_time(job_desc)
end
