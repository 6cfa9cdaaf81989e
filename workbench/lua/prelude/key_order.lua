-- Keys of mixed types, in one fixed order.
local core = ...
local key_order = {}
local type, rawget = type, rawget

-- Tables and functions have no order but their addresses, so they go by what they hold or where they are.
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

-- Gives whether two of them cannot be told apart.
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

-- The keys in `found` as 1 to n, other numbers, strings, booleans and objects; n; and whether it has ties.
function key_order.sort(entries, found)
    local sorted, length = {}, 0
    while rawget(entries, length + 1) ~= nil do
        length = length + 1
        sorted[length] = length
    end
    if length == #found then
        return sorted, length
    end
    local numbers, strings, booleans, objects = {}, {}, {}, {}
    local groups = { number = numbers, string = strings, boolean = booleans }
    for index = 1, #found do
        local key = found[index]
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
