-- Reads values and stack frames for Python. Nothing here runs one of the script's metamethods or changes the
-- state.
local core = ...
local stack, tracked = core.import("prelude/stack"), core.import("prelude/tracked_tables")
local inspect = {}

-- Returns the source and line at which one of the script's functions is defined.
function inspect.defined_at(body)
    if stack.is_script_function(body) then
        local info = debug.getinfo(body, "S")
        return info.source, info.linedefined
    end
    return nil, nil
end

function inspect.is_one_of(value, ...)
    for position = 1, select("#", ...) do
        if rawequal(value, (select(position, ...))) then
            return true
        end
    end
    return false
end

local MAX_SORTED_PREVIEW_KEYS = 5000

-- Returns a list of alternating keys and values from position `first`, the length of that list, the number of
-- entries in the table, and the Python object if the table is a proxy.
function inspect.entries(value, first, limit, preview)
    local entries, keys, flat = tracked.contents(value, true), {}, {}
    for key in next, entries do
        keys[#keys + 1] = key
    end
    local size = #keys
    if preview and size > MAX_SORTED_PREVIEW_KEYS then
        keys = {}
        while #keys < limit and rawget(entries, #keys + 1) ~= nil do
            keys[#keys + 1] = #keys + 1
        end
    else
        keys = core.import("prelude/key_order").sort(entries, keys)
    end
    for index = first, math.min(#keys, first + limit - 1) do
        flat[#flat + 1] = keys[index]
        flat[#flat + 1] = rawget(entries, keys[index])
    end
    return flat, #flat, size, tracked.proxies[value] and tracked.proxies[value].source
end

-- Returns the globals that the script defined or replaced.
function inspect.globals()
    local own, standard = {}, core.import("prelude/globals").standard
    for name, value in next, tracked.contents(core.globals, true) do
        if not rawequal(standard[name], value) then
            own[name] = value
        end
    end
    return own
end

-- Returns a frame's locals, each with its name, value and index. A name that is declared twice appears twice.
function inspect.locals_of(frame)
    local variables = {}
    local function get(index)
        local name, value
        if frame.thread then
            name, value = debug.getlocal(frame.thread, frame.level, index)
        else
            name, value = debug.getlocal(frame.level + 2, index)
        end
        return name, value
    end
    for index = 1, 255 do
        local name, value = get(index)
        if not name then
            break
        elseif string.byte(name) ~= 40 then -- The names of Lua's internal variables start with "(".
            variables[#variables + 1] = { name = name, value = value, index = index }
        end
    end
    for index = 1, frame.isvararg and 255 or 0 do
        local name, value = get(-index)
        if not name then
            break
        end
        variables[#variables + 1] = { name = "...[" .. index .. "]", value = value, vararg_index = index }
    end
    return variables
end

function inspect.upvalues_of(frame)
    local variables = {}
    for index = 1, frame.nups do
        local name, value = debug.getupvalue(frame.func, index)
        variables[index] = { name = name, value = value, index = index }
    end
    return variables
end

function inspect.frames(limit)
    local frames = stack.script_frames(limit)
    local global_names = {}
    for name, value in next, tracked.contents(core.globals, true) do
        local is_named = type(value) == "function" and type(name) == "string"
        if is_named and name < (global_names[value] or "\255") then
            global_names[value] = name
        end
    end
    for _, frame in ipairs(frames) do
        frame.global = global_names[frame.func]
        frame.locals, frame.upvalues = inspect.locals_of(frame), inspect.upvalues_of(frame)
    end
    return frames
end

-- Reads a field of a list item as a boolean, or returns nil if the item is not a table. If the read would run
-- the item's metatable, the second result is a function that performs it.
function inspect.item_flag(list, index, key)
    local item = rawget(list, index)
    if type(item) ~= "table" then
        return nil, nil
    end
    local value = tracked.rawget(item, key)
    if value == nil and debug.getmetatable(item) and not tracked.is_tracked(item) then
        return nil, function() return not not item[key] end
    end
    return not not value, nil
end

return inspect
