-- Sorts table keys of mixed types into a deterministic order.
local core = ...
local key_order = {}
local type, rawget = type, rawget

-- Returns a sort key for an object. Addresses vary between runs, so a table is identified by its contents and
-- a function by where it is defined.
local function fingerprint(object)
    local parts = { type(object) }
    if type(object) == "function" then
        local info = debug.getinfo(object, "S")
        parts[2] = info.short_src .. ":" .. info.linedefined
    elseif type(object) == "table" then
        for key, value in next, core.import("prelude/tracked_tables").contents(object, true) do
            local kind = type(value)
            if type(key) == "string" or type(key) == "number" then
                parts[#parts + 1] = key .. "=" .. ((kind == "string" or kind == "number") and value or kind)
            end
        end
        table.sort(parts)
    end
    return table.concat(parts, ",")
end

-- Sorts the objects, and returns whether any two have the same fingerprint.
local function sort_objects(objects)
    local fingerprints = {}
    for _, object in ipairs(objects) do
        fingerprints[object] = fingerprint(object)
    end
    table.sort(objects, function(a, b) return fingerprints[a] < fingerprints[b] end)
    for index = 2, #objects do
        if fingerprints[objects[index]] == fingerprints[objects[index - 1]] then
            return true
        end
    end
    return false
end

-- Sorts `keys` as follows: the sequence 1..n, other numbers, strings, booleans and objects. Returns the
-- sorted list, n, and whether the order of some objects is undefined.
function key_order.sort(entries, keys)
    local sorted, length = {}, 0
    while rawget(entries, length + 1) ~= nil do
        length = length + 1
        sorted[length] = length
    end
    if length == #keys then
        return sorted, length
    end
    local numbers, strings, booleans, objects = {}, {}, {}, {}
    local groups = { number = numbers, string = strings, boolean = booleans }
    for index = 1, #keys do
        local key = keys[index]
        if sorted[key] == nil then
            local group = groups[type(key)] or objects
            group[#group + 1] = key
        end
    end
    table.sort(numbers)
    table.sort(strings)
    booleans = #booleans == 2 and { false, true } or booleans
    local has_ties = #objects > 1 and sort_objects(objects)
    local count = length
    for _, group in ipairs({ numbers, strings, booleans, objects }) do
        for index = 1, #group do
            sorted[count + index] = group[index]
        end
        count = count + #group
    end
    return sorted, length, has_ties
end

return key_order
