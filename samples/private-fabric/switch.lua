-- Isolates a job that asks for --network=private in a fabric partition named after its run.

-- Gives the output, or nil. The status is printed because Lua 5.1's close loses it.
local function fabricctl(format, ...)
    local pipe = assert(io.popen("fabricctl " .. format:format(...) .. "; echo $?"))
    local output, status = pipe:read("*a"):match("^(.-)%s*(%d+)\n$")
    pipe:close()
    return status == "0" and output or nil
end

function slurm_switch_block_job_complete() return true end

-- `ensure` gives the existing partition if there is one, so a repeat after a restart makes no second one.
function slurm_switch_job_start(job)
    if job.network ~= "private" then return slurm.SUCCESS, nil end
    local key = tonumber(fabricctl("ensure %s '%s'", job.sluid, job.nodes) or "")
    if not key then
        -- No teardown follows a failure, and the manager may have got half-way.
        fabricctl("remove %s", job.sluid)
        return slurm.ERROR
    end
    slurm.log_info("isolated in partition %d", key)
    return slurm.SUCCESS, { partition = key }
end

-- It goes by the sluid, since jobinfo is nil after a setup that timed out.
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
