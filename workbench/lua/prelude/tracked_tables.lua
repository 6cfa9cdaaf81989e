-- A tracked table is empty and keeps its entries behind a hidden metatable, which sees every write and every
-- read of an absent name. The script's rawget, pairs and so on use those entries, so it looks ordinary.
local core = ...
local tracked = {}
local getmetatable, rawget, setmetatable = debug.getmetatable, rawget, setmetatable
local ENTRIES = {}

-- The metamethods of tracked tables and proxies, which a watch may run without changing anything.
tracked.side_effect_free = setmetatable({}, { __mode = "k" })
-- Slurm's proxies, each with its Python object and its name.
tracked.proxies = setmetatable({}, { __mode = "k" })

function tracked.new(data, missing, assign, entries)
    tracked.side_effect_free[missing] = true
    setmetatable(data, { __index = missing })
    return setmetatable({}, { __index = data, __newindex = assign, [ENTRIES] = entries })
end

function tracked.is_tracked(value)
    local metatable = getmetatable(value)
    return metatable ~= nil and rawget(metatable, ENTRIES) ~= nil
end

-- The table whose raw entries are those that the script takes `value` to have.
function tracked.contents(value, own_only)
    local metatable = getmetatable(value)
    local entries = metatable and rawget(metatable, ENTRIES)
    if not entries then
        return value
    end
    entries = type(entries) == "function" and entries(own_only) or entries
    for key, item in next, value do -- Lua 5.1's table.insert bypasses the metatable.
        rawset(entries, key, item)
    end
    return entries
end

function tracked.untrack(value)
    local entries = tracked.contents(value)
    setmetatable(value, nil)
    for key, item in next, entries do
        value[key] = item
    end
end

local function index(value, key)
    return value[key]
end

function tracked.rawget(value, key)
    local metatable = getmetatable(value)
    if metatable == nil or rawget(metatable, ENTRIES) == nil then
        return rawget(value, key)
    end
    return (select(2, core.muted_pcall(index, value, key)))
end

local PATH, CALL = {}, {}

local function field_missing(data, key)
    local metatable = getmetatable(data)
    if core.call == metatable[CALL] and type(key) == "string" then
        core.observe("field-absent", metatable[PATH] .. "." .. key, metatable[PATH])
    end
end
tracked.side_effect_free[field_missing] = true

local function field_assigned(record, key, value)
    if type(key) ~= "string" then
        tracked.untrack(record)
        record[key] = value
        return
    end
    local data = getmetatable(record).__index
    local metatable = getmetatable(data)
    if core.call == metatable[CALL] then
        core.observe("write-dropped", metatable[PATH] .. "." .. key, metatable[PATH])
    end
    rawset(data, key, value)
end

-- A hook's argument, or a table in one. Python knows which names Slurm declares and takes back.
function tracked.new_record(data, path, call)
    setmetatable(data, { __index = field_missing, [PATH] = path, [CALL] = call })
    return setmetatable({}, { __index = data, __newindex = field_assigned, [ENTRIES] = data })
end

local function name_of(key, event)
    if type(key) == "string" then
        return key
    end
    return core.check_string(2, event, nil, key)
end

function tracked.new_proxy(source, path, writable)
    local metatable = {}
    function metatable.__index(_, key)
        key = name_of(key, "?")
        local value = core.python("proxy.get", source, path, key)
        if value == nil then
            core.observe("field-absent", path .. "." .. key, path)
        end
        return value
    end
    function metatable.__newindex(proxy, key, value)
        if writable then
            key = name_of(key, "?")
            core.arguments = core.pack(value)
            core.python("proxy.set", source, key)
        else
            rawset(proxy, key, value)
            core.observe("write-dropped", path .. "." .. (type(key) == "string" and key or "?"), path)
        end
    end
    local proxy = setmetatable({}, metatable)
    tracked.side_effect_free[metatable.__index] = true
    tracked.proxies[proxy] = { source = source, path = path }
    return proxy
end

-- Values wait here for Python, which must not hold on to one that it got inside a coroutine.
function tracked.take_arguments()
    local values = core.arguments
    core.arguments = nil
    return values
end

return tracked
