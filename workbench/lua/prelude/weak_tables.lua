-- Makes weak tables lose their entries at the same step in every process. A state uses this module only if
-- its code mentions `__mode`. Lua's automatic collector is then stopped, and the line hook collects instead.
local core = ...
local collectgarbage = collectgarbage
local weak_tables = {}
local LINES_PER_CLEARING = 100000
local MIN_GROWTH_KB = 256
-- A script can set `__mode` after it has called setmetatable, so all of its metatables are listed.
local metatables = setmetatable({}, { __mode = "k" })
local lines, collect_at_kb = 0, 0

function weak_tables.add_metatable(metatable)
    metatables[metatable] = true
end

-- This must follow every collection, because a collection restarts the automatic collector in Lua 5.1.
function weak_tables.stop_collector()
    collectgarbage("stop")
    local used_kb = collectgarbage("count") or 0 -- Lua 5.4 gives no count inside a finalizer.
    collect_at_kb = used_kb + math.max(used_kb, MIN_GROWTH_KB)
end

-- Frees memory without any effect that the script can see, because its tables are not weak meanwhile.
function weak_tables.collect_invisibly()
    local modes = {}
    for metatable in next, metatables do
        modes[metatable] = rawget(metatable, "__mode")
    end
    for metatable in next, modes do
        rawset(metatable, "__mode", false)
    end
    collectgarbage()
    for metatable, mode in next, modes do
        rawset(metatable, "__mode", mode)
    end
    weak_tables.stop_collector()
end

function weak_tables.before_line()
    if not core.muted and not core.collector_stopped then
        lines = lines + 1
    end
    if lines >= LINES_PER_CLEARING then
        lines = 0
        collectgarbage()
        weak_tables.stop_collector()
    elseif collectgarbage("count") > collect_at_kb then
        weak_tables.collect_invisibly()
    end
end

weak_tables.stop_collector()
return weak_tables
