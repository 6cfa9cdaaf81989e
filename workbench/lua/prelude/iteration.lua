-- Deterministic pairs and next. The order depends only on the keys and the seed. The sequence 1..n comes
-- first. The other keys follow, sorted if the seed is 0 and shuffled otherwise.
local core = ...
local tracked = core.import("prelude/tracked_tables")
local next, type, rawget, sort, getmetatable = next, type, rawget, table.sort, debug.getmetatable
local iteration = {}

local function shuffle(keys, first)
    -- Lua 5.1 uses the same hash order in every state, but later versions do not.
    local start = core.seed * 7919 + (core.version > 51 and core.state_id or 0)
    local random = (start % 2147483646 + 1) * 16807 % 2147483647
    for last = #keys, first + 1, -1 do
        random = random * 48271 % 2147483647
        local other = first + random % (last - first + 1)
        keys[last], keys[other] = keys[other], keys[last]
    end
end

-- The line hook also slows down the prelude, so it is turned off while this many keys or more are sorted.
local MIN_KEYS_TO_UNHOOK = 6

-- Consecutive tables, such as the items of a list, often have the same keys. The most recently sorted keys
-- are therefore cached, as a list and as a set.
local last_sorted, was_sorted = {}, {}
local MAX_CACHED_KEYS = 500

local function sort_names(names, all_known)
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

local function ordered_keys(entries)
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
    local sequence_length, has_ties = 0, false
    if all_strings then
        keys = sort_names(keys, all_known)
    else
        keys, sequence_length, has_ties = core.import("prelude/key_order").sort(entries, keys)
    end
    if core.seed ~= 0 then
        shuffle(keys, sequence_length + 1)
    end
    if unhooked then
        debug.sethook(core.hook, "l")
    end
    if has_ties then
        core.observe("not-modelled", "pairs", "the order of table or function keys can vary between runs")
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

-- The key order of the latest traversal of each table by `next`. It still lists keys that were removed since.
local traversals = setmetatable({}, { __mode = "k" })

local WEAK = { __mode = "kv" }

local function new_traversal(value, entries, first)
    local keys, position = ordered_keys(entries), {}
    for index = 1, #keys do
        position[keys[index]] = index
    end
    local moved = position[first]
    if moved then
        keys[1], keys[moved] = first, keys[1]
        position[keys[moved]], position[first] = moved, 1
    end
    traversals[value] = { keys = keys, count = #keys, position = position, start = 1 }
    if core.weak_tables then -- A traversal must not keep the keys of a weak table alive.
        setmetatable(keys, WEAK)
        setmetatable(position, WEAK)
    end
    return traversals[value]
end

local function is_complete(traversal, entries)
    for key in next, entries do
        if (traversal.position[key] or 0) < traversal.start then
            return false
        end
    end
    return true
end

local function find_present_key(traversal, from, entries)
    for index = from, traversal.count do
        if rawget(entries, traversal.keys[index]) ~= nil then
            return index
        end
    end
end

-- Getting the first key must be cheap, because emptiness tests and queues do it often. The table is checked
-- for new keys only when the traversal continues to a second key.
function iteration.next(...)
    local value, key = ...
    if type(value) ~= "table" then
        core.type_error(1, "next", "table", ...)
    end
    local entries = getmetatable(value) and entries_of(value) or value
    local traversal, index = traversals[value], nil
    if key == nil then
        if next(entries) == nil then
            return nil
        end
        index = traversal and find_present_key(traversal, traversal.start, entries)
        if index then
            traversal.start, traversal.unchecked = index, true
        else
            traversal, index = new_traversal(value, entries), 1
        end
    else
        if not traversal or not traversal.position[key]
            or traversal.unchecked and not is_complete(traversal, entries) then
            traversal = new_traversal(value, entries, traversal and traversal.unchecked and key or nil)
        end
        traversal.unchecked = false
        if not traversal.position[key] and not pcall(next, entries, key) then
            error("invalid key to 'next'", 0)
        end
        index = find_present_key(traversal, (traversal.position[key] or 0) + 1, entries)
        if not index then
            return nil
        end
    end
    return traversal.keys[index], rawget(entries, traversal.keys[index])
end

-- Returns an iterator that is faster than `next` when a for loop calls it, and that falls back to `next`
-- otherwise. This is a hot path.
local function iterator(value, entries)
    local keys, index, has_metatable = ordered_keys(entries), 0, getmetatable(entries) ~= nil
    local current = keys -- This initial value cannot be equal to any key.
    return function(subject, key)
        if key ~= current and (key ~= nil or index > 0 or not rawequal(subject, value)) then
            return iteration.next(subject, key)
        end
        repeat
            local position = index + 1
            key = keys[position]
            local item
            if has_metatable then
                item = rawget(entries, key)
            else
                item = entries[key]
            end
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
    return next(entries) == nil and iteration.next or iterator(value, entries), value, nil
end

-- Returns a list of alternating keys and values, and its length. The list is nil if the metatable is
-- protected.
function iteration.flatten(value, include_protected)
    local metatable = getmetatable(value)
    if metatable and not include_protected and rawget(metatable, "__metatable") ~= nil then
        return nil, 0
    end
    local entries, flat = entries_of(value), {}
    for index, key in ipairs(ordered_keys(entries)) do
        flat[2 * index - 1], flat[2 * index] = key, rawget(entries, key)
    end
    return flat, #flat
end

return iteration
