-- The script's globals: only those listed here and in global_modules.lua. Each is built on first use.
local core = ...
local tracked = core.import("prelude/tracked_tables")
local type, rawget, rawset = type, rawget, rawset
local global_modules = core.import("prelude/global_modules")
local MODULES, PARTS = global_modules.modules, global_modules.parts

local standard = {
    _VERSION = _VERSION, assert = assert, error = error, pcall = pcall, rawequal = rawequal,
    ipairs = not PARTS.ipairs and ipairs or nil,
    rawlen = rawlen, select = select, tonumber = tonumber, type = type, unpack = unpack, xpcall = xpcall,
    string = core.import("prelude/string"),
}

function core.library(name)
    if standard[name] == nil and MODULES[name] then
        standard[name] = core.import(MODULES[name])
    elseif standard[name] == nil and PARTS[name] then
        standard[name] = core.import(PARTS[name])[name]
    end
    return standard[name]
end

-- Functions and libraries are read straight from `direct`. Other values are `watched`, so that a read
-- can tell which call set them.
local direct, watched, set_by, assigned = {}, {}, {}, {}

local function read_missing(_, name)
    local value = watched[name]
    if value ~= nil then
        local call = set_by[name]
        if call and call ~= core.call then
            core.observe("global-read", name, call)
        end
        return value
    end
    if not assigned[name] then
        value = core.library(name)
        if value ~= nil then
            rawset(direct, name, value)
            return value
        end
    end
    if type(name) == "string" then
        core.observe("global-absent", name)
    end
end

local function assign(_, name, value)
    assigned[name] = true
    local call = core.call and value ~= nil and type(name) == "string" and core.call
    if type(value) == "function" then
        watched[name] = nil
        rawset(direct, name, value)
    else
        watched[name] = value
        rawset(direct, name, nil)
    end
    set_by[name] = call
    if call then
        core.observe("global-set", name)
    end
end

local function entries(own_only)
    local all = {}
    if not own_only then
        for _, names in ipairs({ MODULES, PARTS, standard }) do
            for name in next, names do
                all[name] = not assigned[name] and core.library(name) or nil
            end
        end
    end
    for name in next, assigned do
        local value = watched[name]
        if value == nil then
            value = rawget(direct, name)
        end
        all[name] = value
    end
    return all
end

core.globals = tracked.new(direct, read_missing, assign, entries)
standard._G = core.globals

local globals = { standard = standard }

-- As lua_getglobal, but an absent hook is no evidence.
function globals.get(name)
    local value = rawget(direct, name)
    if value ~= nil and tracked.is_tracked(core.globals) then
        return value
    end
    local ok, found = core.muted_pcall(function() return core.globals[name] end)
    if ok then
        return found
    end
end

-- Those of the blank-separated names that are not functions.
function globals.missing_functions(names)
    return (string.gsub(names, "%S+", function(name)
        return type(globals.get(name)) == "function" and ""
    end))
end

function globals.add_noop_function(name)
    standard[name] = function() end
end

-- For a plugin whose `print` logs at info.
function globals.print_to_log()
    function standard.print(...)
        local texts = core.pack(...)
        for index = 1, texts.n do
            texts[index] = core.tostring(texts[index])
        end
        core.python("log", 0, table.concat(texts, "\t"))
    end
end

-- A hook, with the file and line at which it is defined.
function globals.hook(name)
    local value = globals.get(name)
    local info = type(value) == "function" and debug.getinfo(value, "S") or {}
    return value, info.source, info.linedefined
end

function globals.refresh_slurm(name)
    if standard.slurm then
        core.refresh_slurm(name)
    end
end

return globals
