-- Tracked tables let the workbench see every write to a table, and every read of a missing field. A tracked
-- table is really empty, and a hidden metatable holds its entries. The script's versions of rawget, pairs and
-- similar functions use those entries, so the table looks ordinary.
local core = ...
local tracked = {}
local getmetatable, rawget, setmetatable = debug.getmetatable, rawget, setmetatable
local ENTRIES = {}

-- The metamethods of tracked tables and proxies that a watch expression may run, because they change nothing.
tracked.side_effect_free = setmetatable({}, { __mode = "k" })
-- This maps each proxy to its Python object and its path, such as "job.environment".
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

-- Returns a plain table with the entries that the script sees in `value`.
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

-- Turns a tracked table into an ordinary table with the same entries.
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

local function on_missing_field(data, key)
    local metatable = getmetatable(data)
    if core.call == metatable[CALL] and type(key) == "string" then
        core.observe("field-absent", metatable[PATH] .. "." .. key, metatable[PATH])
    end
end
tracked.side_effect_free[on_missing_field] = true

local function on_field_assigned(record, key, value)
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

-- Tracks a hook's argument, or a table inside one. Python decides which reads and writes are mistakes,
-- because it knows which fields Slurm provides and reads back.
function tracked.new_record(data, path, call)
    setmetatable(data, { __index = on_missing_field, [PATH] = path, [CALL] = call })
    return setmetatable({}, { __index = data, __newindex = on_field_assigned, [ENTRIES] = data })
end

-- Gives a record a field whose value `build` returns when the field is first read, or the record is first
-- changed or listed.
function tracked.add_lazy_field(record, key, build)
    local outer = getmetatable(record)
    local data = outer.__index
    local inner = getmetatable(data)
    local function complete()
        rawset(data, key, build())
        inner.__index, outer.__newindex, outer[ENTRIES] = on_missing_field, on_field_assigned, data
        return data
    end
    function inner.__index(_, name)
        if name == key then
            return rawget(complete(), key)
        end
        on_missing_field(data, name)
    end
    function outer.__newindex(...)
        complete()
        on_field_assigned(...)
    end
    outer[ENTRIES], tracked.side_effect_free[inner.__index] = complete, true
end

local function check_key(key, event)
    if type(key) == "string" then
        return key
    end
    return core.check_string(2, event, nil, key)
end

function tracked.new_proxy(source, path, writable)
    local metatable = {}
    function metatable.__index(_, key)
        key = check_key(key, "?")
        local value = core.python("proxy.get", source, path, key)
        if value == nil then
            core.observe("field-absent", path .. "." .. key, path)
        end
        return value
    end
    function metatable.__newindex(proxy, key, value)
        if writable then
            key = check_key(key, "?")
            core.arguments = core.pack(value)
            core.python("proxy.set", source, key)
        else
            rawset(proxy, key, value)
            core.observe("write-dropped", path .. "." .. (type(key) == "string" and key or "?"), path)
        end
    end
    local proxy = setmetatable({}, metatable)
    tracked.side_effect_free[metatable.__index] = true
    tracked.proxies[proxy] = { source = source, path = path, write_watcher = not writable and metatable }
    return proxy
end

-- In Slurm, a read-only proxy has no __newindex. Ours is removed before a script can see the metatable.
function tracked.stop_watching_writes(value)
    local proxy = tracked.proxies[value]
    if proxy and proxy.write_watcher then
        proxy.write_watcher.__newindex, proxy.write_watcher = nil, false
    end
end

-- Returns the arguments that were stored for a Python callback. They are not passed directly, because Python
-- must not keep a Lua value that it received inside a coroutine.
function tracked.take_arguments()
    local values = core.arguments
    core.arguments = nil
    return values
end

return tracked
