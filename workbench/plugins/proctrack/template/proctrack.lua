-- Keeps a step's pids in a list. Slurm removed proctrack/lua in 19.05, so no current Slurm can load this.
-- Each slurmstepd loads the file once, so its variables last from create to destroy and belong to one step.
-- Slurm passes every number as a float.

local pids = {}

function proctrack_g_create(job) return job.jmgr_pid end

function proctrack_g_add(job, id, pid)
    pids[#pids + 1] = pid
    return slurm.SUCCESS
end

function proctrack_g_signal(id, signal)
    slurm.log_info("signal %d to %d processes", signal, #pids)
    if signal == 9 then pids = {} end
    return slurm.SUCCESS
end

function proctrack_g_wait(id) return slurm.SUCCESS end

function proctrack_g_destroy(id) return slurm.SUCCESS end

function proctrack_g_find(pid) return 0 end

function proctrack_g_has_pid(id, pid)
    for _, known in ipairs(pids) do
        if known == pid then return true end
    end
    return false
end

function proctrack_g_get_pids(id) return pids end
