-- Makes finalizers deterministic. An object with a finalizer is pinned (kept alive) until the script requests
-- a collection, many such objects exist, or the state closes.
local core = ...
local collector = {}
local pinned, is_pinned = {}, {}
local collect_at = 1000
-- lupa keeps a record of each userdata for as long as the runtime lives.
local MAX_USERDATA = 500

-- The real lua_close runs whenever Python frees the runtime, so it must not run the script's finalizers. It
-- finalizes the newest object first. That is always `core.sentinel`, whose finalizer is this function.
local function clear_finalizers()
    core.disconnect()
    for _, object in ipairs(pinned) do
        debug.setmetatable(object, nil)
    end
end

-- Removes the finalizers of a closed state, so that they cannot run while another state uses the runtime.
function collector.release()
    clear_finalizers()
    if core.sentinel then
        debug.setmetatable(core.sentinel, nil)
        core.sentinel = false
    end
end

local function add(object)
    if not is_pinned[object] then
        is_pinned[object], pinned[#pinned + 1] = true, object
    end
end

local function renew_sentinel()
    if core.sentinel then
        debug.setmetatable(core.sentinel, nil)
    end
    core.sentinel = core.version == 51 and newproxy(false) or {}
    debug.setmetatable(core.sentinel, { __gc = clear_finalizers })
end

function collector.collect()
    core.tainted = true -- An error in a finalizer would leave objects unpinned.
    local survivors, count = setmetatable(pinned, { __mode = "v" }), #pinned
    pinned, is_pinned = {}, {}
    collectgarbage()
    if core.weak_tables then
        core.weak_tables.stop_collector()
    end
    local added = pinned
    pinned, is_pinned = {}, {}
    for index = 1, count do
        if survivors[index] then
            add(survivors[index])
        end
    end
    for _, object in ipairs(added) do
        add(object)
    end
    collect_at = 2 * #pinned + 1000
end

local function pin(object)
    add(object)
    renew_sentinel()
    if #pinned == 1 then
        core.python("finalizers")
    elseif #pinned >= collect_at then
        collector.collect()
    end
    return object
end

-- Pins an object whose finalizer was written by the script.
function collector.pin(object)
    core.tainted = true
    return pin(object)
end

function collector.userdata(metatable)
    local object = core.version == 51 and newproxy(false) or core.python("userdata")
    debug.setmetatable(object, metatable)
    core.userdata_count = core.userdata_count + 1
    core.tainted = core.tainted or core.userdata_count > MAX_USERDATA
    return pin(object)
end

function collector.newproxy(...)
    return collector.pin(core.rethrow("newproxy", pcall(newproxy, ...)))
end

-- Returns a function that runs the finalizers as lua_close would. Their lines count as ordinary steps.
function collector.finalizer()
    return function()
        for index = #pinned, 1, -1 do
            local object = pinned[index]
            local metatable = object and debug.getmetatable(object)
            if metatable then
                pcall(rawget(metatable, "__gc"), object)
            end
        end
    end
end

-- The script sees a constant memory usage, because the real one would change under the debugger.
local REPORTED_KB = 64
local mode = "incremental"

function collector.gcinfo()
    core.observe("not-modelled", "collectgarbage", "it always reports " .. REPORTED_KB .. " KiB in use")
    return REPORTED_KB
end

function collector.collectgarbage(...)
    local option = ... == nil and "collect" or core.check_string(1, "collectgarbage", ...)
    if option == "collect" or option == "step" then
        collector.collect()
        return option == "step" or 0
    elseif option == "count" then
        return collector.gcinfo() + 0.0
    elseif option == "stop" or option == "restart" then
        core.collector_stopped = option == "stop"
        return 0
    elseif option == "setpause" or option == "setstepmul" then
        return option == "setstepmul" and core.version == 54 and 100 or 200
    elseif option == "isrunning" and core.version > 51 then
        return not core.collector_stopped
    elseif (option == "incremental" or option == "generational") and core.version == 54 then
        local previous = mode
        mode = option
        return previous
    end
    core.bad_argument(1, "collectgarbage", "invalid option '" .. option .. "'")
end

return collector
