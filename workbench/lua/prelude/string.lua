-- The script's string library. It also provides the methods of strings.
local core = ...
local pcall, find, format, rep, type = pcall, string.find, string.format, string.rep, type

local library = {
    byte = string.byte, char = string.char, find = find, gfind = string.gfind, gmatch = string.gmatch,
    gsub = string.gsub, len = string.len, lower = string.lower, match = string.match, pack = string.pack,
    packsize = string.packsize, reverse = string.reverse, sub = string.sub, unpack = string.unpack,
    upper = string.upper,
}

function library.format(...)
    local ok, text = pcall(format, ...)
    if ok and not find(text, "0x", 1, true) then
        return text
    elseif ok then
        local addresses = core.import("prelude/addresses")
        return addresses.format_shows_address(...) and addresses.format(...) or text
    end
    core.rethrow("string.format", ok, text)
end

function library.rep(...)
    local text, times, separator = ...
    if type(times) ~= "number" or times > 100 or type(text) ~= "string" or #text > 10000 or separator then
        local size = #core.check_string(1, "string.rep", ...) + 0.0
        size = size + (type(separator) == "string" and #separator or 0)
        local count = core.check_integer(2, "string.rep", ...)
        if core.version == 51 then -- Lua 5.1 casts the count to a C int.
            count = (count + 2 ^ 31) % 2 ^ 32 - 2 ^ 31
        elseif size * count >= 2 ^ 31 then
            core.fail("resulting string too large")
        end
        core.check_allocation(size * count)
    end
    local ok, result = pcall(rep, ...)
    if ok then
        return result
    end
    core.rethrow("string.rep", ok, result)
end

function library.dump(...)
    local body = core.check_type(1, "string.dump", "function", ...)
    if not core.import("prelude/stack").is_script_function(body) then
        core.fail("unable to dump given function")
    end
    return string.dump(...)
end

core.format = library.format
getmetatable("").__index = library
return library
