-- Gives each job that uses --network its own virtual network. Every hook is optional.

-- On success, os.execute returns 0 in Lua 5.1 and true in later versions.
local function succeeds(command)
    local result = os.execute(command)
    return result == true or result == 0
end

-- Keep a job's nodes until its teardown is done, so that the next job cannot reach the old network.
function slurm_switch_block_job_complete() return true end

-- slurmctld repeats this call after a restart, so it must be idempotent. job.sluid identifies the job's run.
function slurm_switch_job_start(job)
    if not succeeds("netctl ensure " .. job.sluid) then return slurm.ERROR end
    return slurm.SUCCESS, { name = job.sluid }
end

-- jobinfo is nil if the setup timed out.
function slurm_switch_job_complete(job, jobinfo)
    if not succeeds("netctl remove " .. job.sluid) then return slurm.EAGAIN end
    return slurm.SUCCESS
end

function slurm_switch_step_init(step, stepinfo)
    return slurm.SUCCESS, { JOB_NETWORK = stepinfo.name }
end
