-- Reserves quantum devices for jobs, through the vendor's `qpuctl` command.
--
-- Reserving takes seconds, so it is done in the async prerun, which holds no lock. The session
-- that it gets travels to the nodes as the payload. The controller epilog gives the devices back.

local RELEASE_TRIES = 3

local function quote(text)
    return "'" .. tostring(text):gsub("'", [['\'']]) .. "'"
end

-- Returns the first line that qpuctl prints, or nil if it fails.
local function qpuctl(arguments)
    local pipe = io.popen("qpuctl " .. arguments)
    if not pipe then
        return nil
    end
    local answer = pipe:read("*l")
    return pipe:close() and answer or nil
end

-- Lua states share no variables, so the controller and the async preruns communicate through a ledger file.
-- Each run of a job is "wanted", then "ended", then "settled". The last line for a run is its current state.
local function note(ctx, tag, state)
    local file = assert(io.open(ctx.config.ledger, "a"))
    file:write(tag .. " " .. state .. "\n")
    file:close()
end

local function read_ledger(ctx)
    local states = {}
    local file = io.open(ctx.config.ledger)
    if file then
        for tag, state in file:read("*a"):gmatch("(%S+) (%S+)\n") do
            states[tag] = state
        end
        file:close()
    end
    return states
end

-- It is safe to release twice, or to release something that was never reserved.
local function release(tag)
    for _ = 1, RELEASE_TRIES do
        if qpuctl("release --tag " .. quote(tag)) == "ok" then
            slurm.log_info("released %s", tag)
            return true
        end
    end
    slurm.log_error("cannot release %s: it is left for the next start", tag)
    return false
end

local function end_reservation(ctx, job, prep)
    note(ctx, job.sluid, "ended")
    if not release(job.sluid) then
        return slurm.ESLURM_HRES_REMOTE_FAIL
    end
    -- An async prerun that is still running may still get its devices. It then releases them itself.
    if not prep.async_running then
        note(ctx, job.sluid, "settled")
    end
    return slurm.SUCCESS
end

-- On the controller ---------------------------------------------------------------------------

function hres_create_context(ctx, layers)
    -- No async prerun is running now: release what a crash left behind, and shorten the ledger.
    local kept = {}
    for tag, state in pairs(read_ledger(ctx)) do
        if state == "wanted" or (state == "ended" and not release(tag)) then
            kept[#kept + 1] = tag .. " " .. state .. "\n"
        end
    end
    local file = assert(io.open(ctx.config.ledger .. ".new", "w"))
    file:write(table.concat(kept))
    file:close()
    assert(os.rename(ctx.config.ledger .. ".new", ctx.config.ledger))
    slurm.log_info("%s is ready, with %d racks", ctx.name, #layers)
    return slurm.SUCCESS
end

function hres_destroy_context(ctx)
    return slurm.SUCCESS
end

-- Racks that this script switched off. One that an administrator switched off stays off.
local unhealthy = {}

function hres_maintenance(ctx, layers)
    for _, layer in ipairs(layers) do
        local healthy = qpuctl("health " .. quote(layer.name)) == "ok"
        if not healthy and not layer.disable_layer then
            slurm.log_error("%s is unhealthy: it takes no new jobs", layer.name)
            layer.disable_layer, unhealthy[layer.name] = true, true
        elseif healthy and unhealthy[layer.name] then
            slurm.log_info("%s is healthy again", layer.name)
            layer.disable_layer, unhealthy[layer.name] = false, nil
        end
    end
    return slurm.SUCCESS
end

function hres_validate_args(ctx, args)
    for key, value in pairs(args) do
        if key ~= "shots" or not value:match("^[1-9]%d*$") then
            slurm.log_info("%s: refusing the argument %s=%s", ctx.name, key, value)
            return slurm.ESLURM_INVALID_LICENSES
        end
    end
    return slurm.SUCCESS
end

function hres_controller_job_prerun(ctx, job, prep)
    note(ctx, job.sluid, "wanted")
    return slurm.SUCCESS
end

function hres_controller_job_async_prerun(ctx, job, prep)
    local request = string.format("reserve --job %d --tag %s --until %d --shots %s",
        job.job_id, quote(job.sluid), job.end_time, quote(prep.plugin_args.shots or 100))
    for _, layer in ipairs(prep.layers) do
        request = request .. string.format(" --rack %s:%d", quote(layer.name), layer.count)
    end
    local session = qpuctl(request)
    if session then
        slurm.log_info("reserved %s for job %d, session %s", job.sluid, job.job_id, session)
    end
    -- If the job ended meanwhile, its epilog has already run, and Slurm will drop our result.
    if read_ledger(ctx)[job.sluid] ~= "wanted" then
        if release(job.sluid) then
            note(ctx, job.sluid, "settled")
        end
        return slurm.SUCCESS
    end
    if not session then
        return slurm.ERROR -- Slurm calls the controller epilog and requeues the job.
    end
    return slurm.SUCCESS, session
end

function hres_controller_job_revoke(ctx, job, prep)
    return end_reservation(ctx, job, prep)
end

function hres_controller_job_epilog(ctx, job, prep)
    return end_reservation(ctx, job, prep)
end

-- On the nodes: each call gets a new Lua state ------------------------------------------------

function hres_node_job_prolog(prep, job)
    local session = prep.payload
    -- If the link never comes up, PrologTimeout ends the wait and Slurm drains the node.
    while qpuctl("attach " .. quote(session)) ~= "attached" do
        slurm.log_debug("job %d waits for the link to %s", job.job_id, session)
        os.execute("sleep 0.5")
    end
    slurm.log_info("job %d is attached to %s", job.job_id, session)
    return slurm.SUCCESS
end

function hres_node_job_epilog(prep, job)
    if prep.payload and qpuctl("detach " .. quote(prep.payload)) ~= "ok" then
        return slurm.ESLURM_HRES_REMOTE_FAIL -- Logged, but the node is not drained.
    end
    return slurm.SUCCESS
end

function hres_node_task_prolog(prep, job, node_tid, global_tid, env)
    return slurm.SUCCESS
end

function hres_node_user_task_prolog(prep, job, node_tid, global_tid, env)
    if global_tid == 0 then
        io.stdout:write("Your QPU session is ", prep.payload, "\n")
    end
    return slurm.SUCCESS
end

function hres_node_task_epilog(prep, job, node_tid, global_tid, env)
    return slurm.SUCCESS
end
