-- Keeps a machine hall within its power budget.
--
-- Slurm does the counting: the resource is a mode 3 tree of hall, rows and racks, and a job asks for
-- watts per node. This script caps each node at what its job asked for, and watches the racks.

local MIN_WATTS, MAX_WATTS = 200, 800

-- `os.execute` returns 0 for success in Lua 5.1, and true from 5.2 on.
local function succeeds(command)
    local status = os.execute(command)
    return status == true or status == 0
end

-- The building's monitor writes a line for each rack: NAME INLET_CELSIUS FEED_STATE.
local function read_sensors(ctx)
    local file, why = io.open(ctx.config.sensors)
    if not file then
        return nil, why
    end
    local racks = {}
    for line in file:lines() do
        local name, celsius, feed = line:match("^(%w+)%s+(%d+)%s+(%a+)")
        if name then
            racks[name] = { celsius = tonumber(celsius), feed = feed }
        end
    end
    file:close()
    return racks
end

-- On the controller ---------------------------------------------------------------------------

function hres_create_context(ctx, layers)
    local hall = layers[#layers] -- In mode 3 the root comes last.
    slurm.log_info("%s: %d W are left for jobs in %s", ctx.name, hall.total, hall.name)
    return slurm.SUCCESS
end

function hres_destroy_context(ctx)
    return slurm.SUCCESS
end

-- Slurm reads `disable_layer` and `down` back from `layers`. The result is only logged.
function hres_maintenance(ctx, layers)
    local racks, why = read_sensors(ctx)
    if not racks then
        slurm.log_error("no sensor data, so the racks stay as they are: %s", why)
        return slurm.ERROR
    end
    local max_celsius = tonumber(ctx.config.max_celsius) or 35
    for _, layer in ipairs(layers) do
        local rack = racks[layer.name] -- Rows and the hall have no sensor.
        if rack then
            local off = rack.feed ~= "ok" or rack.celsius > max_celsius
            if off ~= layer.disable_layer then
                slurm.log_info("%s is %s: %d C, feed %s", layer.name, off and "off" or "on", rack.celsius, rack.feed)
            end
            layer.disable_layer = off -- Running jobs may finish in a warm rack,
            layer.down = rack.feed ~= "ok" -- but on battery they are requeued at once.
        end
    end
    return slurm.SUCCESS
end

function hres_validate_args(ctx, args)
    return next(args) == nil and slurm.SUCCESS or slurm.ESLURM_INVALID_LICENSES
end

-- A node cannot tell how many nodes its job has, so the cap is worked out here.
function hres_controller_job_prerun(ctx, job, prep)
    local watts = prep.layers[#prep.layers].count -- The hall's charge covers all the job's nodes.
    local nodes = 0
    for first, last in job.nodes:gmatch("(%d+)%-?(%d*)") do
        nodes = nodes + (tonumber(last) or tonumber(first)) - tonumber(first) + 1
    end
    local cap = math.max(MIN_WATTS, math.min(MAX_WATTS, math.floor(watts / nodes)))
    slurm.log_info("job %d gets %d W on each of %s", job.job_id, cap, job.nodes)
    return slurm.SUCCESS, string.format("%d", cap)
end

function hres_controller_job_revoke(ctx, job, prep)
    return slurm.SUCCESS
end

function hres_controller_job_epilog(ctx, job, prep)
    return slurm.SUCCESS
end

-- On the nodes --------------------------------------------------------------------------------

function hres_node_job_prolog(prep, job)
    local cap = tonumber(prep.payload)
    if not succeeds(string.format("powercap set %d", cap)) then
        slurm.log_error("cannot cap this node at %d W", cap)
        return slurm.ERROR -- A node without a cap could exceed the budget, so drain it.
    end
    return slurm.SUCCESS
end

function hres_node_job_epilog(prep, job)
    return succeeds("powercap reset") and slurm.SUCCESS or slurm.ERROR
end

function hres_node_task_prolog(prep, job, node_tid, global_tid, env)
    return slurm.SUCCESS
end

function hres_node_user_task_prolog(prep, job, node_tid, global_tid, env)
    return slurm.SUCCESS
end

function hres_node_task_epilog(prep, job, node_tid, global_tid, env)
    return slurm.SUCCESS
end
