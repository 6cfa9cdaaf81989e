-- A site's policy: every job has an account and a time limit, GPU jobs go to the GPU partition,
-- and each user has a limited number of debug jobs at a time.
local DEFAULT_MINUTES = 60
local GPU_PARTITION = "gpu"
local CPUS_PER_GPU = 8
local MAX_DEBUG_JOBS = 2

-- Each GPU option sets a different field, to a value such as "gres/gpu:2", "gres/gpu:a100:2" or "gres/gpu=2".
local function gpus_in(tres)
  for item in (tres or ""):gmatch("[^,]+") do
    if item:find("^gres/gpu") then
      return tonumber(item:match("[:=](%d+)$")) or 1
    end
  end
  return 0
end

local function wants_gpus(job)
  return gpus_in(job.tres_per_job) + gpus_in(job.tres_per_node)
    + gpus_in(job.tres_per_socket) + gpus_in(job.tres_per_task) > 0
end

local function default_partition(part_list)
  for name, partition in pairs(part_list) do
    if partition.flag_default == 1 then
      return name
    end
  end
end

-- A job can list several partitions, such as "debug,main", and may then run in any of them.
local function includes(partitions, name)
  return ("," .. (partitions or "") .. ","):find("," .. name .. ",", 1, true) ~= nil
end

-- Count the jobs that exist, because a request that is accepted here may never become a job.
local function debug_jobs_of(uid)
  local count = 0
  for _, job in pairs(slurm.jobs) do
    local is_unfinished = job.job_state % 256 < 3
    if job.user_id == uid and includes(job.partition, "debug") and is_unfinished then
      count = count + 1
    end
  end
  return count
end

local function is_over_debug_quota(partitions, uid)
  if includes(partitions, "debug") and debug_jobs_of(uid) >= MAX_DEBUG_JOBS then
    slurm.log_user("You already have %d debug jobs.", MAX_DEBUG_JOBS)
    return true
  end
  return false
end

local function is_too_long(minutes, partition)
  if partition and minutes ~= slurm.NO_VAL and minutes > partition.max_time then
    slurm.log_user("Partition %s allows %d minutes.", partition.name, partition.max_time)
    return true
  end
  return false
end

function slurm_job_submit(job_desc, part_list, submit_uid)
  if not (job_desc.account or job_desc.default_account) then
    slurm.log_user("You have no account yet. Ask your group's leader for one.")
    return slurm.ESLURM_INVALID_ACCOUNT
  end

  if wants_gpus(job_desc) then
    job_desc.partition = GPU_PARTITION
    job_desc.cpus_per_tres = job_desc.cpus_per_tres or ("gres/gpu:" .. CPUS_PER_GPU)
  elseif includes(job_desc.partition, GPU_PARTITION) then
    slurm.log_user("Partition %s is for jobs with GPUs: add --gpus=1.", GPU_PARTITION)
    return slurm.ESLURM_INVALID_GRES
  end

  if is_over_debug_quota(job_desc.partition, job_desc.user_id) then
    return slurm.ESLURM_ACCOUNTING_POLICY
  end

  local partition = part_list[job_desc.partition or default_partition(part_list)]
  if job_desc.time_limit == slurm.NO_VAL then
    job_desc.time_limit = math.min(DEFAULT_MINUTES, partition and partition.max_time or DEFAULT_MINUTES)
    slurm.log_user("No time limit was given, so it is %d minutes.", job_desc.time_limit)
  elseif is_too_long(job_desc.time_limit, partition) then
    return slurm.ESLURM_INVALID_TIME_LIMIT
  end
  return slurm.SUCCESS
end

-- job_desc has only the fields that are being changed. job_rec has the job's current values.
function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
  if modify_uid == 0 then
    return slurm.SUCCESS
  end
  if includes(job_desc.partition, GPU_PARTITION) and not wants_gpus(job_rec) then
    slurm.log_user("Job %d has no GPUs.", job_rec.job_id)
    return slurm.ESLURM_INVALID_GRES
  end
  if not includes(job_rec.partition, "debug") and is_over_debug_quota(job_desc.partition, job_rec.user_id) then
    return slurm.ESLURM_ACCOUNTING_POLICY
  end
  local minutes = job_desc.time_limit ~= slurm.NO_VAL and job_desc.time_limit or job_rec.time_limit
  if is_too_long(minutes, part_list[job_desc.partition or job_rec.partition]) then
    return slurm.ESLURM_INVALID_TIME_LIMIT
  end
  return slurm.SUCCESS
end
