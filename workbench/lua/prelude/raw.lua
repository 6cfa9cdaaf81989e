-- The base functions that would show a veil, and the small remaining globals.
local core = ...
local veils = core.import("prelude/veils")
local is_veiled, type, select = veils.is_veiled, type, select
local getmetatable, setmetatable, rawget = getmetatable, setmetatable, rawget
local raw = {}

function raw.getmetatable(...)
    if select("#", ...) > 0 and is_veiled((...)) then
        return nil
    elseif type((...)) == "table" then
        return getmetatable((...))
    end
    core.spent = true -- All strings share one.
    return core.relay("getmetatable", pcall(getmetatable, ...))
end

function raw.setmetatable(...)
    local value, metatable = ...
    if type(value) == "table" and type(metatable) == "table" and getmetatable(value) == nil then
        setmetatable(value, metatable)
    else
        if is_veiled(value) then
            veils.lift(value)
        end
        core.relay("setmetatable", pcall(setmetatable, ...))
    end
    if metatable and rawget(metatable, "__gc") ~= nil and core.version > 51 then
        core.import("prelude/collector").pin(value)
    end
    return value
end

function raw.rawget(...)
    local value, key = ...
    if type(value) == "table" and key ~= nil then
        return veils.peek(value, key)
    end
    return core.relay("rawget", pcall(rawget, ...))
end

function raw.rawset(...)
    local value, key, item = ...
    if is_veiled(value) and type(key) == "string" and select("#", ...) > 2 then
        value[key] = item
        return value
    elseif type(value) == "table" and (key == nil or key ~= key) and select("#", ...) > 2 then
        error(select(2, pcall(rawset, ...)), 0)
    end
    return core.relay("rawset", pcall(rawset, ...))
end

-- For Lua 5.3, which distributions build to honour `__ipairs`.
function raw.ipairs(...)
    local metatable = debug.getmetatable((...))
    if metatable and rawget(metatable, "__ipairs") ~= nil then
        local step, subject, first = rawget(metatable, "__ipairs")((...))
        return step, subject, first
    elseif select("#", ...) == 0 then
        core.bad_argument(1, "ipairs", "value expected")
    end
    return ipairs(...)
end

function raw.slurm_backtrace_on_error(problem)
    return problem
end

raw.utf8 = {}
for name, value in next, utf8 or {} do
    raw.utf8[name] = value
end

local warnings_on = false
function raw.warn(...)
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

return raw
