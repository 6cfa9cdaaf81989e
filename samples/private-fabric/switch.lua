-- Isolates a job that asks for --network=private in a fabric partition named after its run.

-- Returns the output, or nil. The shell prints the exit status, because close does not return it in Lua 5.1.
local function fabricctl(format, ...)
    local pipe = assert(io.popen("fabricctl " .. format:format(...) .. "; echo $?"))
    local output, status = pipe:read("*a"):match("^(.-)%s*(%d+)\n$")
    pipe:close()
    return status == "0" and output or nil
end

function slurm_switch_block_job_complete() return true end

-- `ensure` returns the partition if it already exists, so it is safe to repeat this call after a restart.
function slurm_switch_job_start(job)
    if job.network ~= "private" then return slurm.SUCCESS, nil end
    local key = tonumber(fabricctl("ensure %s '%s'", job.sluid, job.nodes) or "")
    if not key then
        -- Slurm calls no teardown after a failure, and the manager may have done part of the work.
        fabricctl("remove %s", job.sluid)
        return slurm.ERROR
    end
    slurm.log_info("isolated in partition %d", key)
    return slurm.SUCCESS, { partition = key }
end

-- The partition is found by the sluid, because jobinfo is nil after a setup that timed out.
function slurm_switch_job_complete(job, jobinfo)
    return fabricctl("remove %s", job.sluid) and slurm.SUCCESS or slurm.EAGAIN
end

function slurm_switch_step_preinit(step, stepinfo)
    return fabricctl("join %d", stepinfo.partition) and slurm.SUCCESS or slurm.ERROR
end

function slurm_switch_step_init(step, stepinfo)
    return slurm.SUCCESS, { FABRIC_PARTITION = stepinfo.partition }
end

function slurm_switch_step_postfini(step, stepinfo)
    return fabricctl("leave %d", stepinfo.partition) and slurm.SUCCESS or slurm.ERROR
end
