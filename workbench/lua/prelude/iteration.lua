-- pairs and next in an order that depends only on the keys and the seed: the sequence first, then the
-- other keys, sorted for seed 0 and else shuffled.
local core = ...
local tracked = core.import("prelude/tracked_tables")
local next, type, rawget, sort, getmetatable = next, type, rawget, table.sort, debug.getmetatable
local iteration = {}

local function shuffle(keys, first)
    -- Lua 5.1 hashes alike in every state; later versions do not.
    local start = core.seed * 7919 + (core.version > 51 and core.state_id or 0)
    local random = (start % 2147483646 + 1) * 16807 % 2147483647
    for last = #keys, first + 1, -1 do
        random = random * 48271 % 2147483647
        local other = first + random % (last - first + 1)
        keys[last], keys[other] = keys[other], keys[last]
    end
end

local MIN_KEYS_TO_UNHOOK = 6 -- So many keys are worth turning the line hook off, which slows our code too.

-- Tables that are walked one after another, such as the items of a list, often have the same names.
-- These are the last ones that were sorted, in order and as a set.
local last_sorted, was_sorted = {}, {}
local MAX_CACHED_KEYS = 500

local function sorted(names, all_known)
    if all_known and #names == #last_sorted then
        return { core.unpack(last_sorted) }
    end
    sort(names)
    if #names >= MIN_KEYS_TO_UNHOOK and #names <= MAX_CACHED_KEYS then
        last_sorted, was_sorted = { core.unpack(names) }, {}
        for index = 1, #names do
            was_sorted[names[index]] = true
        end
    end
    return names
end

local function keys_of(entries)
    local keys, count, all_strings, all_known, unhooked = {}, 0, true, true, false
    for key in next, entries do
        count = count + 1
        keys[count] = key
        if all_strings and not was_sorted[key] then
            all_strings, all_known = type(key) == "string", false
        end
        if count == MIN_KEYS_TO_UNHOOK and debug.gethook() == core.hook then
            unhooked = true
            debug.sethook()
        end
    end
    local in_sequence, has_ties = 0, false
    if all_strings then
        keys = sorted(keys, all_known)
    else
        keys, in_sequence, has_ties = core.import("prelude/key_order").sort(entries, keys)
    end
    if core.seed ~= 0 then
        shuffle(keys, in_sequence + 1)
    end
    if unhooked then
        debug.sethook(core.hook, "l")
    end
    if has_ties then
        core.observe("not-modelled", "pairs", "the order of keys that are tables or functions may not repeat")
    end
    return keys
end

local function entries_of(value)
    local proxy = tracked.proxies[value]
    if proxy then
        core.observe("proxy-listed", proxy.path)
    end
    return tracked.contents(value)
end

-- The order in which `next` last walked each table. Keys that have gone since stay in it.
local walks = setmetatable({}, { __mode = "k" })

local function new_walk(value, entries, first)
    local keys, position = keys_of(entries), {}
    for index = 1, #keys do
        position[keys[index]] = index
    end
    local moved = position[first]
    if moved then
        keys[1], keys[moved] = first, keys[1]
        position[keys[moved]], position[first] = moved, 1
    end
    walks[value] = { keys = keys, position = position, start = 1 }
    return walks[value]
end

local function is_complete(walk, entries)
    for key in next, entries do
        if (walk.position[key] or 0) < walk.start then
            return false
        end
    end
    return true
end

local function scan(keys, from, entries)
    for index = from, #keys do
        if rawget(entries, keys[index]) ~= nil then
            return index
        end
    end
end

-- Asking for the first key is cheap, as emptiness tests and queues need. New keys are looked for only
-- when a walk goes on from there.
function iteration.next(...)
    local value, key = ...
    if type(value) ~= "table" then
        core.type_error(1, "next", "table", ...)
    end
    local entries = getmetatable(value) and entries_of(value) or value
    local walk, index = walks[value], nil
    if key == nil then
        if next(entries) == nil then
            return nil
        end
        index = walk and scan(walk.keys, walk.start, entries)
        if index then
            walk.start, walk.unchecked = index, true
        else
            walk, index = new_walk(value, entries), 1
        end
    else
        if not walk or not walk.position[key] or walk.unchecked and not is_complete(walk, entries) then
            walk = new_walk(value, entries, walk and walk.unchecked and key or nil)
        end
        walk.unchecked = false
        if not walk.position[key] and not pcall(next, entries, key) then
            error("invalid key to 'next'", 0)
        end
        index = scan(walk.keys, (walk.position[key] or 0) + 1, entries)
        if not index then
            return nil
        end
    end
    return walk.keys[index], rawget(entries, walk.keys[index])
end

-- Faster than `next`, as long as it is used as a loop uses it. Each instruction here counts.
local function iterator(value, entries)
    local keys, index, items = keys_of(entries), 0, entries
    local current = keys -- Which is no key.
    if getmetatable(entries) then
        items = setmetatable({}, { __index = function(_, key) return rawget(entries, key) end })
    end
    return function(subject, key)
        if key ~= current and (key ~= nil or index > 0 or not rawequal(subject, value)) then
            return iteration.next(subject, key)
        end
        repeat
            local position = index + 1
            key = keys[position]
            local item = items[key]
            index = position
            current = key
            if item ~= nil then
                return key, item
            end
        until key == nil
        current = keys
        return nil
    end
end

function iteration.pairs(...)
    local value = ...
    local entries, metatable = value, getmetatable(value)
    if metatable and core.version > 51 and rawget(metatable, "__pairs") ~= nil then
        local step, subject, first = rawget(metatable, "__pairs")(value)
        return step, subject, first
    elseif type(value) ~= "table" then
        if core.version == 51 then
            core.type_error(1, "pairs", "table", ...)
        elseif select("#", ...) == 0 then
            core.bad_argument(1, "pairs", "value expected")
        end
        return iteration.next, value, nil
    elseif metatable then
        entries = entries_of(value)
    end
    return iterator(value, entries), value, nil
end

-- For conversion to data: keys and values in turn, or nothing if the metatable is protected.
function iteration.flatten(value, protected_too)
    local metatable = getmetatable(value)
    if metatable and not protected_too and rawget(metatable, "__metatable") ~= nil then
        return nil, 0
    end
    local entries, flat = entries_of(value), {}
    for index, key in ipairs(keys_of(entries)) do
        flat[2 * index - 1], flat[2 * index] = key, rawget(entries, key)
    end
    return flat, #flat
end

return iteration
