-- A veiled table is empty and keeps its entries behind a hidden metatable, which sees every write and
-- every read of an absent name. The script's raw functions look through it, so it passes for a plain one.
local core = ...
local veils = {}
local getmetatable, rawget, setmetatable = debug.getmetatable, rawget, setmetatable
local ENTRIES = {}

-- The metamethods of veils and proxies, which a watch may run without changing anything.
veils.harmless = setmetatable({}, { __mode = "k" })
-- Slurm's proxies, each with its Python object and its name.
veils.proxies = setmetatable({}, { __mode = "k" })

function veils.new(data, missing, assign, entries)
    veils.harmless[missing] = true
    setmetatable(data, { __index = missing })
    return setmetatable({}, { __index = data, __newindex = assign, [ENTRIES] = entries })
end

function veils.is_veiled(value)
    local metatable = getmetatable(value)
    return metatable ~= nil and rawget(metatable, ENTRIES) ~= nil
end

-- The table whose raw entries are those that the script takes `value` to have.
function veils.contents(value, own_only)
    local metatable = getmetatable(value)
    local entries = metatable and rawget(metatable, ENTRIES)
    if not entries then
        return value
    end
    entries = type(entries) == "function" and entries(own_only) or entries
    for key, item in next, value do -- Lua 5.1's table.insert writes past the veil.
        rawset(entries, key, item)
    end
    return entries
end

function veils.lift(value)
    local entries = veils.contents(value)
    setmetatable(value, nil)
    for key, item in next, entries do
        value[key] = item
    end
end

local function index(value, key)
    return value[key]
end

function veils.peek(value, key)
    local metatable = getmetatable(value)
    if metatable == nil or rawget(metatable, ENTRIES) == nil then
        return rawget(value, key)
    end
    return (select(2, core.unseen(index, value, key)))
end

local PATH, CALL = {}, {}

local function field_missing(data, key)
    local about = getmetatable(data)
    if core.call == about[CALL] and type(key) == "string" then
        core.observe("field-absent", about[PATH] .. "." .. key, about[PATH])
    end
end
veils.harmless[field_missing] = true

local function field_assigned(record, key, value)
    if type(key) ~= "string" then
        veils.lift(record)
        record[key] = value
        return
    end
    local data = getmetatable(record).__index
    local about = getmetatable(data)
    if core.call == about[CALL] then
        core.observe("write-dropped", about[PATH] .. "." .. key, about[PATH])
    end
    rawset(data, key, value)
end

-- A hook's argument, or a table in one. Python knows which names Slurm declares and takes back.
function veils.record(data, path, call)
    setmetatable(data, { __index = field_missing, [PATH] = path, [CALL] = call })
    return setmetatable({}, { __index = data, __newindex = field_assigned, [ENTRIES] = data })
end

local function name_of(key, event)
    if type(key) == "string" then
        return key
    end
    return core.check_string(2, event, nil, key)
end

function veils.proxy(source, path, writable)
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
            core.passed = core.pack(value)
            core.python("proxy.set", source, key)
        else
            rawset(proxy, key, value)
            core.observe("write-dropped", path .. "." .. (type(key) == "string" and key or "?"), path)
        end
    end
    local proxy = setmetatable({}, metatable)
    veils.harmless[metatable.__index] = true
    veils.proxies[proxy] = { source = source, path = path }
    return proxy
end

-- Values wait here for Python, which must not hold on to one that it got inside a coroutine.
function veils.passed()
    local values = core.passed
    core.passed = nil
    return values
end

return veils
