-- Tracks a step's processes in /run/containers/ID/pids. The id is slurmstepd's pid, which is unique on a node.

local function folder(id) return string.format("/run/containers/%d", id) end

-- On success os.execute returns 0 in Lua 5.1, and true in later versions.
local function succeeds(command)
    local result = os.execute(command)
    return result == true or result == 0
end

function proctrack_g_create(job)
    if not succeeds("mkdir -p " .. folder(job.jmgr_pid)) then return nil end
    return job.jmgr_pid
end

function proctrack_g_add(job, id, pid)
    local file = io.open(folder(id) .. "/pids", "a")
    if not file then return slurm.ERROR end
    file:write(string.format("%d\n", pid))
    file:close()
    return slurm.SUCCESS
end

function proctrack_g_get_pids(id)
    local pids, file = {}, io.open(folder(id) .. "/pids")
    if not file then return pids end
    for line in file:lines() do pids[#pids + 1] = tonumber(line) end
    file:close()
    return pids
end

function proctrack_g_has_pid(id, pid)
    for _, member in ipairs(proctrack_g_get_pids(id)) do
        if member == pid then return true end
    end
    return false
end

function proctrack_g_signal(id, signal)
    for _, pid in ipairs(proctrack_g_get_pids(id)) do
        os.execute(string.format("kill -%d %d", signal, pid))
    end
    slurm.log_info("sent signal %d", signal)
    return slurm.SUCCESS
end

function proctrack_g_wait(id)
    for _, pid in ipairs(proctrack_g_get_pids(id)) do
        while succeeds(string.format("test -d /proc/%d", pid)) do os.execute("sleep 1") end
    end
    return slurm.SUCCESS
end

-- The id is 0 if create failed.
function proctrack_g_destroy(id)
    if id ~= 0 then os.execute("rm -rf " .. folder(id)) end
    return slurm.SUCCESS
end

function proctrack_g_find(pid) return 0 end
