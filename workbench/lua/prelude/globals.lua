-- The script's globals. Only those listed here and in global_modules.lua exist. Each is built on first use.
local core = ...
local tracked = core.import("prelude/tracked_tables")
local type, rawget, rawset = type, rawget, rawset
local global_modules = core.import("prelude/global_modules")
local MODULES, MEMBERS = global_modules.modules, global_modules.members

local standard = {
    _VERSION = _VERSION, assert = assert, error = error, pcall = pcall, rawequal = rawequal,
    ipairs = not MEMBERS.ipairs and ipairs or nil,
    rawlen = rawlen, select = select, tonumber = tonumber, type = type, unpack = unpack, xpcall = xpcall,
    string = core.import("prelude/string"),
}

function core.library(name)
    if standard[name] == nil and MODULES[name] then
        standard[name] = core.import(MODULES[name])
    elseif standard[name] == nil and MEMBERS[name] then
        standard[name] = core.import(MEMBERS[name])[name]
    end
    return standard[name]
end

-- Functions and libraries are stored in `direct`, which Lua reads without a metamethod call. Other values are
-- stored in `watched`, so that a read can report which hook call set them.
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
        for _, names in ipairs({ MODULES, MEMBERS, standard }) do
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

-- Reads a global without running a metatable that the script has given to _G. A missing one is not reported,
-- because Slurm reads it and not the script.
local function get(name)
    local value = rawget(direct, name)
    if value ~= nil and tracked.is_tracked(core.globals) then
        return value
    end
    return tracked.rawget(core.globals, name)
end

-- Reads a global like lua_getglobal. If that would run the metatable of _G, the second result is a function
-- that performs the read.
function globals.look_up(name)
    local value = get(name)
    if value == nil and debug.getmetatable(core.globals) and not tracked.is_tracked(core.globals) then
        return nil, function() return core.globals[name] end
    end
    return value, nil
end

-- Returns the names that are not functions stored in _G itself, separated by spaces.
function globals.missing_functions(...)
    local names, missing, is_tracked = { ... }, "", tracked.is_tracked(core.globals)
    for index = 1, #names do
        local name = names[index]
        if type(is_tracked and rawget(direct, name) or get(name)) ~= "function" then
            missing = missing .. " " .. name
        end
    end
    return missing
end

function globals.remove_global(name)
    assigned[name] = true
end

function globals.add_noop_function(name)
    standard[name] = function() end
end

-- Gives the script the logging of switch/lua: `print` writes to the log at level info, and `slurm.log` and
-- `slurm.error` read their first arguments instead of their last.
function globals.print_to_log()
    core.logs_first_arguments = true
    function standard.print(...)
        local texts = core.pack(...)
        for index = 1, texts.n do
            texts[index] = core.tostring(texts[index])
        end
        core.python("log", 0, table.concat(texts, "\t"))
    end
end

-- Returns the source and line at which a hook is defined, if it is a function.
function globals.definition(hook)
    local info = type(hook) == "function" and debug.getinfo(hook, "S") or {}
    return info.source, info.linedefined
end

-- Returns a function that is stored in _G itself and where it is defined, or three nils.
function globals.stored_function(name)
    local value = get(name)
    value = type(value) == "function" and value or nil
    return value, globals.definition(value)
end

function globals.refresh_slurm(name)
    core.known_slurm_fields = false
    if standard.slurm then
        core.refresh_slurm(name)
    end
end

return globals
