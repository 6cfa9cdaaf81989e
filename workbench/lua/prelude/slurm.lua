-- The `slurm` table. Each field is fetched from Python when the script first reads it.
local core = ...
local tracked = core.import("prelude/tracked_tables")
local type, select, rawget = type, select, rawget
local data, resolved = {}, {}
local slurm

local function to_c_string(value)
    return (type(value) == "string" or type(value) == "number") and value .. "" or "(null)"
end

local native = {}

function native.log(...)
    local count = select("#", ...)
    if core.logs_first_arguments and count > 2 then
        count = 2
    end
    local level = count > 1 and tonumber((select(count - 1, ...))) or 0
    core.python("log", level, to_c_string(count > 0 and select(count, ...)))
end

function native.error(...)
    local position = core.logs_first_arguments and 1 or -1
    core.python("log", nil, to_c_string(select("#", ...) > 0 and select(position, ...)))
end

-- In Slurm, each log_* function is a one-line Lua chunk. It looks up its globals on every call, and its text
-- appears in error messages. The same chunk is run here if the script has replaced one of those globals or if
-- formatting fails. Otherwise a faster path gives the same result.
local function new_logger(target, level)
    local chunk
    local function is_unmodified()
        local globals, strings = core.globals, core.library("string")
        local unpack_owner = core.version == 51 and globals or globals.table
        return rawequal(globals.slurm, slurm) and native[target] and rawequal(slurm[target], native[target])
            and rawequal(globals.string, strings) and strings.format == core.format
            and type(unpack_owner) == "table" and unpack_owner.unpack == core.unpack
    end
    return function(...)
        if is_unmodified() then
            local ok, text = pcall(core.format, core.unpack({ ... }))
            if ok then
                core.python("log", level, text)
                return
            end
        end
        if not chunk then
            local source = string.format("slurm.%s (%sstring.format(%sunpack({...})))",
                target, level and level .. ", " or "", core.version > 51 and "table." or "")
            chunk = core.compile(source, source, nil, core.globals)
        end
        chunk(...)
    end
end

local LOGGERS = core.import("prelude/global_modules").loggers

local function fetch(name)
    resolved[name] = true
    local known = core.known_slurm_fields
    local answer = known and known[name]
    if not answer then
        answer = { core.python("slurm.get", name) }
        if known and (answer[1] ~= "value" or answer[2] ~= nil) then
            known[name] = answer
        end
    end
    local kind, value = answer[1], answer[2]
    if kind == "python" then
        value = function(...)
            core.arguments = core.pack(...)
            return core.python("slurm.call", name)
        end
    elseif kind == "lua" then
        value = native[name] or new_logger(LOGGERS[name][1], LOGGERS[name][2])
    end
    rawset(data, name, value)
    return value
end

local function read_missing(_, name)
    if type(name) == "string" then
        local value = not resolved[name] and fetch(name) or rawget(data, name)
        if value == nil then
            core.observe("field-absent", "slurm." .. name, "slurm")
        end
        return value
    end
end

local function assign(_, name, value)
    resolved[name] = true
    rawset(data, name, value)
end

local function entries()
    for name in string.gmatch(core.python("slurm.names"), "%S+") do
        if not resolved[name] then
            fetch(name)
        end
    end
    return data
end

slurm = tracked.new(data, read_missing, assign, entries)

-- Discards the cached value of a field after Python has changed it.
function core.refresh_slurm(name)
    resolved[name] = nil
    rawset(data, name, nil)
    if not tracked.is_tracked(slurm) then
        rawset(slurm, name, fetch(name))
    end
end

return slurm
