-- The script's table library.
local core = ...
local type = type

local library = {
    concat = table.concat, insert = table.insert, move = table.move, pack = table.pack, remove = table.remove,
    unpack = table.unpack, foreachi = table.foreachi, getn = table.getn, maxn = table.maxn, setn = table.setn,
}

local MAX_NATIVE_SORT = 128 -- Up to this length, Lua's own sort is deterministic.

function library.sort(...)
    local list, compare = ...
    if type(list) ~= "table" then
        core.type_error(1, "table.sort", "table", ...)
    elseif compare ~= nil and type(compare) ~= "function" and (core.version == 51 or #list > 1) then
        core.type_error(2, "table.sort", "function", ...)
    elseif core.version == 51 or #list <= MAX_NATIVE_SORT or compare == nil and type(list[1]) ~= "table" then
        table.sort(list, compare)
    else
        core.import("prelude/sort")(list, compare)
    end
end

if core.version == 51 then
    function library.foreach(...)
        local entries = core.check_type(1, "table.foreach", "table", ...)
        local visit = core.check_type(2, "table.foreach", "function", ...)
        for key, value in core.library("pairs")(entries) do
            local result = visit(key, value)
            if result ~= nil then
                return result
            end
        end
    end
end

return library
