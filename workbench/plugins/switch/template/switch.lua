-- Gives each job that asks for --network a virtual network of its own. Every function is optional.

-- os.execute gives 0 on Lua 5.1, and true later.
local function succeeds(command)
    local result = os.execute(command)
    return result == true or result == 0
end

-- Keep a job's nodes until its teardown is done, so that the next job cannot meet the old network.
function slurm_switch_block_job_complete() return true end

-- A restart of slurmctld repeats this call, so name the network after the run and make it harmless to repeat.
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
