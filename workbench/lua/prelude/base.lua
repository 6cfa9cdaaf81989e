-- Replacements for the base functions that would reveal a tracked table, and a few other small globals.
local core = ...
local tracked = core.import("prelude/tracked_tables")
local is_tracked, type, select = tracked.is_tracked, type, select
local getmetatable, setmetatable, rawget = getmetatable, setmetatable, rawget
local base = {}

function base.getmetatable(...)
    if select("#", ...) > 0 and is_tracked((...)) then
        return nil
    elseif type((...)) == "table" then
        tracked.stop_watching_writes((...))
        return getmetatable((...))
    end
    core.tainted = true -- All strings share one metatable, which the script could now change.
    return core.rethrow("getmetatable", pcall(getmetatable, ...))
end

function base.setmetatable(...)
    local value, metatable = ...
    if type(value) == "table" and type(metatable) == "table" and getmetatable(value) == nil then
        setmetatable(value, metatable)
    else
        if is_tracked(value) then
            tracked.untrack(value)
        end
        core.rethrow("setmetatable", pcall(setmetatable, ...))
    end
    if metatable and core.weak_tables then
        core.weak_tables.add_metatable(metatable)
    end
    if metatable and rawget(metatable, "__gc") ~= nil and core.version > 51 then
        core.import("prelude/collector").pin(value)
    end
    return value
end

function base.rawget(...)
    local value, key = ...
    if type(value) == "table" and key ~= nil then
        return tracked.rawget(value, key)
    end
    return core.rethrow("rawget", pcall(rawget, ...))
end

function base.rawset(...)
    local value, key, item = ...
    if is_tracked(value) and type(key) == "string" and select("#", ...) > 2 then
        value[key] = item
        return value
    elseif type(value) == "table" and (key == nil or key ~= key) and select("#", ...) > 2 then
        error(select(2, pcall(rawset, ...)), 0)
    end
    return core.rethrow("rawset", pcall(rawset, ...))
end

-- This is used only in Lua 5.3, which Linux distributions build with support for `__ipairs`.
function base.ipairs(...)
    local metatable = debug.getmetatable((...))
    if metatable and rawget(metatable, "__ipairs") ~= nil then
        local step, subject, first = rawget(metatable, "__ipairs")((...))
        return step, subject, first
    elseif select("#", ...) == 0 then
        core.bad_argument(1, "ipairs", "value expected")
    end
    return ipairs(...)
end

function base.slurm_backtrace_on_error(message)
    return message
end

base.utf8 = {}
for name, value in next, utf8 or {} do
    base.utf8[name] = value
end

local warnings_on = false
function base.warn(...)
    local parts = {}
    for position = 1, math.max(1, select("#", ...)) do
        parts[position] = core.check_string(position, "warn", ...)
    end
    if #parts == 1 and string.sub(parts[1], 1, 1) == "@" then
        warnings_on = parts[1] == "@on" or warnings_on and parts[1] ~= "@off"
    elseif warnings_on then
        core.library("io").stderr:write("Lua warning: " .. table.concat(parts) .. "\n")
    end
end

return base
